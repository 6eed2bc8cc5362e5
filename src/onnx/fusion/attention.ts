// Attention that a graph spells out: softmax(q · kᵀ · factors + terms) · v, and the concatenations that are its KV cache.
import { numbersOf, scalarOf, uncast } from '../graph/constants.js';
import { ancestorsOf, type Edge, newEdge, type Node } from '../graph/graph.js';
import { appended, attend } from '../operators/attention.js';
import { ELEMENTWISE } from '../operators/elementwise.js';
import { MASK_INPUT } from '../operators/group-query.js';
import { ONE_AXIS_SOFTMAX } from '../operators/norms.js';
import { operator } from '../operators/operator.js';
import { HIDING_TERM } from '../operators/score-terms.js';
import type { Step } from '../run/step.js';
import { isSettled, reshaped, stridesOf, type Value, viewOf } from '../run/value.js';
import { permuted } from '../run/views.js';
import { countOf, isFloat, sameItems } from '../types.js';
import { either, fuse, matchOf, named, number, op, where } from './match.js';

interface Factor {
  edge: Edge;
  /** 1 to multiply, and -1 to divide. */
  power: number;
  /** Whether it comes after the tanh of a soft cap. */
  isCap: boolean;
}

interface Scores {
  q: Edge;
  /** Transposed. */
  k: Edge;
  factors: Factor[];
  hasTanh: boolean;
  terms: Edge[];
}

const SCALAR_ARITHMETIC = [
  'Cast',
  'Sqrt',
  'Div',
  'Mul',
  'Pow',
  'Reciprocal',
  'Slice',
  'Gather',
  'Squeeze',
  'Unsqueeze',
];
const MOST_DEPTH = 10;

/** Whether an edge is worked out from scalars and sizes, as 1 / √headDim is. */
function looksScalar({ constant, producer }: Edge, depth = MOST_DEPTH): boolean {
  if (!producer) return !!constant && countOf(constant.dims) === 1;
  if (producer.op === 'Shape') return true;
  const isArithmetic = depth > 0 && SCALAR_ARITHMETIC.includes(producer.op) && !producer.matrices;
  return isArithmetic && producer.inputs.every((input) => !input || looksScalar(input, depth - 1));
}

/** Splits a product or quotient with a scalar. */
function factorOf(edge: Edge): { rest: Edge; edge: Edge; power: number } | undefined {
  const { op, inputs = [] } = uncast(edge).producer ?? {};
  const side = (op === 'Mul' ? [1, 0] : op === 'Div' ? [1] : []).find((i) => looksScalar(inputs[i]!));
  return side === undefined
    ? undefined
    : { rest: inputs[1 - side]!, edge: inputs[side]!, power: op === 'Mul' ? 1 : -1 };
}

function withoutFactors(edge: Edge, factors: Factor[]): Edge {
  const factor = factorOf(edge);
  if (factor) factors.push({ ...factor, isCap: false });
  return factor ? withoutFactors(factor.rest, factors) : uncast(edge);
}

/** Where(condition, scores, very low) does what adding Where(condition, 0, very low) does. */
function hidingTerm(node: Node, side: number): Edge {
  const { type } = node.inputs[side]!;
  const zero = newEdge('zero', type, { name: 'zero', type: 1, dims: [], values: [0] });
  const term = newEdge(node.name, type);
  term.producer = { ...node, operator: ELEMENTWISE.Where, inputs: node.inputs.with(side, zero), outputs: [term] };
  return term;
}

