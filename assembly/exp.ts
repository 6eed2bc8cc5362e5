// exp(x) · 2⁶⁴ for x ≤ 0, within 2 ulp. The factor keeps every result a normal float; callers divide it out.
// x = n · ln 2 + r with |r| ≤ ln 2 / 2, and exp(r) is its Taylor series to r⁷.
import { multiplyAdd, ROUNDER, TWO_TO_64 } from './lanes';

/** exp of it is below 2⁻¹⁸⁷, which rounds to 0 once the factor is gone. */
const LOWEST: f32 = -130;
const LOG2_E: f32 = 1.442695;
/** ln 2 in two parts. The first has 9 bits, so its product with n is exact. */
const LN2_HIGH: f32 = 0.693359375;
const LN2_LOW: f32 = -2.1219444e-4;
/** Rounds like ROUNDER, and leaves the exponent field of 2ⁿ⁺⁶⁴ in the low bits. */
const EXPONENT_ROUNDER: f32 = ROUNDER + 127 + 64;

// @inline
export function raisedExp(values: v128): v128 {
  const x = f32x4.pmax(values, f32x4.splat(LOWEST));
  const exponent = multiplyAdd(x, f32x4.splat(LOG2_E), f32x4.splat(EXPONENT_ROUNDER));
  const n = f32x4.sub(exponent, f32x4.splat(EXPONENT_ROUNDER));
  const r = multiplyAdd(n, f32x4.splat(-LN2_LOW), multiplyAdd(n, f32x4.splat(-LN2_HIGH), x));
  let series = multiplyAdd(r, f32x4.splat(1.0 / 5040), f32x4.splat(1.0 / 720));
  series = multiplyAdd(series, r, f32x4.splat(1.0 / 120));
  series = multiplyAdd(series, r, f32x4.splat(1.0 / 24));
  series = multiplyAdd(series, r, f32x4.splat(1.0 / 6));
  series = multiplyAdd(series, r, f32x4.splat(0.5));
  series = multiplyAdd(series, r, f32x4.splat(1));
  series = multiplyAdd(series, r, f32x4.splat(1));
  return f32x4.mul(series, i32x4.shl(exponent, 23));
}

/** 1 / (1 + exp(-x)). It is worked out from exp(-|x|), which cannot overflow, and the factor of 2⁶⁴ cancels. */
// @inline
export function sigmoid(x: v128): v128 {
  const one = f32x4.splat(<f32>TWO_TO_64);
  const small = raisedExp(v128.or(x, i32x4.splat(0x80000000)));
  return f32x4.div(v128.bitselect(small, one, i32x4.shr_s(x, 31)), f32x4.add(one, small));
}
