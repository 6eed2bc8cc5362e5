// Unpacks the codes of some columns of a panel into whole bytes or whole 16-bit lanes, so that what reads them next need not
// know their width.
import { lookUp, storePair, unrolled, vectors } from '../lanes';
import { LINE, Matrix, PANEL, SMALLEST_BLOCK } from '../matrix';
import { Eight, Five, Four, numberOf, Six, Three, Two } from '../numbers';
import { decodeQuad, linesOfQuads, loadLines } from './codes';

export const enum Unpacked {
  /** A line for each quad. */
  bytes,
  /** The same with the zero point subtracted, which must leave a signed byte. */
  differences,
  /** Two lines of 16-bit differences for each quad: its columns 0 and 2, and then its columns 1 and 3. */
  pairs,
}

/** Each of the first eight bytes twice. */
// @inline
export function twiceEach(v: v128): v128 {
  return i8x16.shuffle(v, v, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7);
}

/** The first or the second four of eight doubled zero points, each in all the places that its row has in a vector. */
// @inline
function spreadZeros(into: Unpacked, doubled: v128, isSecond: bool): v128 {
  const halves = isSecond ? i16x8.extend_high_i8x16_u(doubled) : i16x8.extend_low_i8x16_u(doubled);
  return into == Unpacked.pairs ? halves : v128.or(i16x8.shl(halves, 8), halves);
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
  const zeroPoints = vectors(2);
  const lines = vectors(8);
  const codes = vectors(8);
  const first = vectors(2);
  const second = vectors(2);
  let from = w.codesAt(panel, column);
  let zeros = into == Unpacked.bytes ? 0 : w.zerosAt(panel, column / blockSize);
  let blockEnd = column - (column % blockSize) + blockSize;
  do {
    for (let half: u32 = 0; half < unrolled(2); half++) {
      // Two vectors at a time, which V8 can join.
      for (let part: u32 = 0; part < LINE; part += 32) {
        for (let i: u32 = 0; i < unrolled(2); i++) zeroPoints[i] = shared;
        if (zeros) {
          const doubled = twiceEach(v128.load64_zero(zeros + part / 4));
          for (let i: u32 = 0; i < unrolled(2); i++) zeroPoints[i] = spreadZeros(into, doubled, i == 1);
        }
        const source = from + part;
        const target = to + part;
        for (let i: u32 = 0; i < unrolled(2); i++) {
          loadLines(lines, linesOfQuads(bits, half * 4, 4), source, i);
          for (let quad: u32 = 0; quad < unrolled(4); quad++)
            codes[quad * 2 + i] = decodeQuad(bits, lines, half * 4 + quad);
        }
        for (let quad: u32 = 0; quad < unrolled(4); quad++) {
          for (let i: u32 = 0; i < unrolled(2); i++) {
            const bytes = hasTable ? lookUp(table, codes[quad * 2 + i]) : codes[quad * 2 + i];
            if (asPairs) {
              first[i] = i16x8.sub(v128.and(bytes, i16x8.splat(0xff)), zeroPoints[i]);
              second[i] = i16x8.sub(i16x8.shr_u(bytes, 8), zeroPoints[i]);
            } else if (into == Unpacked.differences) {
              first[i] = i8x16.sub(bytes, zeroPoints[i]);
            } else {
              first[i] = bits == 8 || hasTable ? v128.xor(bytes, shared) : bytes;
            }
          }
          storePair(target, (asPairs ? 2 : 1) * quad * LINE, first[0], first[1]);
          if (asPairs) storePair(target, (2 * quad + 1) * LINE, second[0], second[1]);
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
