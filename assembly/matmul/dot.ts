// The forms of the integer dot product. Every form gives the exact sum, so choosing one changes no bit of a result.
//
// A step multiplies a vector of codes by 32 bits of one activation row, repeated in all four lanes, and adds the products to an
// accumulator. Each 32-bit lane is one output. Say an output's codes are 3, 0, 15, 7 and the activations are 10, -2, 1, 4:
//
//   form    its instruction multiplies   a step takes            and leaves in the lane
//   byte32  bytes, in fours              all four columns        73
//   byte16  bytes, in twos               all four columns        30 and 43, in its two halves
//   wide    16-bit lanes, in twos        columns 0, 2 then 1, 3  45, then 73
//   short   16-bit lanes, one by one     columns 0, 2 then 1, 3  30 and 15, then 30 and 43
//
// If the zero point is 8, the block's true sum is 73 - 8 · (10 - 2 + 1 + 4) = -31. So the codes can stay as they are stored, and
// the zero point costs one term for each block.
//
// Overflow. All sums may wrap on the way, and only the true one has to fit. In 32 bits it always does, as it is at most
// 255 · 255 · 32768. byte16 and short are narrow: their 16-bit halves are widened after every slice of 16 or 32 columns, and
// src/core/ops/matmul/plan.ts takes them only where half a slice of the largest products stays below 2¹⁵.
//
// The byte forms are relaxed instructions, which all engines agree on only while each code is below 128. See device.ts for
// codes of 8 bits. Where a CPU cannot take those, a stream uses a fifth form, magnitudes, which swaps the operands: |x|
// is below 128, and the sign of x moves onto the code. A code less 128 is a signed byte s, and flipping its bits gives -s - 1. So
// a negative x yields x · s + x, and the block's term takes that x out again. Two such products just fit 16 bits.
//
// A stream has no time to mask every code, so wide and short leave the higher fields in the lane. With codes
// a and b of four bits, the lane is a + 16b and the shifted lane is b. Multiplying those by x and by y - 16x gives ax + by, so
// the activations are prepared in that way. wide masks its lowest field all the same, because it takes a lane to be signed.
import { Five, Four, numberOf, One, Three, Two } from '../numbers';

// @shared
export const enum DotForm {
  wide = 1,
  short,
  byte16,
  byte32,
  magnitudes,
}

export type Wide = One;
export type Short = Two;
export type Byte16 = Three;
export type Byte32 = Four;
export type Magnitudes = Five;

// @inline
export function formOf<Form>(): DotForm {
  return <DotForm>numberOf<Form>();
}

// @inline
export function takesBytes(form: DotForm): bool {
  return form == DotForm.byte16 || form == DotForm.byte32;
}

// @inline
export function isNarrow(form: DotForm): bool {
  return form == DotForm.short || form == DotForm.byte16;
}

/** One step. With `isFirst` it starts the accumulator instead of adding to it, which byte32 has no way to do. */
// @inline
export function dotAdd(form: DotForm, x: v128, codes: v128, sum: v128, isFirst: bool): v128 {
  if (form == DotForm.wide) return isFirst ? i32x4.dot_i16x8_s(x, codes) : i32x4.add(sum, i32x4.dot_i16x8_s(x, codes));
  if (ASC_FEATURE_RELAXED_SIMD) {
    if (form == DotForm.byte32) return i32x4.relaxed_dot_i8x16_i7x16_add_s(x, codes, sum);
    const products = i16x8.relaxed_dot_i8x16_i7x16_s(x, codes);
    return isFirst ? products : i16x8.add(sum, products);
  }
  return isFirst ? i16x8.mul(x, codes) : i16x8.add(sum, i16x8.mul(x, codes));
}

/** One step of the magnitudes form. `signs` has 0x80 for each activation, or 0x7f where it is negative. */
// @inline
export function dotAddMagnitudes(magnitudes: v128, signs: v128, codes: v128, sum: v128): v128 {
  if (!ASC_FEATURE_RELAXED_SIMD) return unreachable();
  return i32x4.add(sum, widen(DotForm.byte16, i16x8.relaxed_dot_i8x16_i7x16_s(v128.xor(codes, signs), magnitudes)));
}

/** Two steps of the short form from operands of one byte. ARM multiplies, widens and adds those in one instruction each. */
// @inline
export function widenAndAdd(x: v128, codes: v128, sum: v128, isFirst: bool): v128 {
  const low = i16x8.extmul_low_i8x16_s(x, codes);
  return i16x8.add(isFirst ? low : i16x8.add(sum, low), i16x8.extmul_high_i8x16_s(x, codes));
}

/** Joins each output's two 16-bit sums. On x86, V8 would load the ones of extadd_pairwise anew each time. */
// @inline
export function widen(form: DotForm, sums: v128): v128 {
  return form == DotForm.short ? i32x4.extadd_pairwise_i16x8_s(sums) : i32x4.dot_i16x8_s(sums, i16x8.splat(1));
}
