// Rows of a packed matrix as floats: weight = (code - zeroPoint) · scale + offset, with no step fused.
import { loadSplat, storeUpTo, unrolled } from '../lanes';
import { bitsOf, DENSE, EightBits, FourBits, LINE, Matrix, TwoBits, UNIT } from '../matrix';

/** The codes of columns 4 · quarter to 4 · quarter + 3 of the unit at `unit`, as floats. */
// @inline
function codesAt(bits: u32, unit: usize, quarter: u32): v128 {
  const bit = quarter * 4 * bits;
  const word = loadSplat(unit + (bit / 32) * LINE);
  // Lanes cannot shift by different counts, but they can multiply by different powers of two.
  let lifts = i32x4(1 << 6, 1 << 4, 1 << 2, 1);
  if (bits == 4) lifts = i32x4(1 << 12, 1 << 8, 1 << 4, 1);
  if (bits == 8) lifts = i32x4(1 << 24, 1 << 16, 1 << 8, 1);
  const lifted = i32x4.mul(i32x4.shl(word, 32 - 4 * bits - (bit % 32)), lifts);
  return f32x4.convert_i32x4_s(i32x4.shr_u(lifted, 32 - bits));
}

// @inline
function zeroPointOf(w: Matrix, row: u32, block: u32): f32 {
  const whole = <f32>load<u8>(w.zerosOf(row) + block * w.zeroStep);
  return w.fractions ? whole + load<f32>(w.fractions + w.blockItemsOf(row) + block * LINE) : whole;
}

function blockRow<Bits>(w: Matrix, row: u32, out: usize): void {
  const bits = bitsOf<Bits>();
  const blockSize: i32 = w.blockSize;
  let codes = w.codesOf(row);
  let item = w.blockItemsOf(row);
  for (let left: i32 = w.cols, block: u32 = 0; left > 0; left -= blockSize, block++, item += LINE) {
    const zeroPoint = f32x4.splat(zeroPointOf(w, row, block));
    const scale = loadSplat(w.scales + item);
    // Adding -0 changes no float, and costs less than a branch.
    const offset = w.offsets ? loadSplat(w.offsets + item) : i32x4.splat(0x80000000);
    for (let count = min(left, blockSize); count > 0; count -= UNIT, codes += (bits / 2) * LINE, out += UNIT * 4) {
      for (let quarter: i32 = 0; quarter < unrolled(4); quarter++) {
        if (count <= quarter * 4) break;
        const values = f32x4.mul(f32x4.sub(codesAt(bits, codes, quarter), zeroPoint), scale);
        storeUpTo(out + quarter * 16, f32x4.add(values, offset), count - quarter * 4);
      }
    }
  }
}

/** Every column has its own block, so there is nothing to share between lanes. */
function groupedRow(w: Matrix, row: u32, out: usize): void {
  const bits = w.bits;
  for (let column: u32 = 0; column < w.cols; column++) {
    const block = load<u32>(w.groupIndex + column * 4);
    const item = w.blockItemsOf(row) + block * LINE;
    const code = (load<u32>(w.codesOf(row) + ((column * bits) >> 5) * LINE) >> (column * bits)) & ((1 << bits) - 1);
    const value = (<f32>code - zeroPointOf(w, row, block)) * load<f32>(w.scales + item);
    store<f32>(out + column * 4, w.offsets ? value + load<f32>(w.offsets + item) : value);
  }
}

function denseRow(w: Matrix, row: u32, out: usize): void {
  let from = w.codesOf(row);
  for (const end = out + w.cols * 4; out != end; out += 4, from += LINE) store<u32>(out, load<u32>(from));
}

/** Writes rows `indices[begin..end)` one after another, or with no `indices` rows begin..end. */
export function dequantizeRows(begin: u32, end: u32, w: Matrix, indices: usize, out: usize): void {
  for (let i = begin; i < end; i++, out += w.cols * 4) {
    const row = indices ? load<u32>(indices + i * 4) : i;
    if (w.bits == DENSE) denseRow(w, row, out);
    else if (w.groupIndex) groupedRow(w, row, out);
    else if (w.bits == 4) blockRow<FourBits>(w, row, out);
    else if (w.bits == 8) blockRow<EightBits>(w, row, out);
    else blockRow<TwoBits>(w, row, out);
  }
}
