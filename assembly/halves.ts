// Conversion between f32 and the two 16-bit float types, IEEE half (f16) and bfloat16. Each 16-bit value sits in the low
// bits of a 32-bit lane. Ties round to even, and a NaN stays a NaN.
//
//     type       sign  exponent  fraction
//     f32           1         8        23
//     f16           1         5        10
//     bfloat16      1         8         7
//
// The work is done on the bits with integer instructions, because float arithmetic on subnormals is slow on many CPUs.
import { magnitudeBits } from './lanes';

/** The difference between the exponent biases of f32 and f16, shifted to where an f32 keeps its exponent. */
const REBIAS: i32 = (127 - 15) << 23;
/** A subnormal half is an integer times 2⁻²⁴. Subtracting this from an f32's bits multiplies it by that power. */
const SUBNORMAL_SHIFT: i32 = 24 << 23;

// @inline
function above(bits: v128, limit: i32): v128 {
  return i32x4.gt_s(bits, i32x4.splat(limit));
}

/** Shifts right by `count` bits, and rounds to nearest with ties to even. */
// @inline
function roundOff(bits: v128, count: i32): v128 {
  const odd = v128.and(i32x4.shr_u(bits, count), i32x4.splat(1));
  return i32x4.shr_u(i32x4.add(i32x4.add(bits, odd), i32x4.splat((1 << (count - 1)) - 1)), count);
}

// @inline
export function halfToFloat(halves: v128): v128 {
  const size = v128.and(halves, i32x4.splat(0x7fff));
  const normal = i32x4.add(i32x4.shl(size, 13), i32x4.splat(REBIAS));
  const large = v128.or(normal, v128.and(above(size, 0x7bff), i32x4.splat(0x7f800000)));
  const subnormal = i32x4.max_s(i32x4.sub(f32x4.convert_i32x4_s(size), i32x4.splat(SUBNORMAL_SHIFT)), i32x4.splat(0));
  return v128.or(v128.bitselect(large, subnormal, above(size, 0x3ff)), i32x4.shl(v128.xor(halves, size), 16));
}

// @inline
export function floatToHalf(floats: v128): v128 {
  const size = magnitudeBits(floats);
  const normal = i32x4.min_s(roundOff(i32x4.sub(size, i32x4.splat(REBIAS)), 13), i32x4.splat(0x7c00));
  const subnormal = i32x4.trunc_sat_f32x4_s(f32x4.nearest(i32x4.add(size, i32x4.splat(SUBNORMAL_SHIFT))));
  const finite = v128.bitselect(normal, subnormal, above(size, 0x387fffff));
  const quiet = v128.and(above(size, 0x7f800000), i32x4.splat(0x200));
  return v128.or(v128.or(finite, quiet), i32x4.shr_u(v128.xor(floats, size), 16));
}

// @inline
export function floatToBfloat(floats: v128): v128 {
  const quiet = v128.or(i32x4.shr_u(floats, 16), i32x4.splat(0x40));
  return v128.bitselect(quiet, roundOff(floats, 16), f32x4.ne(floats, floats));
}
