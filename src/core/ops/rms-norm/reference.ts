import { checkFinite, checkOptions } from '../../../common/arguments.js';
import { DIVISION_ERROR, INVERSE_SQRT_ERROR, Sum } from '../../../oracle/error-model.js';
import { type Expected, Outputs } from '../../../oracle/expected.js';
import { F16, largestFinite } from '../../../oracle/floats.js';
import { type IgnoresOut, type Numbers, readNumbers, readPair, readRows } from '../../../oracle/inputs.js';
import { byRow, type Mistakes, withValues } from '../../../oracle/mistake.js';
import { sumOf } from '../add/reference.js';

export interface RmsNormOptions extends IgnoresOut {
  eps?: number;
  residual?: Numbers;
}

/** Three roundings reach the root from each square, halved; then the root, a division, two operands, two products. */
export const NORM_ROUNDINGS = 2 + INVERSE_SQRT_ERROR + DIVISION_ERROR + 4;

export type NormResult = Expected & { residual?: Expected };

/** The arguments of any norm. `rows` are those of x, or of its sum with the residual. */
export function readNorm(x: Numbers, weight: Numbers, { eps = 1e-5, residual }: RmsNormOptions) {
  const gains = readNumbers('weight', weight);
  const rowsOf = (values: Numbers) => readRows('x', values, gains.length, 'weight.length');
  const rows = rowsOf(x);
  const summed =
    residual === undefined ? undefined : sumOf(readPair('x', x, 'residual', residual), [rows.length, gains.length]);
  return { eps: checkFinite('eps', eps, 0), gains, rows: summed ? rowsOf(summed) : rows, summed };
}

/** With `residual`, the result's own `residual` is what a kernel writes back. */
export function rmsNorm(x: Numbers, weight: Numbers, options: RmsNormOptions = {}): NormResult {
  const { eps, gains, rows, summed } = readNorm(x, weight, checkOptions(options, ['eps', 'residual', 'out']));
  const cols = gains.length;
  const outputs = new Outputs([rows.length, cols], cols);
  rows.forEach((row, r) => {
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

/** The mistakes that any norm can make. */
export const normMistakes = <Options extends Args[2]>(
  norm: (x: Numbers, weight: Numbers, options: Options) => NormResult,
): Mistakes<[Float32Array, Float32Array, Options]> => ({
  'the sum is not written back to residual': (x, weight, options) => {
    const { residual: before } = options;
    const expected = norm(x, weight, options);
    return before && expected.residual && { ...expected, residual: withValues(expected.residual, (_, i) => before[i]) };
  },
  'ignored residual': (x, weight, options) => norm(x, weight, { ...options, residual: undefined }),
  'ignored eps option': (x, weight, options) => norm(x, weight, { ...options, eps: undefined }),
  'eps is left out': (x, weight, options) => norm(x, weight, { ...options, eps: 0 }),
  'ignored weight': (x, weight, options) => norm(x, new Float32Array(weight.length).fill(1), options),
  "Gemma's form: the gain is 1 + weight": (x, weight, options) =>
    norm(
      x,
      weight.map((gain) => 1 + gain),
      options,
    ),
});

export const mistakes: Mistakes<Args> = {
  ...normMistakes<Args[2]>(rmsNorm),
  'squares overflow f16, as they do from 256 on': (x, weight, options) => {
    const expected = rmsNorm(x, weight, options);
    const normed = expected.residual?.values ?? x;
    const overflows = byRow(normed, weight.length, (row) => row.some((v) => v * v > largestFinite(F16)));
    return withValues(expected, (want, i) => (overflows(i) ? 0 : want));
  },
};
