// RMSNorm as exports spell it for an accelerator that has only halves. n is the width.
//
//   mean-square  x · rsqrt(mean(x²) + eps) · weight, each step a half
//   l2           (x · √n) · (1 / ‖x‖₂) · weight, with the norm as one operation and no eps
//   l2-floor     the same, with max(‖x‖₂, √(n · eps)) for the norm
import { checkFinite, checkInteger, checkOptions, wrongType } from '../common/arguments.js';
import { Random } from '../common/random.js';
import { dot, toHalf } from './half.js';
import { type Faults, Watch } from './watch.js';

export const HALF_NORM_FORMS = ['mean-square', 'l2', 'l2-floor'] as const;
export type HalfNormForm = (typeof HALF_NORM_FORMS)[number];

export interface HalfNorm {
  form: HalfNormForm;
  /** Sums in halves too. */
  accumulate: boolean;
  eps: number;
}

/** Normalizes one row of halves in place. */
export function normalizeRow(
  watch: Watch,
  name: string,
  row: Float32Array,
  weight: Float32Array,
  { form, accumulate, eps }: HalfNorm,
): void {
  const n = row.length;
  const scaleBy = (step: string, factor: (i: number) => number) => {
    for (let i = 0; i < n; i++) row[i] *= factor(i);
    watch.see(`${name} ${step}`, row);
  };
  let sum: number;
  if (form === 'mean-square' || accumulate) {
    const squares = row.map((value) => value * value);
    watch.see(`${name} squares`, squares);
    sum = squares.reduce((total, square) => (accumulate ? toHalf(total + square) : total + square), 0);
    if (accumulate) watch.seeHalfSums(`${name} sum of squares`, Float64Array.of(sum));
  } else {
    sum = dot(false, row, 0, row, 0, n);
  }

  let inverse: number;
  if (form === 'mean-square') {
    const mean = watch.seeOne(`${name} mean`, sum / n);
    inverse = watch.seeOne(`${name} rsqrt`, 1 / Math.sqrt(toHalf(mean + toHalf(eps))));
  } else {
    const norm = watch.seeOne(`${name} L2 norm`, Math.sqrt(sum));
    const floor = form === 'l2-floor' ? toHalf(Math.sqrt(n * eps)) : 0;
    inverse = watch.seeOne(`${name} reciprocal`, 1 / Math.max(norm, floor));
    const root = toHalf(Math.sqrt(n));
    scaleBy('x·√n', () => root);
  }
  scaleBy('scaling', () => inverse);
  scaleBy('weight', (i) => toHalf(weight[i]));
}

export interface NormSweepOptions {
  /** The default is 2048. */
  width?: number;
  /** The default is 1e-5. */
  eps?: number;
  /** The largest |x| of each row. */
  magnitudes?: number[];
}

export interface NormSweepRow extends Faults {
  magnitude: number;
  form: HalfNormForm;
  /** Root mean square error against float64 RMSNorm, as a share of its output's. Absent where the output is not finite. */
  error?: number;
}

const MAGNITUDES = [0, 1e-6, 1e-4, 1e-3, 1e-2, 1, 100, 255, 256, 1000, 4000, 60000];
const MAX_WIDTH = 2 ** 20;

/** Each form on one seeded row, scaled to each magnitude. */
export function sweepNormForms(options: NormSweepOptions = {}): NormSweepRow[] {
  const { width = 2048, eps = 1e-5, magnitudes = MAGNITUDES } = checkOptions(options, ['width', 'eps', 'magnitudes']);
  if (!Array.isArray(magnitudes)) throw wrongType('magnitudes', 'an array', magnitudes);
  checkFinite('eps', eps, 0);
  const pattern = new Random(1).floats(checkInteger('width', width, 1, MAX_WIDTH)).fill(1, 0, 1);
  const ones = new Float32Array(width).fill(1);
  return magnitudes.flatMap((magnitude, index) => {
    checkFinite(`magnitudes[${index}]`, magnitude, 0, 65504);
    const input = pattern.map((value) => toHalf(value * magnitude));
    const rms = Math.sqrt(dot(false, input, 0, input, 0, width) / width);
    const norm = Math.hypot(rms, Math.sqrt(eps)) || 1;
    return HALF_NORM_FORMS.map((form) => {
      const [watch, row] = [new Watch(true), input.slice()];
      normalizeRow(watch, 'norm', row, ones, { form, accumulate: false, eps });
      const squaredError = row.reduce((sum, value, i) => sum + (value - input[i] / norm) ** 2, 0);
      const error = squaredError === 0 ? 0 : Math.sqrt(squaredError / width) / (rms / norm);
      return { magnitude, form, ...(Number.isFinite(error) && { error }), ...watch.faults };
    });
  });
}
