// Root mean square normalization of each row: out = v / sqrt(mean(v²) + eps) · weight.
// v is x, or with a residual the sum residual + x, which is also written back to the residual.
//
// The squares are summed in f64, where the square of a finite f32 can neither overflow nor vanish.
import { loadOrZero, storeUpTo, TWO_TO_64, widenHigh, widenLow, wideSum } from './lanes';

/** The job of layerNorm too. A unit of work is a row. */
// @shared
@unmanaged
export class Norm {
  eps: f64;
  cols: u32;
  x: usize;
  weight: usize;
  /** This and `residual` are 0 where there is none. */
  bias: usize;
  residual: usize;
  out: usize;
}

// @inline
function scaled(values: v128, coarse: v128, fine: v128, gains: v128): v128 {
  return f32x4.mul(f32x4.mul(f32x4.mul(values, coarse), fine), gains);
}

export function rmsNorm(begin: u32, end: u32, _scratch: usize, job: Norm): void {
  const cols = job.cols;
  const x = job.x;
  const residual = job.residual;
  for (let row = begin; row < end; row++) {
    const start: usize = row * cols * 4;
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
    const norm = sqrt(wideSum(low, high) / <f64>cols + job.eps);
    const power: f64 = norm > 1e30 ? 1 / TWO_TO_64 : norm < 1e-30 ? TWO_TO_64 : 1;
    const coarse = f32x4.splat(<f32>power);
    const fine = f32x4.splat(<f32>(1 / (norm * power)));
    let from = (residual ? residual : x) + start;
    let gains = job.weight;
    let to = job.out + start;
    let left: i32 = cols;
    // In pairs, which V8 can join.
    for (; left >= 8; left -= 8, from += 32, gains += 32, to += 32) {
      const first = scaled(v128.load(from), coarse, fine, v128.load(gains));
      const second = scaled(v128.load(from, 16), coarse, fine, v128.load(gains, 16));
      v128.store(to, first);
      v128.store(to, second, 16);
    }
    for (; left > 0; left -= 4, from += 16, gains += 16, to += 16) {
      storeUpTo(to, scaled(v128.load(from), coarse, fine, v128.load(gains)), left);
    }
  }
}
