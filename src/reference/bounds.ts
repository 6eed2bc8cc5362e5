// Turns an error model into each output's bound at one precision.
import { checkChoice } from '../common/arguments.js';
import type { Expected } from './expected.js';
import { F16, F32, largestFinite, smallestNormal } from './floats.js';

export type Precision = 'f32' | 'f16';
export const PRECISIONS: readonly Precision[] = ['f32', 'f16'];

export interface Tolerance {
  /** What the kernel stores and multiplies in. The default is 'f32'. */
  precision?: Precision;
  /** What it sums in. The default is `precision`; 'f32' makes the bound of an f16 kernel tighter. */
  accumulate?: Precision;
}

/** GPUs flush f32 subnormals, harmlessly. Real scales are f16 subnormals, so there underflow must be gradual. */
export const LIMITS = {
  f32: { roundoff: 2 ** -24, underflow: smallestNormal(F32), largest: largestFinite(F32) },
  f16: { roundoff: 2 ** -11, underflow: 2 ** -25, largest: largestFinite(F16) },
};

/** A long enough f16 sum can lose everything to rounding. A kernel that loses more than this share is of no use. */
const MOST_LOST_IN_SUMS = 1 / 8;
/** Two operands, their product and the result, for an Expected with no model of its own. */
const PLAIN_ROUNDINGS = 4;

export function readTolerance({ precision = 'f32', accumulate = precision }: Tolerance): Required<Tolerance> {
  checkChoice('precision', precision, PRECISIONS);
  return { precision, accumulate: checkChoice('accumulate', accumulate, PRECISIONS) };
}

/** Infinity where a non-finite input leaves the output open. */
export function boundsOf(expected: Expected, tolerance: Tolerance): Float64Array {
  const { precision, accumulate } = readTolerance(tolerance);
  const { magnitude, errorModel, terms = 1, exact } = expected;
  const { roundoff, underflow } = LIMITS[precision];
  return Float64Array.from(magnitude, (size, i) => {
    if (exact) return 0;
    const inSums = LIMITS[accumulate].roundoff * (errorModel?.summation[i] ?? (terms - 1) * size);
    return (
      roundoff * (errorModel?.rounding[i] ?? PLAIN_ROUNDINGS * size) +
      Math.min(inSums, MOST_LOST_IN_SUMS * size) +
      underflow * (errorModel?.underflow[i] ?? terms)
    );
  });
}
