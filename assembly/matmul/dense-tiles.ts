// The inner loops of the float matmul, on weights of [column][16 outputs] floats. Each output sums its products in column
// order from 0, and that sum is then added to its total.
import { loadSplat, multiplyAdd, unrolled } from '../lanes';
import { LINE } from '../matrix';

// @inline
export function addTo(total: usize, sum: v128): void {
  v128.store(total, f32x4.add(v128.load(total), sum));
}

/** 4 rows × 8 outputs. `x` is [column][4 rows]. */
export function denseTile(weights: usize, x: usize, columns: u32, totals: usize): void {
  let s00 = f32x4.splat(0);
  let s01 = s00;
  let s10 = s00;
  let s11 = s00;
  let s20 = s00;
  let s21 = s00;
  let s30 = s00;
  let s31 = s00;
  let left: i32 = columns;
  do {
    for (let k = 0; k < unrolled(4); k++) {
      const w0 = v128.load(weights + k * LINE);
      const w1 = v128.load(weights + (k * LINE + 16));
      const x0 = loadSplat(x + k * 16);
      s00 = multiplyAdd(x0, w0, s00);
      s01 = multiplyAdd(x0, w1, s01);
      const x1 = loadSplat(x + (k * 16 + 4));
      s10 = multiplyAdd(x1, w0, s10);
      s11 = multiplyAdd(x1, w1, s11);
      const x2 = loadSplat(x + (k * 16 + 8));
      s20 = multiplyAdd(x2, w0, s20);
      s21 = multiplyAdd(x2, w1, s21);
      const x3 = loadSplat(x + (k * 16 + 12));
      s30 = multiplyAdd(x3, w0, s30);
      s31 = multiplyAdd(x3, w1, s31);
      if (left == k + 1) break;
    }
    weights += 4 * LINE;
    x += 4 * 16;
    left -= 4;
  } while (left > 0);
  addTo(totals, s00);
  addTo(totals + 16, s01);
  addTo(totals + LINE, s10);
  addTo(totals + LINE + 16, s11);
  addTo(totals + 2 * LINE, s20);
  addTo(totals + 2 * LINE + 16, s21);
  addTo(totals + 3 * LINE, s30);
  addTo(totals + 3 * LINE + 16, s31);
}

/** 1 row × 16 outputs. */
export function denseRow(weights: usize, x: usize, columns: u32, totals: usize): void {
  let s0 = f32x4.splat(0);
  let s1 = s0;
  let s2 = s0;
  let s3 = s0;
  for (const end = x + columns * 4; x != end; x += 4, weights += LINE) {
    const value = loadSplat(x);
    s0 = multiplyAdd(value, v128.load(weights), s0);
    s1 = multiplyAdd(value, v128.load(weights + 16), s1);
    s2 = multiplyAdd(value, v128.load(weights + 32), s2);
    s3 = multiplyAdd(value, v128.load(weights + 48), s3);
  }
  addTo(totals, s0);
  addTo(totals + 16, s1);
  addTo(totals + 32, s2);
  addTo(totals + 48, s3);
}
