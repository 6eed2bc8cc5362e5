// The smallest and the largest of some floats, which quantizers need to choose a scale. The range always includes zero,
// so that zero has an exact code.
import { loadOrZero, signedMaxAcross, unsignedMaxAcross } from './lanes';

/**
 * Returns min(x, 0) in lane 0 and max(x, 0) in lane 1. If x holds a NaN, one of the two is NaN.
 * It compares the floats' bits as integers, which is quicker than a float minimum and keeps NaNs. As signed integers,
 * positive floats are ordered by value. As unsigned integers, negative floats are ordered by magnitude.
 */
// @inline
export function spanOf(x: usize, count: i32): v128 {
  let lowest = i32x4.splat(0x80000000);
  let highest = i32x4.splat(0);
  for (; count >= 16; count -= 16, x += 64) {
    const a = v128.load(x);
    const b = v128.load(x + 16);
    const c = v128.load(x + 32);
    const d = v128.load(x + 48);
    lowest = i32x4.max_u(lowest, i32x4.max_u(i32x4.max_u(a, b), i32x4.max_u(c, d)));
    highest = i32x4.max_s(highest, i32x4.max_s(i32x4.max_s(a, b), i32x4.max_s(c, d)));
  }
  for (; count > 0; count -= 4, x += 16) {
    const values = loadOrZero(x, count);
    lowest = i32x4.max_u(lowest, values);
    highest = i32x4.max_s(highest, values);
  }
  return v128.shuffle<u32>(unsignedMaxAcross(lowest), signedMaxAcross(highest), 0, 4, 1, 5);
}

// @inline
export function isFiniteSpan(low: f32, high: f32): bool {
  return low > <f32>-Infinity && high < <f32>Infinity;
}

/** high - low, rounded to f32 as other quantizers round it, unless that would overflow. */
// @inline
export function widthOf(low: f32, high: f32): f64 {
  const exact = <f64>high - <f64>low;
  const rounded = <f32>exact;
  return rounded < <f32>Infinity ? <f64>rounded : exact;
}
