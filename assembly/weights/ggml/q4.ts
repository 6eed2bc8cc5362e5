// 32 weights in 4 bits.
//
//   Q4_0, IQ4_NL  d@0 qs[16]@2      d · (q - 8), or d · table[q]
//   Q4_1          d@0 m@2 qs[16]@4  d · q + m
//   MXFP4         e@0 qs[16]@1      2^(e - 128) · table[q]
import { GgmlBlock, readNibbles } from './block';

// @inline
export function readQ4_0(at: usize, block: GgmlBlock): void {
  block.scale = load<u16>(at);
  readNibbles(at + 2, block, 0);
}

// @inline
export function readQ4_1(at: usize, block: GgmlBlock): void {
  block.scale = load<u16>(at);
  block.offset = load<u16>(at + 2);
  readNibbles(at + 4, block, 0);
}

// @inline
export function readMxfp4(at: usize, block: GgmlBlock): void {
  block.scale = load<u8>(at);
  readNibbles(at + 1, block, 0);
}
