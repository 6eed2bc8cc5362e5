// Turns one head of a query, key or value into integers: code = round(x / scale), with ties to even. widths.ts has the scales.
//
// The 16-bit scale gives the vector of codes a length of about 32767. The dot product of two vectors is at most the
// product of their lengths, so that of a query and a key stays near 2³⁰ or below, and fits 32 bits at any headDim.
import { loadOrZero, magnitudeBits, ROUNDER, unsignedMaxAcross, widenHigh, widenLow, wideSum } from '../lanes';
import { boundsSums, largestCode } from './widths';

/** The low 16 bits of each lane of two vectors. After ROUNDER has been added to a float, those are its nearest integer. */
// @inline
export function lowHalves(a: v128, b: v128): v128 {
  return v128.shuffle<u16>(a, b, 0, 2, 4, 6, 8, 10, 12, 14);
}

// @inline
function largestMagnitude(x: usize, count: i32): f32 {
  let largest = i32x4.splat(0);
  for (; count > 0; count -= 4, x += 16) largest = i32x4.max_u(largest, magnitudeBits(loadOrZero(x, count)));
  return f32x4.extract_lane(unsignedMaxAcross(largest), 0);
}

/** It is summed in f64, where the squares of floats cannot overflow. */
// @inline
function lengthOf(x: usize, count: i32): f64 {
  let low = f64x2.splat(0);
  let high = low;
  for (; count > 0; count -= 4, x += 16) {
    const values = loadOrZero(x, count);
    low = f64x2.add(low, f64x2.mul(widenLow(values), widenLow(values)));
    high = f64x2.add(high, f64x2.mul(widenHigh(values), widenHigh(values)));
  }
  return sqrt(wideSum(low, high));
}

/**
 * Writes codes of `width` bytes as 16-bit integers, padded with zeros to a multiple of 8, and returns their scale. The
 * scale is NaN if an element is not finite, so that everything made from the codes shows it.
 */
export function quantizeHead(x: usize, count: i32, width: u32, codes: usize): f32 {
  const exact = boundsSums(width)
    ? <f32>(lengthOf(x, count) / largestCode(width))
    : largestMagnitude(x, count) / largestCode(width);
  const scale = max(exact, f32.MIN_NORMAL_VALUE);
  const divisor = f32x4.splat(scale);
  for (; count > 0; count -= 8, x += 32, codes += 16) {
    const low = f32x4.add(f32x4.div(loadOrZero(x, count), divisor), f32x4.splat(ROUNDER));
    const high = f32x4.add(f32x4.div(loadOrZero(x + 16, count - 4), divisor), f32x4.splat(ROUNDER));
    v128.store(codes, lowHalves(low, high));
  }
  return scale < <f32>Infinity ? scale : NaN;
}
