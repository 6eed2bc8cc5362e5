// The sum and the product of two arrays, element by element: out[r][i] = a[r][i] + b[i], or a[r][i] · b[i].
// Two arrays of one length are a single row. `out` may be `a`.
import { loadSplat, storeUpTo, unrolled } from './lanes';

// @inline
function combine(isProduct: bool, a: v128, b: v128): v128 {
  return isProduct ? f32x4.mul(a, b) : f32x4.add(a, b);
}

// @inline
function combineRows(isProduct: bool, rows: u32, cols: i32, a: usize, b: usize, out: usize): void {
  if (cols == 1) {
    // Rows of one element would leave three lanes idle, so that element goes into every lane.
    const scalar = loadSplat(b);
    for (let left: i32 = rows; left > 0; left -= 4, a += 16, out += 16) {
      storeUpTo(out, combine(isProduct, v128.load(a), scalar), left);
    }
    return;
  }
  for (; rows > 0; rows--, a += cols * 4, out += cols * 4) {
    let left = cols;
    let at: usize = 0;
    for (; left >= 16; left -= 16, at += 64) {
      for (let i = 0; i < unrolled(4); i++) {
        v128.store(out + at + i * 16, combine(isProduct, v128.load(a + at + i * 16), v128.load(b + at + i * 16)));
      }
    }
    for (; left > 0; left -= 4, at += 16) {
      storeUpTo(out + at, combine(isProduct, v128.load(a + at), v128.load(b + at)), left);
    }
  }
}

export function add(rows: u32, cols: i32, a: usize, b: usize, out: usize): void {
  combineRows(false, rows, cols, a, b, out);
}

export function mul(rows: u32, cols: i32, a: usize, b: usize, out: usize): void {
  combineRows(true, rows, cols, a, b, out);
}
