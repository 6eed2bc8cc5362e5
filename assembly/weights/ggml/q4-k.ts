// 256 weights in 8 groups of 32. A weight is d · sc · q - dmin · mn, with sc and mn of six bits each in S.
//
//   Q4_K  d@0 dmin@2 S[12]@4 qs[128]@16
//   Q5_K  d@0 dmin@2 S[12]@4 qh[32]@16 qs[128]@48
//
// Each 32 bytes of qs hold one group in their low four bits and the next in their high four. Bit j of qh[i] is the fifth bit of
// weight i of group j.
import { fieldsAt, GgmlBlock, negatedHalf } from './block';

/** The first four factors are the low six bits of `own`. The last four have `lows` below, and the top bits of `own` above. */
// @inline
function sixBitFactors(own: u32, lows: u32): v128 {
  return i32x4(own & 0x3f3f3f3f, (lows & 0x0f0f0f0f) | ((own >> 2) & 0x30303030), 0, 0);
}

export function readQ4_KOrQ5_K(at: usize, block: GgmlBlock, hasFifthBits: bool): void {
  block.scale = load<u16>(at);
  block.offset = negatedHalf(at + 2);
  block.scaleFactors = sixBitFactors(load<u32>(at + 4), load<u32>(at + 12));
  block.offsetFactors = sixBitFactors(load<u32>(at + 8), load<u32>(at + 12) >> 4);
  const qs = at + (hasFifthBits ? 48 : 16);
  for (let column: u32 = 0; column < 256; column += 16) {
    const group = column / 32;
    let codes = fieldsAt(qs + (group / 2) * 32 + (column % 32), (group % 2) * 4, 4);
    if (hasFifthBits) codes = v128.or(codes, i16x8.shl(fieldsAt(at + 16 + (column % 32), group, 1), 4));
    block.setCodes(column, codes);
  }
}