function scoresOf(edge: Edge, depth = MOST_DEPTH): Scores | undefined {
  const node = uncast(edge).producer;
  if (!node || node.matrices || depth === 0) return undefined;
  const { op, inputs } = node;
  if (op === 'MatMul') {
    const factors: Factor[] = [];
    return {
      q: withoutFactors(inputs[0]!, factors),
      k: withoutFactors(inputs[1]!, factors),
      factors,
      hasTanh: false,
      terms: [],
    };
  }
  const factor = factorOf(edge);
  if (factor || op === 'Tanh') {
    const inner = scoresOf(factor?.rest ?? inputs[0]!, depth - 1);
    if (!inner || inner.terms.length > 0) return undefined;
    if (factor) return { ...inner, factors: [...inner.factors, { ...factor, isCap: inner.hasTanh }] };
    return inner.hasTanh ? undefined : { ...inner, hasTanh: true };
  }
  for (const [side, other] of op === 'Add'
    ? [
        [0, 1],
        [1, 0],
      ]
    : op === 'Where'
      ? [
          [1, 2],
          [2, 1],
        ]
      : []) {
    const inner = (op === 'Add' || scalarOf(inputs[other]!)! <= HIDING_TERM) && scoresOf(inputs[side]!, depth - 1);
    if (inner) return { ...inner, terms: [...inner.terms, op === 'Add' ? inputs[other]! : hidingTerm(node, side)] };
  }
  return undefined;
}

/** A graph repeats each head of keys and values for its group of query heads. The kernel needs each only once. */
function withoutRepeats(k: Value, v: Value): Value[] {
  const [batch, heads, ...rest] = k.dims;
  for (let group = sameItems(k.dims, v.dims) ? heads : 0; group > 1; group--) {
    if (heads % group !== 0) continue;
    const strides = [k, v].map((value) => stridesOf(value, [batch, heads / group, group, ...rest]));
    if (strides.some((found) => found?.[2] !== 0)) continue;
    return [k, v].map((value, i) => viewOf(value, [batch, heads / group, ...rest], strides[i]!.toSpliced(2, 1)));
  }
  return [k, v];
}

interface Spelt {
  /** Of the softmax. */
  axis: number;
  /** The order of axes that turns the keys' input into [batch, heads, keys, headDim]. */
  keyOrder: number[] | undefined;
  factors: Omit<Factor, 'edge'>[];
  hasTanh: boolean;
  termCount: number;
  allowsBlind: boolean;
}

function runSpelt(step: Step, [q, keys, v, ...rest]: Value[], spelt: Spelt): Value | undefined {
  const { axis, factors, hasTanh, allowsBlind } = spelt;
  const rank = q.dims.length;
  const order = spelt.keyOrder ?? [...q.dims.keys()].toSpliced(-2, 2, rank - 1, rank - 2);
  if (rank < 3 || rank > 4 || ![keys.dims, v.dims, order].every(({ length }) => length === rank)) return undefined;
  if (axis !== -1 && axis !== rank - 1) return undefined;
  const products = [1, 1];
  for (const [i, { power, isCap }] of factors.entries()) {
    if (countOf(rest[i].dims) !== 1 || rest[i].dims.length > rank || !isSettled(rest[i])) return undefined;
    products[+isCap] *= step.scalar(rest[i]) ** power;
  }
  const [scale, softcap] = [products[0] * products[1], hasTanh ? products[1] : undefined];
  const terms = rest.slice(factors.length, factors.length + spelt.termCount);
  if (!Number.isFinite(Math.fround(scale)) || softcap! <= 0 || terms.some(({ dims }) => dims.length > rank))
    return undefined;

  const [query, key, value] = [q, permuted(step, keys, order), v].map((x) =>
    rank === 4 ? x : reshaped(x, [1, ...x.dims]),
  );
  // A product broadcasts one head, but no other count of them.
  if (key.dims[1] !== 1 && key.dims[1] !== query.dims[1]) return undefined;
  const [k, values] = withoutRepeats(key, value);
  const result = attend(step, query, k, values, { scale, softcap, terms, allowsBlind });
  return result && reshaped(result, q.dims);
}

const ATTENTION = operator({ inputs: 'q k v factors... terms...', run: runSpelt });

const softmax = named('softmax', op('Softmax', named('scores')));
const WEIGHTED_VALUES = op(
  'MatMul',
  either(softmax, named('guard', op('Where', op('IsNaN', softmax), number(0), softmax))),
  named('v'),
);

