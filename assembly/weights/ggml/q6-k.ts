// Q6_K: 256 weights in 16 groups of 16, as ql[128]@0 qh[64]@128 sc[16]@192 d@208. A weight is d · sc · (q - 32), with sc signed.
// For each 128 weights, 64 bytes of ql hold the low four bits of q, and 32 bytes of qh the top two.
import { fieldsAt, GgmlBlock } from './block';

export function readQ6_K(at: usize, block: GgmlBlock): void {
  block.scale = load<u16>(at + 208);
  block.scaleFactors = v128.load(at + 192);
  for (let group: u32 = 0; group < 16; group++) {
    const lows = fieldsAt(at + (group / 8) * 64 + (group % 4) * 16, group & 4, 4);
    const highs = fieldsAt(at + 128 + (group / 8) * 32 + (group % 2) * 16, group & 6, 2);
    block.setCodes(group * 16, v128.or(lows, i16x8.shl(highs, 4)));
  }
}
