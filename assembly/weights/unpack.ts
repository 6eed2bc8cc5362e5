// Unpacks the codes of some columns of a panel into whole bytes or whole 16-bit lanes, so that what reads them next need not
// know their width.
import { lookUp, unrolled } from '../lanes';
import { LINE, Matrix, PANEL, SMALLEST_BLOCK } from '../matrix';
import { Eight, Five, Four, numberOf, Six, Three, Two } from '../numbers';
import { codesOfQuad } from './codes';

export const enum Unpacked {
  /** A line for each quad. */
  bytes,
  /** The same with the zero point subtracted, which must leave a signed byte. */
  differences,
  /** Two lines of 16-bit differences for each quad: its columns 0 and 2, and then its columns 1 and 3. */
  pairs,
}

/** Four zero points of one byte, each in all the places that its row has in a vector. */
// @inline
function spreadZeros(into: Unpacked, zeros: usize): v128 {
  const four = v128.load32_zero(zeros);
  const halves =
    into == Unpacked.pairs
      ? i16x8.extend_low_i8x16_u(four)
      : i8x16.shuffle(four, four, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7);
  return v128.shuffle<u16>(halves, halves, 0, 0, 1, 1, 2, 2, 3, 3);
}

// @inline
function unpackColumns<Bits>(
  into: Unpacked,
  hasTable: bool,
  w: Matrix,
  panel: u32,
  column: u32,
  end: u32,
  byte: u32,
  to: usize,
): void {
  const bits = numberOf<Bits>();
  const asPairs = into == Unpacked.pairs;
  const shared = asPairs ? i16x8.splat(<i16>byte) : i8x16.splat(<i8>byte);
  const blockSize = w.blockSize;
  const table = hasTable ? v128.load(w.table) : shared;
  let from = w.codesAt(panel, column);
  let zeros = into == Unpacked.bytes ? 0 : w.zerosAt(panel, column / blockSize);
  let blockEnd = column - (column % blockSize) + blockSize;
  do {
    for (let half: u32 = 0; half < unrolled(2); half++) {
      for (let part: u32 = 0; part < LINE; part += 16) {
        const zeroPoints = zeros ? spreadZeros(into, zeros + part / 4) : shared;
        const source = from + part;
        const target = to + part;
        for (let quad: u32 = 0; quad < unrolled(4); quad++) {
          let codes = codesOfQuad(bits, source, 0, half * 4 + quad);
          if (hasTable) codes = lookUp(table, codes);
          if (asPairs) {
            v128.store(target, i16x8.sub(v128.and(codes, i16x8.splat(0xff)), zeroPoints), 2 * quad * LINE);
            v128.store(target, i16x8.sub(i16x8.shr_u(codes, 8), zeroPoints), (2 * quad + 1) * LINE);
          } else if (into == Unpacked.differences) {
            v128.store(target, i8x16.sub(codes, zeroPoints), quad * LINE);
          } else {
            v128.store(target, bits == 8 || hasTable ? v128.xor(codes, shared) : codes, quad * LINE);
          }
        }
      }
      to += (asPairs ? 8 : 4) * LINE;
      column += SMALLEST_BLOCK;
      if (column >= end) break;
      if (zeros && column == blockEnd) {
        zeros += PANEL;
        blockEnd += blockSize;
      }
    }
    from += bits * LINE;
  } while (column < end);
}

// @inline
function unpackInto<Bits>(
  into: Unpacked,
  hasTable: bool,
  w: Matrix,
  panel: u32,
  column: u32,
  end: u32,
  byte: u32,
  to: usize,
): void {
  if (into == Unpacked.bytes) unpackColumns<Bits>(Unpacked.bytes, hasTable, w, panel, column, end, byte, to);
  else if (into == Unpacked.pairs) unpackColumns<Bits>(Unpacked.pairs, hasTable, w, panel, column, end, byte, to);
  else unpackColumns<Bits>(Unpacked.differences, hasTable, w, panel, column, end, byte, to);
}

/**
 * Where zero points are subtracted, `byte` is that of every block unless the matrix has a plane of them. For plain bytes it is 0,
 * or 0x80 to make codes of 8 bits signed.
 */
export function unpack(into: Unpacked, w: Matrix, panel: u32, column: u32, end: u32, byte: u32, to: usize): void {
  const bits = w.bits;
  if (w.table) unpackInto<Four>(into, true, w, panel, column, end, byte, to);
  else if (bits == 2) unpackInto<Two>(into, false, w, panel, column, end, byte, to);
  else if (bits == 3) unpackInto<Three>(into, false, w, panel, column, end, byte, to);
  else if (bits == 4) unpackInto<Four>(into, false, w, panel, column, end, byte, to);
  else if (bits == 5) unpackInto<Five>(into, false, w, panel, column, end, byte, to);
  else if (bits == 6) unpackInto<Six>(into, false, w, panel, column, end, byte, to);
  else unpackInto<Eight>(into, false, w, panel, column, end, byte, to);
}
