// Norms, activations and RoPE, which exporters spell out in half a dozen nodes each.
import { numbersOf, scalarOf } from '../graph/constants.js';
import type { Edge, Node } from '../graph/graph.js';
import { onEach } from '../operators/elementwise.js';
import { type Norm, normalized } from '../operators/norms.js';
import { operator } from '../operators/operator.js';
import { rotated } from '../operators/rotary.js';
import type { Step } from '../run/step.js';
import { isSameView, isSettled, reshaped, type Value } from '../run/value.js';
import { broadcast, broadcastsTo, sliced, swapTokensAndHeads } from '../run/views.js';
import { sameItems } from '../types.js';
import { either, fuse, matchOf, named, number, op, type Pattern, product, where } from './match.js';

const x = named('x');

/** The one axis of a ReduceMean that keeps it. */
function meanAxisOf({ producer }: Edge): number | undefined {
  const axes = (producer!.attributes.axes as number[] | undefined) ?? numbersOf(producer!.inputs[1]);
  return producer!.attributes.keepdims && axes?.length === 1 ? axes[0] : undefined;
}

const NORM = operator<Norm>({
  inputs: 'x scale? bias?',
  run: (step, [x, scale, bias], norm) =>
    x.dims.length > 0 && [-1, x.dims.length - 1].includes(norm.axis)
      ? normalized(step, [x, scale, bias], norm)
      : undefined,
});

const dividedByRms = (value: Pattern): Pattern => {
  const squares = either(op('Pow', value, number(2)), op('Mul', value, value));
  const rms = op('Sqrt', op('Add', named('squares', op('ReduceMean', squares)), named('epsilon')));
  return either(op('Div', value, rms), op('Mul', value, either(op('Div', number(1), rms), op('Reciprocal', rms))));
};
const LAYER_NORM = dividedByRms(named('centred', op('Sub', x, named('mean', op('ReduceMean', x)))));
const RMS_NORM = dividedByRms(x);

function fuseNorm(node: Node): void {
  const found = matchOf(LAYER_NORM, node) ?? matchOf(RMS_NORM, node);
  const [axis, epsilon] = found ? [meanAxisOf(found.squares), scalarOf(found.epsilon)] : [];
  if (!found || axis === undefined || !(epsilon! >= 0) || (found.mean && meanAxisOf(found.mean) !== axis)) return;
  const attributes = { isCentred: !!found.mean, axis, epsilon };
  fuse(node, {
    op: found.mean ? 'LayerNorm' : 'RmsNorm',
    operator: NORM,
    inputs: [found.x, undefined, undefined],
    attributes,
  });
}

const normWithout = (...inputs: number[]) =>
  named(
    'norm',
    where(({ producer }) => producer?.operator === NORM && inputs.every((input) => !producer.inputs[input])),
  );
const SCALED_NORM = op('Mul', normWithout(1, 2), named('scale'));
const SHIFTED_NORM = op(
  'Add',
  normWithout(2),
  named(
    'bias',
    where(({ constant }) => constant),
  ),
);

function fuseScaleOrBias(node: Node): void {
  const found = matchOf(SCALED_NORM, node) ?? matchOf(SHIFTED_NORM, node);
  if (!found) return;
  const { op, inputs, attributes } = found.norm.producer!;
  fuse(node, { op, operator: NORM, inputs: [inputs[0], found.scale ?? inputs[1], found.bias], attributes });
}

const GELU = operator<{ approximate: 'none' | 'tanh' }>({
  inputs: 'x',
  run: (step, [x], { approximate }) =>
    x.dims.length > 0 ? onEach(step, x, (nk, x, out) => nk.gelu(x, { approximate, out })) : undefined,
});

