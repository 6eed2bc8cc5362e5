// Root mean square normalization of each row: out = v / sqrt(mean(v²) + eps) · weight.
// v is x, or with a residual the sum residual + x, which is also written back to the residual.
//
// The squares are summed in f64, where the square of a finite f32 can neither overflow nor vanish.
import { loadOrZero, storeUpTo, TWO_TO_64, widenHigh, widenLow, wideSum } from './lanes';

export function rmsNorm(rows: u32, cols: u32, eps: f64, x: usize, weight: usize, residual: usize, out: usize): void {
  const rowBytes = cols * 4;
  for (let start: usize = 0; rows > 0; rows--, start += rowBytes) {
    let low = f64x2.splat(0);
    let high = low;
    for (let left: i32 = cols, at = start; left > 0; left -= 4, at += 16) {
      let v = loadOrZero(x + at, left);
      if (residual) {
        v = f32x4.add(v, loadOrZero(residual + at, left));
        storeUpTo(residual + at, v, left);
      }
      const first = widenLow(v);
      const second = widenHigh(v);
      low = f64x2.add(low, f64x2.mul(first, first));
      high = f64x2.add(high, f64x2.mul(second, second));
    }

    // If the norm is huge or tiny, 1 / norm does not fit an f32. It is then applied as two factors, one a power of two.
    const norm = sqrt(wideSum(low, high) / <f64>cols + eps);
    const power: f64 = norm > 1e30 ? 1 / TWO_TO_64 : norm < 1e-30 ? TWO_TO_64 : 1;
    const coarse = f32x4.splat(<f32>power);
    const fine = f32x4.splat(<f32>(1 / (norm * power)));
    const from = (residual ? residual : x) + start;
    for (let left: i32 = cols, at: usize = 0; left > 0; left -= 4, at += 16) {
      const normed = f32x4.mul(f32x4.mul(v128.load(from + at), coarse), fine);
      storeUpTo(out + start + at, f32x4.mul(normed, v128.load(weight + at)), left);
    }
  }
}
