// One of ggml's blocks in a form that is the same for every type. A type's reader fills it in, and packing and importing take it
// from there. In the readers' headers d, m and dmin are half floats, and `@` gives the place of a field in bytes.
import { onesOf } from '../../lanes';

@unmanaged
export class GgmlBlock {
  /** For each group of 16 or 32 weights, a signed byte that multiplies `scale`. Only types of 256 weights have them. */
  scaleFactors: v128;
  offsetFactors: v128;
  /** The bits of a half float, or an exponent. */
  scale: u32;
  offset: u32;

  /** An unsigned code of one byte for each weight. */
  // @inline
  codesAt(column: u32): usize {
    return changetype<usize>(this) + CODES_AT + column;
  }

  // @inline
  setCodes(column: u32, sixteen: v128): void {
    v128.store(this.codesAt(column), sixteen);
  }

  // @inline
  setScaleFactor(group: u32, factor: i32): void {
    store<i8>(changetype<usize>(this) + group, factor);
  }
}

const CODES_AT: u32 = 64;
// @shared
export const GGML_BLOCK_BYTES: u32 = CODES_AT + 256;

/** `width` bits of each of 16 bytes, from bit `shift` up. */
// @inline
export function fieldsAt(at: usize, shift: u32, width: u32): v128 {
  return v128.and(i16x8.shr_u(v128.load(at), shift), i8x16.splat(<i8>onesOf(width)));
}

/** 32 codes in 16 bytes: byte j holds code j in its low four bits, and code j + 16 in its high four. */
// @inline
export function readNibbles(at: usize, block: GgmlBlock, column: u32): void {
  block.setCodes(column, fieldsAt(at, 0, 4));
  block.setCodes(column + 16, fieldsAt(at, 4, 4));
}

/** ggml subtracts a minimum where we add an offset. */
// @inline
export function negatedHalf(at: usize): u32 {
  return (<u32>load<u16>(at)) ^ 0x8000;
}
