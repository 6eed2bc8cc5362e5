import { checkOptions } from '../../../common/arguments.js';
import { DIVISION_ERROR, Sum } from '../../../oracle/error-model.js';
import { Outputs } from '../../../oracle/expected.js';
import { type Numbers, readPair } from '../../../oracle/inputs.js';
import { type Mistakes, withValues } from '../../../oracle/mistake.js';
import {
  NORM_ROUNDINGS,
  normMistakes,
  type NormResult,
  readNorm,
  rmsNorm,
  type RmsNormOptions,
} from '../rms-norm/reference.js';

export interface LayerNormOptions extends RmsNormOptions {
  bias?: Numbers;
}

/** An input, and its product with 1 / deviation if a kernel multiplies the difference out. */
const INPUT_ROUNDINGS = 2;
/** The same for the mean, after its division. */
const MEAN_ROUNDINGS = INPUT_ROUNDINGS + DIVISION_ERROR;

/** With `residual`, the result's own `residual` is what a kernel writes back. */
export function layerNorm(x: Numbers, weight: Numbers, options: LayerNormOptions = {}): NormResult {
  const { eps, gains, rows, summed } = readNorm(x, weight, checkOptions(options, ['bias', 'eps', 'residual', 'out']));
  const cols = gains.length;
  const biases = options.bias === undefined ? undefined : readPair('weight', gains, 'bias', options.bias)[1];

  const outputs = new Outputs([rows.length, cols], cols);
  rows.forEach((row, r) => {
    const sum = Sum.of(row);
    const centred = row.map((value) => value - sum.value / cols);
    const squares = Sum.ofProducts(centred, centred);
    const variance = squares.value / cols + eps;
    const factor = variance === 0 ? 0 : 1 / Math.sqrt(variance);
    const sizes = summed?.magnitude.subarray(r * cols, (r + 1) * cols) ?? row.map(Math.abs);
    const meanSize = Sum.of(sizes).value / cols;
    // The root halves the relative error of the variance. Each input's rounding reaches that through its square.
    const relative = factor ** 2 / 2 / cols;
    const normRoundings = NORM_ROUNDINGS + 2 * INPUT_ROUNDINGS * relative * Sum.ofProducts(centred, sizes).magnitude;
    centred.forEach((value, col) => {
      const [gain, bias] = [Math.abs(gains[col] * factor), biases?.[col] ?? 0];
      const normed = Math.abs(value) * gain;
      outputs.set(
        r * cols + col,
        value * factor * gains[col] + bias,
        gain * (sizes[col] + meanSize) + Math.abs(bias),
        gain * (INPUT_ROUNDINGS * sizes[col] + MEAN_ROUNDINGS * meanSize) + normRoundings * normed + 2 * Math.abs(bias),
        (gain * sum.error) / cols + normed * relative * squares.error,
        2 + Math.abs(gains[col]) + 3 * gain + 3 * normed * relative * cols,
      );
    });
  });
  return summed ? { ...outputs.expected, residual: summed } : outputs.expected;
}

/** What a backend is called with. */
export type Args = [
  x: Float32Array,
  weight: Float32Array,
  options: { eps: number; bias?: Float32Array; residual?: Float32Array },
];

export const mistakes: Mistakes<Args> = {
  ...normMistakes<Args[2]>(layerNorm),
  'dropped bias': (x, weight, options) => options.bias && layerNorm(x, weight, { ...options, bias: undefined }),
  'the mean is not subtracted, as in rmsNorm': (x, weight, { bias, ...options }) =>
    withValues(rmsNorm(x, weight, options), (want, i) => want + (bias?.[i % weight.length] ?? 0)),
  'the variance is divided by n - 1, not by n': (x, weight, options) => {
    const ratio = (weight.length - 1) / weight.length;
    return layerNorm(
      x,
      weight.map((gain) => gain * Math.sqrt(ratio)),
      { ...options, eps: options.eps * ratio },
    );
  },
};
