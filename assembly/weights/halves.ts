// Widens the half floats that a packed matrix holds, two to a 32-bit lane.
//
// The quick way moves a half's bits to their places in an f32, and multiplies by 2¹¹² to correct the exponent. That is exact
// for every finite half, but it loses infinities and NaN, and Intel's CPUs take a hundred times longer over a subnormal. So
// packing marks a matrix that has such odd halves, and that one takes the careful way. Both cost one multiplication, so the
// count of work does not depend on the data.
import { Matrix } from '../matrix';

const SIGN: i32 = 0x80000000;
/** The exponent and the fraction of a half, at their places in an f32. */
const SIZE: i32 = 0x0fffe000;
/** With more subnormals than one in this many, the careful way is the faster one on Intel's CPUs. */
const SUBNORMAL_SHARE: u32 = 64;

// @inline
function powerOfTwo(exponent: i32): v128 {
  return i32x4.splat((exponent + 127) << 23);
}

// @inline
function moved(pairs: v128, isUpper: bool): v128 {
  return v128.and(i32x4.shr_s(isUpper ? pairs : i32x4.shl(pairs, 16), 3), i32x4.splat(SIGN | SIZE));
}

// @inline
export function widenQuickly(pairs: v128, isUpper: bool): v128 {
  return f32x4.mul(moved(pairs, isUpper), powerOfTwo(112));
}

/** A subnormal is converted from its fraction as an integer. Any other half gets its exponent raised until 31 becomes 255. */
// @inline
export function widenCarefully(pairs: v128, isUpper: bool): v128 {
  const bits = moved(pairs, isUpper);
  const size = v128.and(bits, i32x4.splat(SIZE));
  const isSubnormal = i32x4.gt_s(i32x4.splat(1 << 23), size);
  const small = v128.or(f32x4.convert_i32x4_s(size), v128.xor(bits, size));
  const large = v128.or(bits, i32x4.splat(224 << 23));
  return f32x4.mul(
    v128.bitselect(small, large, isSubnormal),
    v128.bitselect(powerOfTwo(-37), powerOfTwo(-112), isSubnormal),
  );
}

// @inline
export function widenBfloats(pairs: v128, isUpper: bool): v128 {
  return isUpper ? v128.and(pairs, i32x4.splat(0xffff0000)) : i32x4.shl(pairs, 16);
}

/** All ones in the lanes whose exponent is the least or the greatest. */
// @inline
export function oddHalvesOf(halves: v128): v128 {
  const exponents = v128.and(halves, i16x8.splat(0x7c00));
  return v128.or(i16x8.eq(exponents, i16x8.splat(0)), i16x8.eq(exponents, i16x8.splat(0x7c00)));
}

/** A unit of work is one panel's part of a plane, which fills whole vectors. */
// @shared
@unmanaged
export class HalfSurvey {
  w: Matrix;
  halves: usize;
  panelBytes: u32;
}

/** Marks the matrix if these halves need the careful way. */
export function noteOddHalves(begin: u32, end: u32, _scratch: usize, job: HalfSurvey): void {
  const bytes = (end - begin) * job.panelBytes;
  let at = job.halves + begin * job.panelBytes;
  let largest = i16x8.splat(0);
  let subnormals: u32 = 0;
  for (const last = at + bytes; at < last; at += 16) {
    const sizes = v128.and(v128.load(at), i16x8.splat(0x7fff));
    largest = i16x8.max_s(largest, sizes);
    subnormals += popcnt(
      i8x16.bitmask(v128.and(i16x8.gt_s(sizes, i16x8.splat(0)), i16x8.lt_s(sizes, i16x8.splat(0x400)))),
    );
  }
  // A subnormal was counted once for each of its bytes.
  if (v128.any_true(i16x8.gt_s(largest, i16x8.splat(0x7bff))) || subnormals > bytes / SUBNORMAL_SHARE)
    job.w.hasOddHalves = 1;
}
