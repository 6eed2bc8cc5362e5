// Layer normalization of each row: out = (v - mean(v)) / sqrt(variance(v) + eps) · weight + bias.
// v is x, or with a residual the sum residual + x, which is also written back to the residual.
//
// The first pass over a row sums its values and their squares in f64, where no finite f32 overflows or vanishes. It
// measures them from the row's first value, so that a large mean does not cancel the variance. The second pass is in
// f32, and subtracts the mean in two parts, as one f32 cannot hold a large mean precisely enough.
import { loadOr, loadSplat, multiplyAdd, storeUpTo, TWO_TO_64, widenHigh, widenLow, wideSum } from './lanes';
import { Norm } from './rms-norm';

// @inline
function addTo(residual: usize, x: usize, cols: i32): void {
  // In pairs, which V8 can join.
  for (; cols >= 8; cols -= 8, x += 32, residual += 32) {
    const first = f32x4.add(v128.load(x), v128.load(residual));
    const second = f32x4.add(v128.load(x, 16), v128.load(residual, 16));
    v128.store(residual, first);
    v128.store(residual, second, 16);
  }
  for (; cols > 0; cols -= 4, x += 16, residual += 16) {
    storeUpTo(residual, f32x4.add(v128.load(x), v128.load(residual)), cols);
  }
}

// @inline
function normed(values: v128, coarse: v128, centreHigh: v128, centreLow: v128, fine: v128): v128 {
  return f32x4.mul(f32x4.sub(multiplyAdd(values, coarse, centreHigh), centreLow), fine);
}

// @inline
function normalizeRow(cols: i32, eps: f64, v: usize, weight: usize, bias: usize, out: usize): void {
  const first = loadSplat(v);
  const origin = widenLow(first);
  let lowSums = f64x2.splat(0);
  let highSums = lowSums;
  let lowSquares = lowSums;
  let highSquares = lowSums;
  for (let left = cols, at = v; left > 0; left -= 4, at += 16) {
    const values = loadOr(at, left, first);
    const low = f64x2.sub(widenLow(values), origin);
    const high = f64x2.sub(widenHigh(values), origin);
    lowSums = f64x2.add(lowSums, low);
    highSums = f64x2.add(highSums, high);
    lowSquares = f64x2.add(lowSquares, f64x2.mul(low, low));
    highSquares = f64x2.add(highSquares, f64x2.mul(high, high));
  }
  const shift = wideSum(lowSums, highSums) / <f64>cols;
  const deviation = sqrt(max(wideSum(lowSquares, highSquares) / <f64>cols - shift * shift, 0) + eps);
  const mean = f64x2.extract_lane(origin, 0) + shift;

  // A huge or tiny row is first scaled by a power of two, so that its differences and 1 / deviation are normal floats.
  const power: f64 = deviation > 1e30 ? 1 / TWO_TO_64 : max(deviation, abs(mean)) < 1e-15 ? TWO_TO_64 : 1;
  const centre = mean * power;
  const coarse = f32x4.splat(<f32>power);
  const centreHigh = f32x4.splat(-(<f32>centre));
  const centreLow = f32x4.splat(<f32>(centre - <f64>(<f32>centre)));
  // With an eps of 0, a constant row gives 0 · the largest float, and not 0 · infinity.
  const fine = f32x4.splat(min(<f32>(1 / (deviation * power)), f32.MAX_VALUE));
  let at: usize = 0;
  for (; bias && cols >= 8; cols -= 8, at += 32) {
    const from = v + at;
    const gains = weight + at;
    const terms = bias + at;
    const to = out + at;
    const low = multiplyAdd(
      normed(v128.load(from), coarse, centreHigh, centreLow, fine),
      v128.load(gains),
      v128.load(terms),
    );
    const high = multiplyAdd(
      normed(v128.load(from, 16), coarse, centreHigh, centreLow, fine),
      v128.load(gains, 16),
      v128.load(terms, 16),
    );
    v128.store(to, low);
    v128.store(to, high, 16);
  }
  for (; cols > 0; cols -= 4, at += 16) {
    const values = normed(v128.load(v + at), coarse, centreHigh, centreLow, fine);
    const gains = v128.load(weight + at);
    storeUpTo(out + at, bias ? multiplyAdd(values, gains, v128.load(bias + at)) : f32x4.mul(values, gains), cols);
  }
}

export function layerNorm(begin: u32, end: u32, _scratch: usize, job: Norm): void {
  const cols = job.cols;
  const residual = job.residual;
  for (let row = begin; row < end; row++) {
    const start: usize = row * cols * 4;
    if (residual) addTo(residual + start, job.x + start, cols);
    normalizeRow(cols, job.eps, (residual ? residual : job.x) + start, job.weight, job.bias, job.out + start);
  }
}
