// Rows of a packed matrix as floats: weight = (code - zero point) · scale + offset, with no step fused.
import { loadSplat, lookUp, onesOf, storeUpTo, unrolled } from '../lanes';
import { Coding, LINE, Matrix, PANEL, SMALLEST_BLOCK } from '../matrix';
import { Eight, Five, Four, numberOf, Six, Three, Two } from '../numbers';
import { bitOfColumn, codesOfQuad } from './codes';
import { widenBfloats, widenCarefully } from './halves';
import { openRun, Run, runBytes } from './run';

/** `row` counts from the start of the panel, here and below. */
// @inline
function zeroPointOf(w: Matrix, run: Run, row: u32, block: u32): f32 {
  const whole = <f32>(run.zeros ? <u32>load<u8>(run.zeros + block * PANEL + row) : w.zeroPoint);
  return run.fractions ? whole + load<f32>(run.fractions + block * LINE + row * 4) : whole;
}

/** Decodes vectors that begin at the row, and keeps their first lane. */
// @inline
function walkRow<Bits>(hasTable: bool, w: Matrix, run: Run, row: u32, out: usize): void {
  const bits = numberOf<Bits>();
  const blockSize = w.blockSize;
  let zeroPoint = f32x4.splat(0);
  let scale = zeroPoint;
  let offset = zeroPoint;
  const table = hasTable ? v128.load(w.table) : zeroPoint;
  let block: u32 = 0;
  let leftInBlock: u32 = 0;
  let codes = run.codes + row * 4;
  for (let left: i32 = w.cols; ; left -= 32, codes += bits * LINE, out += 32 * 4) {
    for (let quad: u32 = 0; quad < unrolled(8); quad++) {
      if (left <= <i32>quad * 4) return;
      if (quad % 4 == 0) {
        if (leftInBlock == 0) {
          zeroPoint = f32x4.splat(zeroPointOf(w, run, row, block));
          scale = loadSplat(run.scales + block * LINE + row * 4);
          // Adding -0 changes no float, and costs less than a branch.
          offset = run.offsets ? loadSplat(run.offsets + block * LINE + row * 4) : f32x4.splat(-0.0);
          leftInBlock = blockSize;
          block++;
        }
        leftInBlock -= SMALLEST_BLOCK;
      }
      const stored = codesOfQuad(bits, codes, 0, quad);
      const four = i32x4.extend_low_i16x8_u(i16x8.extend_low_i8x16_u(hasTable ? lookUp(table, stored) : stored));
      const values = f32x4.mul(f32x4.sub(f32x4.convert_i32x4_s(four), zeroPoint), scale);
      // Only codes of ONNX's widths may end inside a quad.
      if (hasTable || 32 % bits != 0) v128.store(out, f32x4.add(values, offset), quad * 16);
      else storeUpTo(out + quad * 16, f32x4.add(values, offset), left - quad * 4);
    }
  }
}

function blockRow<Bits>(w: Matrix, run: Run, row: u32, out: usize): void {
  walkRow<Bits>(false, w, run, row, out);
}

function tableRow(w: Matrix, run: Run, row: u32, out: usize): void {
  walkRow<Four>(true, w, run, row, out);
}

/** Every column has its own block, so there is nothing to share between lanes. */
function groupedRow(w: Matrix, run: Run, row: u32, out: usize): void {
  const bits = w.bits;
  for (let column: u32 = 0; column < w.cols; column++) {
    const block = w.blockOf(column);
    const place = w.placeOf(column);
    const item = block * LINE + row * 4;
    const word = load<u32>(run.codes + ((place * bits) / 32) * LINE + row * 4);
    const code = (word >> bitOfColumn(bits, place)) & onesOf(bits);
    const value = (<f32>code - zeroPointOf(w, run, row, block)) * load<f32>(run.scales + item);
    store<f32>(out + column * 4, run.offsets ? value + load<f32>(run.offsets + item) : value);
  }
}

function floatRow(from: usize, cols: u32, out: usize): void {
  for (const end = out + cols * 4; out != end; out += 4, from += LINE) store<u32>(out, load<u32>(from));
}

/** A last quad of one or two columns has only one line. */
function halfRow(from: usize, left: i32, coding: Coding, out: usize): void {
  for (; left > 0; left -= 4, from += 2 * LINE, out += 16) {
    const four = v128.load32_lane(left > 2 ? from + LINE : from, v128.load32_zero(from), 1);
    const lanes = i32x4.extend_low_i16x8_u(four);
    storeUpTo(out, coding == Coding.bf16 ? widenBfloats(lanes, false) : widenCarefully(lanes, false), left);
  }
}

export function dequantizeScratchBytes(w: Matrix): u32 {
  return runBytes(w.blocks);
}

/** Writes `count` rows, from `first` on: of those that `indices` names, or with 0 of the matrix. */
// @shared
@unmanaged
export class RowReading {
  w: Matrix;
  indices: usize;
  first: u32;
  count: u32;
  out: usize;
}

/** A unit of work is one index, or without `indices` a panel. */
export function dequantizeRows(begin: u32, end: u32, run: Run, job: RowReading): void {
  const w = job.w;
  const bits = w.bits;
  const indices = job.indices;
  const unit: u32 = indices ? 1 : PANEL;
  let out = job.out + begin * unit * w.cols * 4;
  for (let i = job.first + begin * unit; i < job.first + min(end * unit, job.count); i++, out += w.cols * 4) {
    const index = indices ? load<u32>(indices + i * 4) : i;
    const row = index % PANEL;
    if (indices || row == 0) openRun(run, w, index / PANEL, 0, w.blocks);
    if (bits == 32) floatRow(run.codes + row * 4, w.cols, out);
    else if (bits == 16) halfRow(run.codes + row * 4, w.cols, w.coding, out);
    else if (w.groupIndex) groupedRow(w, run, row, out);
    else if (w.table) tableRow(w, run, row, out);
    else if (bits == 2) blockRow<Two>(w, run, row, out);
    else if (bits == 3) blockRow<Three>(w, run, row, out);
    else if (bits == 4) blockRow<Four>(w, run, row, out);
    else if (bits == 5) blockRow<Five>(w, run, row, out);
    else if (bits == 6) blockRow<Six>(w, run, row, out);
    else blockRow<Eight>(w, run, row, out);
  }
}
