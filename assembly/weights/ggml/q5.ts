// 32 weights in 5 bits. qs holds the low four as in Q4_0, and bit i of qh is the fifth of weight i.
//
//   Q5_0  d@0 qh[4]@2 qs[16]@6      d · (q - 16)
//   Q5_1  d@0 m@2 qh[4]@4 qs[16]@8  d · q + m
import { fieldsAt, GgmlBlock } from './block';

/** 16 in byte i where bit i of the 16 at `at` is set. */
// @inline
function fifthBits(at: usize): v128 {
  const bytes = i8x16.swizzle(v128.load16_splat(at), i32x4(0, 0, 0x01010101, 0x01010101));
  const bit = i8x16(1, 2, 4, 8, 16, 32, 64, -128, 1, 2, 4, 8, 16, 32, 64, -128);
  return v128.and(i8x16.eq(v128.and(bytes, bit), bit), i8x16.splat(16));
}

// @inline
function readFiveBits(qh: usize, block: GgmlBlock): void {
  block.setCodes(0, v128.or(fieldsAt(qh + 4, 0, 4), fifthBits(qh)));
  block.setCodes(16, v128.or(fieldsAt(qh + 4, 4, 4), fifthBits(qh + 2)));
}

// @inline
export function readQ5_0(at: usize, block: GgmlBlock): void {
  block.scale = load<u16>(at);
  readFiveBits(at + 2, block);
}

// @inline
export function readQ5_1(at: usize, block: GgmlBlock): void {
  block.scale = load<u16>(at);
  block.offset = load<u16>(at + 2);
  readFiveBits(at + 4, block);
}
