// Quantization of floats to bytes, and back, with one scale and one zero point for each row. The arithmetic is in f32:
//
//   code = clamp(round(x · (1 / scale)) + zeroPoint, qmin, qmax)
//   x = (code - zeroPoint) · scale
//
// Ties round to even. A NaN is quantized like 0.
import { clamp, loadBytes, loadSplat, lowBytes, ROUNDER, storeBytes, storeUpTo } from './lanes';

/** A unit of work is a row. */
// @shared
@unmanaged
export class RowCoding {
  cols: u32;
  /** The codes are signed if this is below 0. */
  qmin: i32;
  qmax: i32;
  input: usize;
  scales: usize;
  zeroPoints: usize;
  out: usize;
}

/** Quantizes four floats. Each code comes back in the low byte of its lane. */
// @inline
function codesOf(x: usize, inverse: v128, zeroPoint: v128, least: v128, most: v128): v128 {
  const scaled = f32x4.mul(v128.load(x), inverse);
  const steps = f32x4.nearest(v128.and(scaled, f32x4.eq(scaled, scaled)));
  return f32x4.add(clamp(f32x4.add(steps, zeroPoint), least, most), f32x4.splat(ROUNDER));
}

export function quantizePerRow(begin: u32, end: u32, _scratch: usize, job: RowCoding): void {
  const cols = job.cols;
  const least = f32x4.splat(<f32>job.qmin);
  const most = f32x4.splat(<f32>job.qmax);
  for (let row = begin; row < end; row++) {
    const inverse = f32x4.splat(1 / load<f32>(job.scales + row * 4));
    const zeroPoint = f32x4.splat(<f32>load<i32>(job.zeroPoints + row * 4));
    let from = job.input + row * cols * 4;
    let to = job.out + row * cols;
    for (let left: i32 = cols; left > 0; left -= 16, from += 64, to += 16) {
      const codes = lowBytes(
        codesOf(from, inverse, zeroPoint, least, most),
        codesOf(from + 16, inverse, zeroPoint, least, most),
        codesOf(from + 32, inverse, zeroPoint, least, most),
        codesOf(from + 48, inverse, zeroPoint, least, most),
      );
      if (left >= 16) v128.store(to, codes);
      else storeBytes(to, codes, left);
    }
  }
}

export function dequantizePerRow(begin: u32, end: u32, _scratch: usize, job: RowCoding): void {
  const cols = job.cols;
  const signed = job.qmin < 0;
  for (let row = begin; row < end; row++) {
    const scale = loadSplat(job.scales + row * 4);
    const zeroPoint = f32x4.splat(<f32>load<i32>(job.zeroPoints + row * 4));
    let from = job.input + row * cols;
    let to = job.out + row * cols * 4;
    for (let left: i32 = cols; left > 0; left -= 4, from += 4, to += 16) {
      const integers = signed ? i32x4.extend_low_i16x8_s(v128.load8x8_s(from)) : loadBytes(from);
      storeUpTo(to, f32x4.mul(f32x4.sub(f32x4.convert_i32x4_s(integers), zeroPoint), scale), left);
    }
  }
}
