// Turns an error model into each output's bound at one precision.
import { checkChoice } from '../common/arguments.js';
import type { Expected } from './expected.js';
import { BF16, F16, F32, largestFinite, smallestNormal } from './floats.js';

export type Precision = 'f32' | 'f16' | 'bf16';
export const PRECISIONS: readonly Precision[] = ['f32', 'f16', 'bf16'];

export interface Tolerance {
  /** What the kernel stores and multiplies in. The default is 'f32'. */
  precision?: Precision;
  /** What it sums in. The default is `precision`; 'f32' makes the bound of a 16-bit kernel tighter. */
  accumulate?: Precision;
}

/** GPUs flush f32 subnormals, harmlessly. Real scales are f16 subnormals, so there underflow must be gradual. */
export const LIMITS = {
  f32: { roundoff: 2 ** -24, underflow: smallestNormal(F32), largest: largestFinite(F32) },
  f16: { roundoff: 2 ** -11, underflow: 2 ** -25, largest: largestFinite(F16) },
  bf16: { roundoff: 2 ** -8, underflow: smallestNormal(BF16), largest: largestFinite(BF16) },
};

/**
 * A long enough f16 sum can lose everything to rounding, and a kernel that loses more than an eighth is of no use. A sum
 * in bf16 does so within a few hundred terms, so no such limit can hold for it.
 */
const MOST_LOST_IN_SUMS = { f32: 1 / 8, f16: 1 / 8, bf16: undefined };
/** Two operands, their product and the result, for an Expected with no model of its own. */
const PLAIN_ROUNDINGS = 4;

export function readTolerance({ precision = 'f32', accumulate = precision }: Tolerance): Required<Tolerance> {
  checkChoice('precision', precision, PRECISIONS);
  return { precision, accumulate: checkChoice('accumulate', accumulate, PRECISIONS) };
}

/** Infinity where a non-finite input lets the output be its exact value or not finite. */
export function boundsOf(expected: Expected, tolerance: Tolerance): Float64Array {
  const { precision, accumulate } = readTolerance(tolerance);
  const { magnitude, errorModel, terms = 1, exact } = expected;
  const { roundoff, underflow } = LIMITS[precision];
  const [sumRoundoff, mostLost] = [LIMITS[accumulate].roundoff, MOST_LOST_IN_SUMS[accumulate]];
  const bounds = new Float64Array(magnitude.length);
  for (let i = 0; i < bounds.length && !exact; i++) {
    const size = magnitude[i];
    const inSums = sumRoundoff * (errorModel?.summation[i] ?? (terms - 1) * size);
    bounds[i] =
      roundoff * (errorModel?.rounding[i] ?? PLAIN_ROUNDINGS * size) +
      (mostLost ? Math.min(inSums, mostLost * size) : inSums) +
      underflow * (errorModel?.underflow[i] ?? terms);
  }
  return bounds;
}
