// Turns a run of a panel's columns into floats, weight = (code - zeroPoint) · scale + offset with no step fused, and either
// stores them as [column][16 outputs] or multiplies them at once by one activation row, as denseRow would.
import { loadSplat, multiplyAdd, unrolled } from '../lanes';
import { bitsOf, EightBits, FourBits, LINE, Matrix, PANEL, TwoBits } from '../matrix';
import { addTo } from './dense-tiles';

// @inline
function weightsOf(codes: v128, zeroPoints: v128, scales: v128): v128 {
  return f32x4.mul(f32x4.sub(f32x4.convert_i32x4_s(codes), zeroPoints), scales);
}

// @inline
function fieldOf(words: v128, bits: u32, field: u32): v128 {
  const shifted = field == 0 ? words : i32x4.shr_u(words, field * bits);
  return (field + 1) * bits == 32 ? shifted : v128.and(shifted, i32x4.splat((1 << bits) - 1));
}

/** Eight outputs from `first` on. `column` is a multiple of 16. With `fused`, `at` is the row's first value here. */
// @inline
function walk(
  bits: u32,
  offset: bool,
  fused: bool,
  w: Matrix,
  first: u32,
  column: u32,
  end: u32,
  at: usize,
  totals: usize,
): void {
  const fields = 32 / bits;
  const blockSize = w.blockSize;
  let block = column / blockSize;
  let codes = w.codesOf(first) + (column / fields) * LINE;
  let s0 = f32x4.splat(0);
  let s1 = s0;
  do {
    const item = w.blockItemsOf(first) + block * LINE;
    const zeros = w.zerosOf(first) + block * w.zeroStep;
    const z0 = w.zeroPointsAt(zeros, item);
    const z1 = w.zeroPointsAt(zeros + 4, item + 16);
    const scales0 = v128.load(w.scales + item);
    const scales1 = v128.load(w.scales + item + 16);
    const offsets0 = offset ? v128.load(w.offsets + item) : s0;
    const offsets1 = offset ? v128.load(w.offsets + item + 16) : s0;
    const stop = min(end, ++block * blockSize);
    let left: i32 = stop - column;
    do {
      const words0 = v128.load(codes);
      const words1 = v128.load(codes + 16);
      for (let field: u32 = 0; field < unrolled(16); field++) {
        if (field == fields) break;
        let w0 = weightsOf(fieldOf(words0, bits, field), z0, scales0);
        let w1 = weightsOf(fieldOf(words1, bits, field), z1, scales1);
        if (offset) {
          w0 = f32x4.add(w0, offsets0);
          w1 = f32x4.add(w1, offsets1);
        }
        if (fused) {
          const value = loadSplat(at + field * 4);
          s0 = multiplyAdd(value, w0, s0);
          s1 = multiplyAdd(value, w1, s1);
        } else {
          v128.store(at + field * LINE, w0);
          v128.store(at + (field * LINE + 16), w1);
        }
        if (left == field + 1) break;
      }
      codes += LINE;
      at += fields * (fused ? 4 : LINE);
      left -= fields;
    } while (left > 0);
    column = stop;
  } while (column < end);
  if (fused) {
    addTo(totals, s0);
    addTo(totals + 16, s1);
  }
}

function expandEight<Bits>(w: Matrix, first: u32, column: u32, end: u32, weights: usize): void {
  if (w.offsets) walk(bitsOf<Bits>(), true, false, w, first, column, end, weights, 0);
  else walk(bitsOf<Bits>(), false, false, w, first, column, end, weights, 0);
}

function multiplyEight<Bits>(w: Matrix, first: u32, column: u32, end: u32, x: usize, totals: usize): void {
  if (w.offsets) walk(bitsOf<Bits>(), true, true, w, first, column, end, x, totals);
  else walk(bitsOf<Bits>(), false, true, w, first, column, end, x, totals);
}

function expandGrouped(w: Matrix, first: u32, column: u32, end: u32, weights: usize): void {
  const bits = w.bits;
  const ones = i32x4.splat((1 << bits) - 1);
  for (; column < end; column++, weights += LINE) {
    const block = load<u32>(w.groupIndex + column * 4);
    const item = w.blockItemsOf(first) + block * LINE;
    const zeros = w.zerosOf(first) + block * w.zeroStep;
    const words = w.codesOf(first) + ((column * bits) >> 5) * LINE;
    for (let part: u32 = 0; part < LINE; part += 16) {
      const codes = v128.and(i32x4.shr_u(v128.load(words + part), column * bits), ones);
      const values = weightsOf(codes, w.zeroPointsAt(zeros + part / 4, item + part), v128.load(w.scales + item + part));
      v128.store(weights + part, w.offsets ? f32x4.add(values, v128.load(w.offsets + item + part)) : values);
    }
  }
}

export function expand(w: Matrix, first: u32, column: u32, end: u32, weights: usize): void {
  if (w.groupIndex) return expandGrouped(w, first, column, end, weights);
  for (let half: u32 = 0; half < PANEL; half += 8) {
    if (w.bits == 4) expandEight<FourBits>(w, first + half, column, end, weights + half * 4);
    else if (w.bits == 8) expandEight<EightBits>(w, first + half, column, end, weights + half * 4);
    else expandEight<TwoBits>(w, first + half, column, end, weights + half * 4);
  }
}

export function expandAndMultiply(w: Matrix, first: u32, column: u32, end: u32, x: usize, totals: usize): void {
  for (let half: u32 = 0; half < PANEL; half += 8) {
    if (w.bits == 4) multiplyEight<FourBits>(w, first + half, column, end, x, totals + half * 4);
    else if (w.bits == 8) multiplyEight<EightBits>(w, first + half, column, end, x, totals + half * 4);
    else multiplyEight<TwoBits>(w, first + half, column, end, x, totals + half * 4);
  }
}
