// Softmax and argmax of each row of a matrix.
//
// softmax(x) = exp(x - max) / Σ exp(x - max). Subtracting the row's maximum keeps every exponential at or below 1, so
// none overflows. They are summed in f64, so that a row as long as a vocabulary loses no precision.
import { raisedExp } from './exp';
import { firstLanes, loadOr, maxAcross, storeUpTo, widenHigh, widenLow, wideSum } from './lanes';

/** A unit of work is a row. */
// @shared
@unmanaged
export class RowScan {
  cols: u32;
  x: usize;
  out: usize;
  refusal: usize;
}

/** Returns the largest of `count` floats in every lane. NaNs are ignored. */
// @inline
function maximumOf(x: usize, count: i32): v128 {
  const least = f32x4.splat(-Infinity);
  let maximum = least;
  for (; count >= 16; count -= 16, x += 64) {
    const first = f32x4.pmax(f32x4.pmax(least, v128.load(x)), v128.load(x + 16));
    const second = f32x4.pmax(f32x4.pmax(least, v128.load(x + 32)), v128.load(x + 48));
    maximum = f32x4.pmax(maximum, f32x4.pmax(first, second));
  }
  for (; count > 0; count -= 4, x += 16) maximum = f32x4.pmax(maximum, loadOr(x, count, least));
  return maxAcross(maximum);
}

function softmaxRow(count: i32, x: usize, out: usize): void {
  const maximum = maximumOf(x, count);
  let low = f64x2.splat(0);
  let high = low;
  for (let left = count, at: usize = 0; left > 0; left -= 4, at += 16) {
    let powers = raisedExp(f32x4.sub(v128.load(x + at), maximum));
    if (left < 4) powers = v128.and(powers, firstLanes(left));
    storeUpTo(out + at, powers, left);
    low = f64x2.add(low, widenLow(powers));
    high = f64x2.add(high, widenHigh(powers));
  }
  const inverse = f32x4.splat(<f32>(1 / wideSum(low, high)));
  for (; count > 0; count -= 4, out += 16) storeUpTo(out, f32x4.mul(v128.load(out), inverse), count);
}

export function softmax(begin: u32, end: u32, _scratch: usize, job: RowScan): void {
  const cols = job.cols;
  for (let row = begin; row < end; row++) softmaxRow(cols, job.x + row * cols * 4, job.out + row * cols * 4);
}

/** Writes the index of each row's first maximum, and refuses a row that holds a NaN. */
export function argmax(begin: u32, end: u32, _scratch: usize, job: RowScan): void {
  const cols: i32 = job.cols;
  for (let row = begin; row < end; row++) {
    const x = job.x + row * cols * 4;
    const maximum = maximumOf(x, cols);
    let place = -1;
    for (let i = 0; i < cols; i += 4) {
      const values = loadOr(x + i * 4, cols - i, f32x4.splat(-Infinity));
      const notBelow = i32x4.bitmask(f32x4.lt(values, maximum)) ^ 15;
      if (notBelow) {
        if (v128.any_true(f32x4.ne(values, values))) return store<u32>(job.refusal, row + 1);
        if (place < 0) place = i + ctz(notBelow);
      }
    }
    store<i32>(job.out + row * 4, place);
  }
}