const [CUBIC, SLOPE] = [number(0.044715), number(Math.sqrt(2 / Math.PI))];
const gated = (odd: Pattern) => product(x, number(0.5), op('Add', odd, number(1)));
const cube = either(op('Pow', x, number(3)), product(x, x, x));
const GELUS = {
  none: gated(op('Erf', either(op('Div', x, number(Math.SQRT2)), op('Mul', x, number(Math.SQRT1_2))))),
  tanh: gated(
    op(
      'Tanh',
      either(
        op('Mul', SLOPE, op('Add', x, op('Mul', CUBIC, cube))),
        product(x, SLOPE, op('Add', number(1), product(CUBIC, x, x))),
      ),
    ),
  ),
};

function fuseGelu(node: Node): void {
  for (const [approximate, pattern] of Object.entries(GELUS)) {
    const found = matchOf(pattern, node);
    if (found) fuse(node, { op: 'Gelu', operator: GELU, inputs: [found.x], attributes: { approximate } });
  }
}

const GATED = operator<{ approximate?: 'none' | 'tanh' }>({
  inputs: 'gate up',
  run(step, [gate, up], { approximate }) {
    if (!sameItems(gate.dims, up.dims) || gate.dims.length === 0) return undefined;
    const ups = step.tensor(up);
    return onEach(step, gate, (nk, gates, out) =>
      approximate ? nk.geglu(gates, ups, { approximate, out }) : nk.swiglu(gates, ups, { out }),
    );
  },
});

const SWIGLU = product(x, op('Sigmoid', x), named('up'));
const GEGLU = op('Mul', named('gelu', op('Gelu', x)), named('up'));

function fuseGate(node: Node): void {
  const found = matchOf(SWIGLU, node) ?? matchOf(GEGLU, node);
  const attributes = found?.gelu?.producer!.attributes;
  if (found)
    fuse(node, { op: attributes ? 'GeGlu' : 'SwiGlu', operator: GATED, inputs: [found.x, found.up], attributes });
}

/** The first half of a table's last axis, if the second half repeats it. */
function firstHalf(step: Step, table: Value): Value | undefined {
  const [axis, pairs] = [table.dims.length - 1, table.dims.at(-1)! / 2];
  const [first, second] = [0, pairs].map((start) => sliced(step, table, axis, start, pairs));
  return sameItems(step.read(first), step.read(second)) ? first : undefined;
}

/** By the table that they are made of. Every layer of a model has the same. */
const halves = new WeakMap<Value, Value | undefined>();

const ROPE = operator({
  inputs: 'x cos sin low high',
  run(step, [x, cos, sin, low, high]) {
    const [batch, , tokens, headDim] = x.dims;
    const dims = [batch, 1, tokens, headDim];
    const fits = (table: Value) => table.dims.at(-1) === headDim && broadcastsTo(table, dims);
    if (x.dims.length !== 4 || x.dims.includes(0) || headDim % 2 !== 0 || !fits(cos) || !fits(sin)) return undefined;
    if (![low, high].every((half, i) => isSameView(half, sliced(step, x, 3, (i * headDim) / 2, headDim / 2))))
      return undefined;
    const [cosines, sines] = [cos, sin].map((table) => {
      const half = halves.get(table) ?? firstHalf(step, table);
      if (isSettled(table)) halves.set(table, half);
      return half && reshaped(broadcast(step, half, dims.with(3, headDim / 2)), [batch * tokens, headDim / 2]);
    });
    return cosines && sines && swapTokensAndHeads(step, rotated(step, swapTokensAndHeads(step, x), cosines, sines, {}));
  },
});

const halvesSwapped = op('Concat', op('Neg', named('high', op('Slice', x))), named('low', op('Slice', x)));
const ROTATION = op('Add', op('Mul', x, named('cos')), op('Mul', named('swapped', halvesSwapped), named('sin')));

function fuseRope(node: Node): void {
  const found = matchOf(ROTATION, node);
  const concat = found?.swapped.producer;
  if (!found || concat!.inputs.length !== 2 || ![-1, 3].includes(concat!.attributes.axis as number)) return;
  fuse(node, { op: 'Rope', operator: ROPE, inputs: [found.x, found.cos, found.sin, found.low, found.high] });
}

export const ROWWISE_FUSIONS = [fuseNorm, fuseScaleOrBias, fuseGelu, fuseGate, fuseRope];
