// Quantization of floats to bytes, and back, with one scale and one zero point for each row. The arithmetic is in f32:
//
//   code = clamp(round(x · (1 / scale)) + zeroPoint, qmin, qmax)
//   x = (code - zeroPoint) · scale
//
// Ties round to even. A NaN is quantized like 0.
import { clamp, loadBytes, loadSplat, lowBytes, ROUNDER, storeBytes, storeUpTo } from './lanes';

/** Quantizes four floats. Each code comes back in the low byte of its lane. */
// @inline
function codesOf(x: usize, inverse: v128, zeroPoint: v128, least: v128, most: v128): v128 {
  const scaled = f32x4.mul(v128.load(x), inverse);
  const steps = f32x4.nearest(v128.and(scaled, f32x4.eq(scaled, scaled)));
  return f32x4.add(clamp(f32x4.add(steps, zeroPoint), least, most), f32x4.splat(ROUNDER));
}

export function quantizePerRow(
  rows: u32,
  cols: u32,
  qmin: f32,
  qmax: f32,
  x: usize,
  scales: usize,
  zeroPoints: usize,
  out: usize,
): void {
  const least = f32x4.splat(qmin);
  const most = f32x4.splat(qmax);
  for (let row: u32 = 0; row < rows; row++) {
    const inverse = f32x4.splat(1 / load<f32>(scales + row * 4));
    const zeroPoint = f32x4.splat(<f32>load<i32>(zeroPoints + row * 4));
    let from = x + row * cols * 4;
    let to = out + row * cols;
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

export function dequantizePerRow(
  rows: u32,
  cols: u32,
  signed: bool,
  codes: usize,
  scales: usize,
  zeroPoints: usize,
  out: usize,
): void {
  for (let row: u32 = 0; row < rows; row++) {
    const scale = loadSplat(scales + row * 4);
    const zeroPoint = f32x4.splat(<f32>load<i32>(zeroPoints + row * 4));
    let from = codes + row * cols;
    let to = out + row * cols * 4;
    for (let left: i32 = cols; left > 0; left -= 4, from += 4, to += 16) {
      const integers = signed ? i32x4.extend_low_i16x8_s(v128.load8x8_s(from)) : loadBytes(from);
      storeUpTo(to, f32x4.mul(f32x4.sub(f32x4.convert_i32x4_s(integers), zeroPoint), scale), left);
    }
  }
}