export function fuseAttention(node: Node): void {
  const found = !node.matrices && matchOf(WEIGHTED_VALUES, node);
  const scores = found && scoresOf(found.scores);
  if (!found || !scores) return;
  const { q, k, factors, hasTanh, terms } = scores;
  const perm = k.producer?.op === 'Transpose' ? (k.producer.attributes.perm as number[] | undefined) : undefined;
  const keys = perm ? withoutFactors(k.producer!.inputs[0]!, factors) : k;
  const attributes: Spelt = {
    axis: (found.softmax.producer!.attributes.axis as number | undefined) ?? (node.opset < ONE_AXIS_SOFTMAX ? 1 : -1),
    keyOrder: perm?.toSpliced(-2, 2, perm.at(-1)!, perm.at(-2)!),
    factors: factors.map(({ power, isCap }) => ({ power, isCap })),
    ...{ hasTanh, termCount: terms.length, allowsBlind: !!found.guard },
  };
  // The nodes that it stands for read a Where's condition, and not the term that is made of it.
  const conditions = terms.flatMap(({ producer }) => (producer?.op === 'Where' ? producer.inputs[0] : []));
  const inputs = [q, keys, found.v, ...factors.map(({ edge }) => edge), ...terms, ...conditions];
  fuse(node, { op: 'Attention', operator: ATTENTION, inputs, attributes });
  fuseCache(keys, found.v);
}

const APPEND_CACHE = operator({
  inputs: 'past_key past_value key value',
  run(step, [pastKey, pastValue, k, v], _, { outputs }) {
    return appended(step, [pastKey, pastValue], k, v)?.map((side, i) => ({ ...side, type: outputs[i]!.type }));
  },
});

const VIEWS = ['Reshape', 'Expand', 'Unsqueeze', 'Tile'];

/** The Concat of an input and new tokens, of which an edge is a view. */
function concatOf(edge: Edge): Node | undefined {
  const node = uncast(edge).producer;
  if (node && VIEWS.includes(node.op)) return concatOf(node.inputs[0]!);
  if (node?.op !== 'Concat' || node.inputs.length !== 2 || ![2, -2].includes(node.attributes.axis as number))
    return undefined;
  const past = uncast(node.inputs[0]!);
  return past.producer || past.constant || !isFloat(past.type) ? undefined : node;
}

function fuseCache(k: Edge, v: Edge): void {
  const [ofKeys, ofValues] = [concatOf(k), concatOf(v)];
  if (!ofKeys || !ofValues || ofKeys === ofValues || ofKeys.graph !== ofValues.graph) return;
  const inputs = [0, 1].flatMap((i) => [ofKeys.inputs[i]!, ofValues.inputs[i]!]);
  // An earlier layer's attention cannot depend on this layer's cache, so the search ends there.
  const before = ancestorsOf(inputs, ({ producer }) => producer!.operator === ATTENTION);
  if (before.includes(ofKeys) || before.includes(ofValues)) return;
  const unfused = [{ ...ofKeys }, { ...ofValues }];
  const outputs = [ofKeys.outputs[0], Object.assign(ofValues.outputs[0]!, { producer: ofKeys })];
  Object.assign(ofKeys, { op: 'AppendCache', operator: APPEND_CACHE, inputs, outputs, unfused });
}

const isList = (...items: number[]) => where((edge) => sameItems(numbersOf(edge) ?? [], items));
const LAST_SLOTS = op('Cast', op('Sub', named('sum', op('ReduceSum', named('mask'))), isList(1)));

/** Hands GroupQueryAttention the mask that its lengths are counted from, so that it can tell padding on the left. */
export function passMask(node: Node): void {
  if (node.op !== 'com.microsoft.GroupQueryAttention' || node.inputs[10]) return;
  const [found] = LAST_SLOTS(node.inputs[5]!, {});
  const sum = found?.sum.producer;
  const axes = sum && ((sum.attributes.axes as number[] | undefined) ?? numbersOf(sum.inputs[1]));
  if (axes?.length === 1 && Math.abs(axes[0]) === 1)
    node.inputs = Array.from(Object.assign(node.inputs, { [MASK_INPUT]: found.mask }));
}
