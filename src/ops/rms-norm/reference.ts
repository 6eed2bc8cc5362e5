import { checkFinite, checkOptions } from '../../common/arguments.js';
import { DIVISION_ERROR, INVERSE_SQRT_ERROR, Sum } from '../../reference/error-model.js';
import { type Expected, Outputs } from '../../reference/expected.js';
import { F16, largestFinite } from '../../reference/floats.js';
import { type IgnoresOut, type Numbers, readNumbers, readPair, readRows } from '../../reference/inputs.js';
import { type Mistakes, rowAround, withValues } from '../../reference/mistake.js';
import { sumOf } from '../add/reference.js';

export interface RmsNormOptions extends IgnoresOut {
  eps?: number;
  residual?: Numbers;
}

/** Three roundings reach the root from each square, halved; then the root, a division, two operands, two products. */
const NORM_ROUNDINGS = 2 + INVERSE_SQRT_ERROR + DIVISION_ERROR + 4;

/** With `residual`, the result's own `residual` is what a kernel writes back. */
export function rmsNorm(x: Numbers, weight: Numbers, options: RmsNormOptions = {}): Expected & { residual?: Expected } {
  const { eps = 1e-5, residual } = checkOptions(options, ['eps', 'residual', 'out']);
  checkFinite('eps', eps, 0);
  const gains = readNumbers('weight', weight);
  const cols = gains.length;
  const shape = [readRows('x', x, cols, 'weight.length').length, cols];
  const summed = residual === undefined ? undefined : sumOf(readPair('x', x, 'residual', residual), shape);

  const outputs = new Outputs(shape, cols);
  readRows('x', summed ?? x, cols, 'weight.length').forEach((row, r) => {
    const squares = Sum.ofProducts(row, row);
    const variance = squares.value / cols + eps;
    const factor = variance === 0 ? 0 : 1 / Math.sqrt(variance);
    // The root halves the relative error of what is under it.
    const relative = factor ** 2 / 2;
    row.forEach((value, col) => {
      const gain = gains[col] * factor;
      // Beside an infinity, zero and NaN are both right.
      if (variance === Infinity) return outputs.set(r * cols + col, value * gain, 0, Infinity);
      const magnitude = Math.abs((summed?.magnitude[r * cols + col] ?? value) * gain);
      const summation = (magnitude * relative * squares.error) / cols;
      const underflow = 1 + Math.abs(gains[col]) + Math.abs(gain) + 3 * magnitude * relative;
      outputs.set(r * cols + col, value * gain, magnitude, NORM_ROUNDINGS * magnitude, summation, underflow);
    });
  });
  return summed ? { ...outputs.expected, residual: summed } : outputs.expected;
}

/** What a backend is called with. */
export type Args = [x: Float32Array, weight: Float32Array, options: { eps: number; residual?: Float32Array }];

export const mistakes: Mistakes<Args> = {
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
