// IEEE half-float arithmetic on JavaScript's numbers. A sum or product of two halves is exact in f64, so it rounds once.

export const LARGEST_HALF = 65504;
const OVERFLOW = 65520;
const SMALLEST_NORMAL = 2 ** -14;
/** Adding it leaves no bit below 2⁻²⁴. */
const SUBNORMAL_ROUNDER = 1.5 * 2 ** 28;
/** Veltkamp's splitting with this keeps 11 bits. */
const SPLITTER = 2 ** 42 + 1;

/** The nearest half float, ties to even. */
export function toHalf(value: number): number {
  const size = Math.abs(value);
  if (size < SMALLEST_NORMAL) return value + SUBNORMAL_ROUNDER - SUBNORMAL_ROUNDER;
  if (!(size < OVERFLOW)) return value * Infinity;
  const spread = value * SPLITTER;
  return spread - (spread - value);
}

/** Σ a[i] · b[i] in order. With `inHalf` each product and each partial sum is a half; without, nothing rounds. */
export function dot(
  inHalf: boolean,
  a: Float32Array,
  aAt: number,
  b: Float32Array,
  bAt: number,
  count: number,
  bStep = 1,
): number {
  let sum = 0;
  if (inHalf) for (let i = 0; i < count; i++) sum = toHalf(sum + toHalf(a[aAt + i] * b[bAt + i * bStep]));
  else for (let i = 0; i < count; i++) sum += a[aAt + i] * b[bAt + i * bStep];
  return sum;
}
