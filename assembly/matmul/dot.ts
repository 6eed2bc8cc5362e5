// The forms of the integer dot product. All give the exact sum, so the choice changes no bit of a result.
//
// A step multiplies one vector of codes (4 outputs) by 4 bytes of one activation row, broadcast.
//
// WIDE    i32x4.dot_i16x8_s: 2 columns a step, 16-bit activations. Only field 0 of a 16-bit lane is masked. Field f is
//         used as `lane >> f·bits`, with the higher fields still in it, and the activations cancel those: the factor
//         of field f ≥ 2 is x[f] - 2^bits · x[f-1]. Sums wrap on the way; the true one is at most 255 · 255 · 32768 < 2³¹.
// BYTE16  the relaxed 16-bit dot: 4 columns a step, codes of at most 4 bits as its 7-bit operand. A lane takes 16
//         products over 32 columns, at most 16 · 15 · 128 < 2¹⁵, and must then be widened.
// BYTE32  the relaxed 32-bit dot, for CPUs where that is one instruction.
// SHORT   BYTE16 for blocks of 32 columns, whose whole sum, zero point included, stays in the 16-bit lanes.

export const WIDE: u32 = 0;
export const BYTE16: u32 = 1;
export const BYTE32: u32 = 2;
export const SHORT: u32 = 3;

// As type arguments the forms make the compiler emit one function for each.
export type Wide = u8;
export type Byte16 = u16;
export type Byte32 = u32;
export type Short = u64;

// @inline
export function formOf<Form>(): u32 {
  return alignof<Form>();
}

/**
 * The quickest form here for codes of at most 4 bits. x86 without VNNI builds the 32-bit dot from the 16-bit one, which
 * shows in products that saturate.
 */
export function bestDotForm(): u32 {
  if (ASC_FEATURE_RELAXED_SIMD) {
    const sum = i32x4.relaxed_dot_i8x16_i7x16_add_s(i8x16.splat(-128), i8x16.splat(-1), i32x4.splat(0));
    return i32x4.extract_lane(sum, 0) == -65536 ? BYTE16 : BYTE32;
  }
  return WIDE;
}

/** Loops take this many columns in a turn, and a row is padded to whole turns. */
// @inline
export function turnColumns(form: u32): u32 {
  return form == SHORT ? 32 : 16;
}

// @inline
export function stepColumns(form: u32): u32 {
  return form == WIDE ? 2 : 4;
}

// @inline
export function stepsPerTurn(form: u32): u32 {
  return turnColumns(form) / stepColumns(form);
}

// @inline
export function stepsPerWord(form: u32, bits: u32): u32 {
  return (form == WIDE ? 16 : 8) / bits;
}

// @inline
export function codesFor(form: u32, bits: u32, step: u32, words: v128): v128 {
  const shift = (step % stepsPerWord(form, bits)) * bits;
  const ones = (1 << bits) - 1;
  if (form == WIDE) return shift == 0 ? v128.and(words, i16x8.splat(<i16>ones)) : i16x8.shr_u(words, shift);
  return v128.and(shift == 0 ? words : i16x8.shr_u(words, shift), i8x16.splat(<i8>ones));
}

// @inline
export function dotAdd(form: u32, x: v128, codes: v128, sum: v128): v128 {
  if (ASC_FEATURE_RELAXED_SIMD) {
    if (form == BYTE16 || form == SHORT) return i16x8.add(sum, i16x8.relaxed_dot_i8x16_i7x16_s(x, codes));
    if (form == BYTE32) return i32x4.relaxed_dot_i8x16_i7x16_add_s(x, codes, sum);
  }
  return i32x4.add(sum, i32x4.dot_i16x8_s(x, codes));
}

/** Joins each output's two 16-bit sums. V8 would load the ones of extadd_pairwise anew each time. */
// @inline
export function widen(sums: v128): v128 {
  return i32x4.dot_i16x8_s(sums, i16x8.splat(1));
}
