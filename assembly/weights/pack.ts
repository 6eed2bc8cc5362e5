// From row-major arrays, as a BlockQuantized or a dense matrix has them, to the panels of matrix.ts.
import { ceilDiv, clamp, lowBytes, storeBytes, transposed, unrolled } from '../lanes';
import { LINE, PANEL } from '../matrix';
import { fromColumnOrder } from './codes';
import { halfPlaceOf, HALVES_BYTES } from './scales';

// @inline
function loadRow(bits: u32, at: usize, present: bool): v128 {
  return present ? fromColumnOrder(bits, v128.load(at)) : i32x4.splat(0);
}

// @inline
function interleaveWidth(bits: u32, source: usize, rowBytes: u32, rows: u32, lines: u32, target: usize): void {
  for (let row: u32 = 0; row < ceilDiv(rows, PANEL) * PANEL; row += 4) {
    let from = source + row * rowBytes;
    let to = target + (row / PANEL) * lines * LINE + (row % PANEL) * 4;
    for (let left: i32 = lines; left > 0; left -= 4, from += 16, to += 4 * LINE) {
      const a = loadRow(bits, from, row < rows);
      const b = loadRow(bits, from + rowBytes, row + 1 < rows);
      const c = loadRow(bits, from + 2 * rowBytes, row + 2 < rows);
      const d = loadRow(bits, from + 3 * rowBytes, row + 3 < rows);
      for (let line: i32 = 0; line < unrolled(4); line++) {
        v128.store(to + line * LINE, transposed(a, b, c, d, line));
        if (left == line + 1) break;
      }
    }
  }
}

/**
 * Rows of values of `bits` bits, `rowBytes` apart, become panels of `lines` lines. The rows that fill up the last panel are zero.
 */
export function interleave(bits: u32, source: usize, rowBytes: u32, rows: u32, lines: u32, target: usize): void {
  if (bits == 2) interleaveWidth(2, source, rowBytes, rows, lines, target);
  else if (bits == 4) interleaveWidth(4, source, rowBytes, rows, lines, target);
  else interleaveWidth(32, source, rowBytes, rows, lines, target);
}

/** Half floats of [rows][blocks] become a plane in the f16 coding. */
export function spreadHalves(source: usize, rows: u32, blocks: u32, plane: usize): void {
  for (let row: u32 = 0; row < rows; row++) {
    let to = plane + (row / PANEL) * blocks * HALVES_BYTES + halfPlaceOf(row);
    for (const end = source + blocks * 2; source < end; source += 2, to += HALVES_BYTES)
      store<u16>(to, load<u16>(source));
  }
}

/** Packed zero points, each row padded to a byte, become [panel][block][16 rows] bytes. */
export function spreadZeroPoints(source: usize, rows: u32, blocks: u32, bits: u32, zeros: usize): void {
  const rowBytes = ceilDiv(blocks * bits, 8);
  for (let row: u32 = 0; row < ceilDiv(rows, PANEL) * PANEL; row++, source += rowBytes) {
    const to = zeros + (row / PANEL) * blocks * PANEL + (row % PANEL);
    for (let block: u32 = 0; block < blocks; block++) {
      const byte: u32 = row < rows ? load<u8>(source + ((block * bits) >> 3)) : 0;
      store<u8>(to + block * PANEL, (byte >> ((block * bits) & 7)) & ((1 << bits) - 1));
    }
  }
}

/** Splits `lines` lines of float zero points into codes and, in place, what is left. Their sum gives the float again. */
export function splitZeroPoints(fractions: usize, lines: u32, bits: u32, zeros: usize): void {
  const most = f32x4.splat(<f32>((1 << bits) - 1));
  for (const end = fractions + lines * LINE; fractions < end; fractions += 16, zeros += 4) {
    const zeroPoints = v128.load(fractions);
    const whole = f32x4.nearest(clamp(zeroPoints, f32x4.splat(0), most));
    const integers = i32x4.trunc_sat_f32x4_s(whole);
    v128.store(fractions, f32x4.sub(zeroPoints, whole));
    storeBytes(zeros, lowBytes(integers, integers, integers, integers), 4);
  }
}
