// From the row-major planes of a BlockQuantized to the panels of matrix.ts.
import { ceilDiv, clamp, lowBytes, storeBytes } from '../lanes';
import { LINE, PANEL } from '../matrix';

// @inline
function loadRow(at: usize, present: bool): v128 {
  return present ? v128.load(at) : i32x4.splat(0);
}

/**
 * [rows][items] of 32-bit values, `rowBytes` apart, becomes [panel][item][16 rows]. The rows that fill up the
 * last panel are zero.
 */
export function interleave(source: usize, rowBytes: u32, rows: u32, items: u32, target: usize): void {
  for (let row: u32 = 0; row < ceilDiv(rows, PANEL) * PANEL; row += 4) {
    let from = source + row * rowBytes;
    let to = target + (row / PANEL) * items * LINE + (row % PANEL) * 4;
    for (let left: i32 = items; left > 0; left -= 4, from += 16, to += 4 * LINE) {
      const a = loadRow(from, row < rows);
      const b = loadRow(from + rowBytes, row + 1 < rows);
      const c = loadRow(from + 2 * rowBytes, row + 2 < rows);
      const d = loadRow(from + 3 * rowBytes, row + 3 < rows);
      const abLow = v128.shuffle<u32>(a, b, 0, 4, 1, 5);
      const cdLow = v128.shuffle<u32>(c, d, 0, 4, 1, 5);
      const abHigh = v128.shuffle<u32>(a, b, 2, 6, 3, 7);
      const cdHigh = v128.shuffle<u32>(c, d, 2, 6, 3, 7);
      v128.store(to, v128.shuffle<u64>(abLow, cdLow, 0, 2));
      if (left > 1) v128.store(to + LINE, v128.shuffle<u64>(abLow, cdLow, 1, 3));
      if (left > 2) v128.store(to + 2 * LINE, v128.shuffle<u64>(abHigh, cdHigh, 0, 2));
      if (left > 3) v128.store(to + 3 * LINE, v128.shuffle<u64>(abHigh, cdHigh, 1, 3));
    }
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
