// Q2_K: 256 weights in 16 groups of 16, as S[16]@0 qs[64]@16 d@80 dmin@82. A weight is d · sc · q - dmin · mn, where a group's
// byte of S holds sc in its low four bits and mn in its high four.
import { fieldsAt, GgmlBlock, negatedHalf } from './block';

/** Each 32 bytes of qs hold 128 weights: the first 32 in their lowest two bits, the next 32 above those, and so on. */
// @inline
export function twoBitsOf(qs: usize, group: u32): v128 {
  return fieldsAt(qs + (group / 8) * 32 + (group % 2) * 16, group & 6, 2);
}

export function readQ2_K(at: usize, block: GgmlBlock): void {
  block.scale = load<u16>(at + 80);
  block.offset = negatedHalf(at + 82);
  block.scaleFactors = fieldsAt(at, 0, 4);
  block.offsetFactors = fieldsAt(at, 4, 4);
  for (let group: u32 = 0; group < 16; group++) block.setCodes(group * 16, twoBitsOf(at + 16, group));
}
