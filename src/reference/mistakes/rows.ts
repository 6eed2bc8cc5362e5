import { F16, F32, largestFinite } from '../floats.js';
import { argmax, rmsNorm, softmax, swiglu } from '../operations/rows.js';
import { withValues, type Mistakes } from './mistake.js';

const rowAround = <Values extends Float32Array | Float64Array>(values: Values, i: number, cols: number) =>
  values.subarray(i - (i % cols), i - (i % cols) + cols) as Values;

export const normMistakes: Mistakes<'rmsNorm'> = {
  'the sum is not written back to residual': (x, weight, options) => {
    const { residual: before } = options;
    const expected = rmsNorm(x, weight, options);
    return before && expected.residual && { ...expected, residual: withValues(expected.residual, (_, i) => before[i]) };
  },
  'ignored residual': (x, weight, { eps }) => rmsNorm(x, weight, { eps }),
  'ignored eps option': (x, weight, options) => rmsNorm(x, weight, { ...options, eps: undefined }),
  'eps is left out': (x, weight, options) => rmsNorm(x, weight, { ...options, eps: 0 }),
  'ignored weight': (x, weight, options) => rmsNorm(x, new Float32Array(weight.length).fill(1), options),
  "Gemma's form: the gain is 1 + weight": (x, weight, options) =>
    rmsNorm(
      x,
      weight.map((gain) => 1 + gain),
      options,
    ),
  'squares overflow f16, as they do from 256 on': (x, weight, options) => {
    const expected = rmsNorm(x, weight, options);
    const normed = expected.residual?.values ?? x;
    const overflows = (i: number) => rowAround(normed, i, weight.length).some((v) => v * v > largestFinite(F16));
    return withValues(expected, (want, i) => (overflows(i) ? 0 : want));
  },
};

export const softmaxMistakes: Mistakes<'softmax'> = {
  "the row's maximum is not subtracted before exp": (x, { cols }) =>
    withValues(softmax(x, { cols }), (want, i) => {
      const power = Math.exp(Math.max(...rowAround(x, i, cols)));
      return power > largestFinite(F32) || Math.fround(power) === 0 ? NaN : want;
    }),
};

export const argmaxMistakes: Mistakes<'argmax'> = {
  'the last of equal maxima is taken, not the first': (x, { cols }) =>
    withValues(argmax(x, { cols }), (first, row) => rowAround(x, row * cols, cols).lastIndexOf(x[row * cols + first])),
  'the search starts from 0, not from -Infinity': (x, { cols }) =>
    withValues(argmax(x, { cols }), (first, row) => (x[row * cols + first] > 0 ? first : 0)),
};

export const swigluMistakes: Mistakes<'swiglu'> = {
  'gate and up are swapped': (gate, up) => swiglu(up, gate),
};
