// Operators on the rows of a tensor: the norms, and softmax.
import type { Step } from '../run/step.js';
import { reshaped, type Value } from '../run/value.js';
import { broadcast, broadcastsTo, permuted } from '../run/views.js';
import { countOf } from '../types.js';
import { arithmetic, onEach, scalar } from './elementwise.js';
import { axisOf, NO_NUMBER, type Operator, operator } from './operator.js';
import { reduced, sumOf } from './reductions.js';

export interface Norm {
  /** A layer norm takes the mean off, and an RMS norm does not. */
  isCentred: boolean;
  /** A row is this axis and all later ones. */
  axis: number;
  epsilon: number;
}

export function normalized(step: Step, [x, scale, bias]: (Value | undefined)[], norm: Norm): Value {
  const row = x!.dims.slice(axisOf(norm.axis, x!));
  const asRow = (value?: Value) =>
    value && broadcastsTo(value, row) ? step.tensor(broadcast(step, value, row)) : undefined;
  const weights = asRow(scale);
  const terms = norm.isCentred && (weights || !scale) ? asRow(bias) : undefined;
  const [factors, eps] = [weights ?? asRow(scalar(1))!, norm.epsilon];
  let y = onEach(step, x!, (nk, x, out) =>
    norm.isCentred ? nk.layerNorm(x, factors, { bias: terms, eps, out }) : nk.rmsNorm(x, factors, { eps, out }),
  );
  // A scale or a bias may also differ from row to row.
  if (scale && !weights) y = arithmetic(step, 'mul', y, scale);
  return bias && !terms ? arithmetic(step, 'add', y, bias) : y;
}

/** The mean and the inverse deviation of each row, which only training reads. */
function statistics(step: Step, x: Value, { axis, epsilon }: Norm): Value[] {
  const axes = [...x.dims.keys()].slice(axisOf(axis, x));
  return [0, 1].map((moment) =>
    reduced(
      step,
      x,
      axes,
      true,
      (row) => {
        const mean = sumOf(row) / row.length;
        return moment ? 1 / Math.sqrt(sumOf(row, (value) => (value - mean) ** 2) / row.length + epsilon) : mean;
      },
      'float32',
    ),
  );
}

const plainNorm = (isCentred: boolean) =>
  operator({
    inputs: isCentred ? 'x scale bias?' : 'x scale',
    outputs: isCentred ? 'y mean inv_std_dev' : 'y !inv_std_var',
    attributes: { axis: -1, epsilon: 1e-5, stash_type: 1 },
    needsFloats: true,
    type: ({ inputs }) => [inputs[isCentred ? 0 : 1]!.type, 'float32', 'float32'],
    run(step, inputs, { axis, epsilon }, { outputs }) {
      const norm = { isCentred, axis, epsilon };
      return [normalized(step, inputs, norm), ...(outputs[1] || outputs[2] ? statistics(step, inputs[0], norm) : [])];
    },
  });

const skipNorm = (isCentred: boolean) =>
  operator({
    inputs: isCentred ? 'x skip gamma beta? bias?' : 'x skip gamma bias?',
    outputs: 'y !mean !inv_std_var sum',
    attributes: { epsilon: 1e-12 },
    needsFloats: true,
    run(step, [x, skip, gamma, ...rest], { epsilon }) {
      const [beta, bias] = isCentred ? rest : [undefined, rest[0]];
      const sum = (bias ? [skip, bias] : [skip]).reduce((total, term) => arithmetic(step, 'add', total, term), x);
      return [normalized(step, [sum, gamma, beta], { isCentred, axis: -1, epsilon }), undefined, undefined, sum];
    },
  });

/** Before this opset, softmax took the given axis and all later ones together, and began at axis 1. */
export const ONE_AXIS_SOFTMAX = 13;

export const NORMS: Record<string, Operator> = {
  LayerNormalization: plainNorm(true),
  RMSNormalization: plainNorm(false),
  SimplifiedLayerNormalization: plainNorm(false),
  'com.microsoft.SkipLayerNormalization': skipNorm(true),
  'com.microsoft.SkipSimplifiedLayerNormalization': skipNorm(false),
  Softmax: operator({
    inputs: 'x',
    attributes: { axis: NO_NUMBER },
    needsFloats: true,
    run(step, [x], attributes, { opset }) {
      const isJoint = opset < ONE_AXIS_SOFTMAX;
      const axis = axisOf(attributes.axis ?? (isJoint ? 1 : -1), x);
      const cols = isJoint ? countOf(x.dims.slice(axis)) : x.dims[axis];
      // Swapping two axes is its own inverse.
      const order = isJoint ? [] : [...x.dims.keys()].with(axis, x.dims.length - 1).with(-1, axis);
      const shares = onEach(step, permuted(step, x, order), (nk, x, out) => nk.softmax(x, { cols, out }));
      return reshaped(permuted(step, shares, order), x.dims);
    },
  }),
};
