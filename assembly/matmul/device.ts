// What start-up asks about the CPU and the engine. The answers choose among kernels that give the same bits.
import { DotForm } from './dot';

/** What the relaxed 32-bit dot product makes of a code of 128 or more. */
// @shared
export const enum HighCodes {
  /** Something else, such as sums that saturate. Such codes then take the wide form. */
  unusable,
  /** As with AVX-VNNI. */
  unsigned,
  /** As with AVX-VNNI-INT8. */
  signed,
  /**
   * Signed, but a pair of products may have only 16 bits, as on ARM. Just -128 by -128, twice, overflows those. So this is exact
   * for activations with a scale in each block, which are never -128.
   */
  signedNarrow,
}

/** A zero that no compiler can see, so that a probe runs the CPU's instruction and is never worked out beforehand. */
// @inline
function hiddenZero(): v128 {
  return i32x4.splat(memory.size() >>> 20);
}

/** The four extreme products, four of each in a lane: `least` by 0x80, 127 by 0xff, `least` by 0xff and 127 by 0x80. */
function extremeSums(least: i8): v128 {
  if (!ASC_FEATURE_RELAXED_SIMD) return i32x4.splat(0);
  const activations = v128.or(v128.shuffle<u32>(i8x16.splat(least), i8x16.splat(127), 0, 4, 0, 4), hiddenZero());
  const codes = v128.or(i32x4(0x80808080, 0xffffffff, 0xffffffff, 0x80808080), hiddenZero());
  return i32x4.relaxed_dot_i8x16_i7x16_add_s(activations, codes, hiddenZero());
}

export function isRelaxed(): bool {
  return ASC_FEATURE_RELAXED_SIMD;
}

// @inline
function areEqual(a: v128, b: v128): bool {
  return i32x4.all_true(i32x4.eq(a, b));
}

/**
 * Only exact sums count. But a probe runs in one compiler tier, and the kernels in all. On ARM, V8 takes the exact sdot in its
 * optimizing tier and 16-bit pairs in its baseline one. So there the answer is the same in both.
 */
export function bestHighCodes(): HighCodes {
  const sums = extremeSums(-128);
  if (areEqual(sums, i32x4(-65536, 129540, -130560, 65024))) return HighCodes.unsigned;
  if (areEqual(sums, i32x4(65536, -508, 512, -65024)) && !hasManyRegisters()) return HighCodes.signed;
  return areEqual(extremeSums(-127), i32x4(65024, -508, 508, -65024)) ? HighCodes.signedNarrow : HighCodes.unusable;
}

/** x86 gives the NaN of 0 / 0 a sign bit, and has 16 vector registers. ARM and the others do not, and have 32. */
function hasManyRegisters(): bool {
  return i32x4.extract_lane(f32x4.div(hiddenZero(), hiddenZero()), 0) > 0;
}

/**
 * Whether this is x86 with a multiply-add that rounds twice. V8 fuses it only with FMA3, which came after AVX and with AVX2.
 * The square of 1 + 2⁻¹² is 1 + 2⁻¹¹ + 2⁻²⁴, whose last term a float has no room for. Only the relaxed build can tell.
 */
export function mayLackAvx(): bool {
  if (!ASC_FEATURE_RELAXED_SIMD) return false;
  const factor = v128.or(f32x4.splat(1 + 1.0 / 4096), hiddenZero());
  const lastTerm = f32x4.relaxed_madd(factor, factor, f32x4.splat(-1 - 1.0 / 2048));
  return !hasManyRegisters() && !v128.any_true(lastTerm);
}

/** The activation rows of a tile. */
export function bestTileRows(): u32 {
  return hasManyRegisters() ? 4 : 2;
}

/**
 * The quickest form for a tile of small codes. x86 without VNNI builds the 32-bit byte dot from the 16-bit one, which shows in
 * sums that saturate. ARM needs four instructions for a step of the wide form, and two at most for one of the short form.
 */
export function bestDotForm(): DotForm {
  if (!ASC_FEATURE_RELAXED_SIMD) return hasManyRegisters() ? DotForm.short : DotForm.wide;
  return v128.any_true(i32x4.eq(extremeSums(-128), i32x4.splat(2 * 32767))) ? DotForm.byte16 : DotForm.byte32;
}
