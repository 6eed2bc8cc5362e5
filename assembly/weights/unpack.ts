// Unpacks the codes of some columns of a panel into whole bytes or whole 16-bit lanes, so that what reads them next need not know
// their width.
//
//   bytes  a line for each quad
//   pairs  two lines for each quad, one of its columns 0 and 2 and one of its columns 1 and 3, with the zero point subtracted
import { unrolled } from '../lanes';
import { LINE, Matrix, PANEL, SMALLEST_BLOCK } from '../matrix';
import { Eight, Five, Four, numberOf, Six, Three, Two } from '../numbers';
import { codesOfQuad } from './codes';

/** Every index is below 16, where all engines agree. */
// @inline
export function lookUp(table: v128, indices: v128): v128 {
  if (ASC_FEATURE_RELAXED_SIMD) return i8x16.relaxed_swizzle(table, indices);
  return i8x16.swizzle(table, indices);
}

/** Four zero points of one byte, each in both halves of its row's lane. */
// @inline
export function zeroPairsAt(zeros: usize): v128 {
  const four = v128.load8x8_u(zeros);
  return v128.shuffle<u16>(four, four, 0, 0, 1, 1, 2, 2, 3, 3);
}

/** `shared` is the zero point of all blocks for pairs, and for bytes what each code is xored with. */
// @inline
function unpackColumns<Bits>(
  asPairs: bool,
  hasTable: bool,
  w: Matrix,
  panel: u32,
  column: u32,
  end: u32,
  shared: v128,
  to: usize,
): void {
  const bits = numberOf<Bits>();
  const blockSize = w.blockSize;
  const table = hasTable ? v128.load(w.table) : shared;
  let from = w.codesAt(panel, column);
  let zeros = asPairs ? w.zerosAt(panel, column / blockSize) : 0;
  let blockEnd = column - (column % blockSize) + blockSize;
  do {
    for (let half: u32 = 0; half < unrolled(2); half++) {
      for (let part: u32 = 0; part < LINE; part += 16) {
        const zeroPoints = zeros ? zeroPairsAt(zeros + part / 4) : shared;
        const source = from + part;
        const target = to + part;
        for (let quad: u32 = 0; quad < unrolled(4); quad++) {
          let codes = codesOfQuad(bits, source, 0, half * 4 + quad);
          if (hasTable) codes = lookUp(table, codes);
          if (asPairs) {
            v128.store(target, i16x8.sub(v128.and(codes, i16x8.splat(0xff)), zeroPoints), 2 * quad * LINE);
            v128.store(target, i16x8.sub(i16x8.shr_u(codes, 8), zeroPoints), (2 * quad + 1) * LINE);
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

function unpackWidth<Bits>(asPairs: bool, w: Matrix, panel: u32, column: u32, end: u32, shared: v128, to: usize): void {
  if (asPairs) unpackColumns<Bits>(true, false, w, panel, column, end, shared, to);
  else unpackColumns<Bits>(false, false, w, panel, column, end, shared, to);
}

function unpackIndices(asPairs: bool, w: Matrix, panel: u32, column: u32, end: u32, shared: v128, to: usize): void {
  if (asPairs) unpackColumns<Four>(true, true, w, panel, column, end, shared, to);
  else unpackColumns<Four>(false, true, w, panel, column, end, shared, to);
}

function unpack(asPairs: bool, w: Matrix, panel: u32, column: u32, end: u32, shared: v128, to: usize): void {
  const bits = w.bits;
  if (w.table) unpackIndices(asPairs, w, panel, column, end, shared, to);
  else if (bits == 2) unpackWidth<Two>(asPairs, w, panel, column, end, shared, to);
  else if (bits == 3) unpackWidth<Three>(asPairs, w, panel, column, end, shared, to);
  else if (bits == 4) unpackWidth<Four>(asPairs, w, panel, column, end, shared, to);
  else if (bits == 5) unpackWidth<Five>(asPairs, w, panel, column, end, shared, to);
  else if (bits == 6) unpackWidth<Six>(asPairs, w, panel, column, end, shared, to);
  else unpackWidth<Eight>(asPairs, w, panel, column, end, shared, to);
}

/** `flip` is 0, or 0x80 to make codes of 8 bits signed. */
// @inline
export function unpackBytes(w: Matrix, panel: u32, column: u32, end: u32, flip: u32, to: usize): void {
  unpack(false, w, panel, column, end, i8x16.splat(<i8>flip), to);
}

/** `zeroPoint` serves where the matrix has no plane of zeros. */
// @inline
export function unpackPairs(w: Matrix, panel: u32, column: u32, end: u32, zeroPoint: u32, to: usize): void {
  unpack(true, w, panel, column, end, i16x8.splat(<i16>zeroPoint), to);
}
