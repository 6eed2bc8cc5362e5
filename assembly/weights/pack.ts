// From row-major arrays, as a BlockQuantized or a dense matrix has them, to the panels of matrix.ts.
import { clamp, lowBytes, storeBytes, transposed, unrolled } from '../lanes';
import { LINE, PANEL } from '../matrix';
import { fromColumnOrder } from './codes';
import { halfPlaceOf, HALVES_BYTES } from './scales';

/** The job of each kernel here. A unit of work is a panel, and the rows that fill up the last one are zero. */
// @shared
@unmanaged
export class Packing {
  /** Of a value. */
  bits: u32;
  source: usize;
  rows: u32;
  /** From one row of the source to the next. */
  rowBytes: u32;
  /** The lines or the blocks of a panel. */
  count: u32;
  target: usize;
}

// @inline
function loadRow(bits: u32, at: usize, present: bool): v128 {
  return present ? fromColumnOrder(bits, v128.load(at)) : i32x4.splat(0);
}

// @inline
function interleaveWidth(bits: u32, begin: u32, end: u32, job: Packing): void {
  const source = job.source;
  const rowBytes = job.rowBytes;
  const rows = job.rows;
  const lines = job.count;
  const target = job.target;
  for (let row = begin * PANEL; row < end * PANEL; row += 4) {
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

/** Rows of values become panels of lines. */
export function interleave(begin: u32, end: u32, _scratch: usize, job: Packing): void {
  if (job.bits == 2) interleaveWidth(2, begin, end, job);
  else if (job.bits == 4) interleaveWidth(4, begin, end, job);
  else interleaveWidth(32, begin, end, job);
}

/** Half floats of [rows][blocks] become a plane in the f16 coding. */
export function spreadHalves(begin: u32, end: u32, _scratch: usize, job: Packing): void {
  const blocks = job.count;
  for (let row = begin * PANEL; row < end * PANEL; row++) {
    const isPresent = row < job.rows;
    let from = job.source + row * job.rowBytes;
    let to = job.target + (row / PANEL) * blocks * HALVES_BYTES + halfPlaceOf(row);
    for (const last = from + blocks * 2; from < last; from += 2, to += HALVES_BYTES)
      store<u16>(to, isPresent ? load<u16>(from) : 0);
  }
}

/** Packed zero points become [panel][block][16 rows] bytes. */
export function spreadZeroPoints(begin: u32, end: u32, _scratch: usize, job: Packing): void {
  const bits = job.bits;
  const blocks = job.count;
  for (let row = begin * PANEL; row < end * PANEL; row++) {
    const isPresent = row < job.rows;
    const from = job.source + row * job.rowBytes;
    const to = job.target + (row / PANEL) * blocks * PANEL + (row % PANEL);
    for (let block: u32 = 0; block < blocks; block++) {
      const byte: u32 = isPresent ? load<u8>(from + ((block * bits) >> 3)) : 0;
      store<u8>(to + block * PANEL, (byte >> ((block * bits) & 7)) & ((1 << bits) - 1));
    }
  }
}

/** Splits panels of float zero points into codes and, in place, what is left. Their sum gives the float again. */
export function splitZeroPoints(begin: u32, end: u32, _scratch: usize, job: Packing): void {
  const most = f32x4.splat(<f32>((1 << job.bits) - 1));
  let fractions = job.source + begin * job.count * LINE;
  let zeros = job.target + begin * job.count * PANEL;
  for (const last = job.source + end * job.count * LINE; fractions < last; fractions += 16, zeros += 4) {
    const zeroPoints = v128.load(fractions);
    const whole = f32x4.nearest(clamp(zeroPoints, f32x4.splat(0), most));
    const integers = i32x4.trunc_sat_f32x4_s(whole);
    v128.store(fractions, f32x4.sub(zeroPoints, whole));
    storeBytes(zeros, lowBytes(integers, integers, integers, integers), 4);
  }
}
