// The inner loops of the float matmul, on weights of [column][16 outputs] floats. Each output sums its products in column
// order from 0, and that sum is then added to its total.
import { loadSplat, multiplyAdd, unrolled } from '../lanes';
import { LINE } from '../matrix';

// @inline
export function addTo(total: usize, sum: v128): void {
  v128.store(total, f32x4.add(v128.load(total), sum));
}

/** 2 rows × 16 outputs. */
export function denseTile(weights: usize, upper: usize, lower: usize, columns: u32, totals: usize): void {
  let s00 = f32x4.splat(0);
  let s01 = s00;
  let s02 = s00;
  let s03 = s00;
  let s10 = s00;
  let s11 = s00;
  let s12 = s00;
  let s13 = s00;
  let left: i32 = columns;
  do {
    for (let k = 0; k < unrolled(8); k++) {
      const x0 = loadSplat(upper + k * 4);
      const x1 = loadSplat(lower + k * 4);
      const w0 = v128.load(weights + k * LINE);
      s00 = multiplyAdd(x0, w0, s00);
      s10 = multiplyAdd(x1, w0, s10);
      const w1 = v128.load(weights + (k * LINE + 16));
      s01 = multiplyAdd(x0, w1, s01);
      s11 = multiplyAdd(x1, w1, s11);
      const w2 = v128.load(weights + (k * LINE + 32));
      s02 = multiplyAdd(x0, w2, s02);
      s12 = multiplyAdd(x1, w2, s12);
      const w3 = v128.load(weights + (k * LINE + 48));
      s03 = multiplyAdd(x0, w3, s03);
      s13 = multiplyAdd(x1, w3, s13);
      if (left == k + 1) break;
    }
    weights += 8 * LINE;
    upper += 32;
    lower += 32;
    left -= 8;
  } while (left > 0);
  addTo(totals, s00);
  addTo(totals + 16, s01);
  addTo(totals + 32, s02);
  addTo(totals + 48, s03);
  addTo(totals + LINE, s10);
  addTo(totals + LINE + 16, s11);
  addTo(totals + LINE + 32, s12);
  addTo(totals + LINE + 48, s13);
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
