// Q3_K: 256 weights in 16 groups of 16, as qh[32]@0 qs[64]@32 S[12]@96 d@108. A weight is d · (sc - 32) · (q - 4). qs holds the
// low two bits of q as in Q2_K, and bit j of qh[i] is the third of weight 32j + i. S has the low four bits of each sc in its
// first eight bytes, and the top two in the rest.
import { fieldsAt, GgmlBlock } from './block';
import { twoBitsOf } from './q2-k';

export function readQ3_K(at: usize, block: GgmlBlock): void {
  block.scale = load<u16>(at + 108);
  for (let group: u32 = 0; group < 16; group++) {
    const low = ((<u32>load<u8>(at + 96 + (group % 8))) >> ((group / 8) * 4)) & 15;
    const high = ((<u32>load<u8>(at + 104 + (group % 4))) >> ((group / 4) * 2)) & 3;
    block.setScaleFactor(group, (low | (high << 4)) - 32);
    const third = fieldsAt(at + (group % 2) * 16, group / 2, 1);
    block.setCodes(group * 16, v128.or(twoBitsOf(at + 32, group), i16x8.shl(third, 2)));
  }
}
