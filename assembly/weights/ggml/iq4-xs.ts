// IQ4_XS: 256 weights in 8 groups of 32, as d@0 Sh[2]@2 Sl[4]@4 qs[128]@8. A weight is d · (sc - 32) · table[q]. Sl holds the low
// four bits of each sc and Sh the top two, and each group has 16 bytes of qs as in Q4_0.
import { GgmlBlock, readNibbles } from './block';

export function readIq4Xs(at: usize, block: GgmlBlock): void {
  block.scale = load<u16>(at);
  const highs: u32 = load<u16>(at + 2);
  const lows = load<u32>(at + 4);
  for (let group: u32 = 0; group < 8; group++) {
    block.setScaleFactor(group, (((lows >> (group * 4)) & 15) | (((highs >> (group * 2)) & 3) << 4)) - 32);
    readNibbles(at + 8 + group * 16, block, group * 32);
  }
}
