// The exponential of x ≤ 0, to within 2 ulp, the sigmoid and tanh. WebAssembly has no instruction for them, and computing
// them here gives the same bits on every engine.
//
// x is split into n · ln 2 + r, where n is an integer and |r| ≤ ln 2 / 2. Then exp(x) = 2ⁿ · exp(r). The first factor is
// written straight into a float's exponent field, and the second is a Taylor series up to r⁷. The result is "raised" by
// a factor of 2⁶⁴, which keeps it out of the slow and imprecise subnormal range. Callers divide that factor out.
import { magnitudeBits, multiplyAdd, ROUNDER, TWO_TO_64 } from './lanes';

/** Smaller arguments are clamped to this. Its exponential is below 2⁻¹⁸⁷, which rounds to 0 once the factor is gone. */
const LOWEST: f32 = -130;
const LOG2_E: f32 = 1.442695;
/** ln 2 is the sum of these two. The first has only 9 significant bits, so its product with n is exact. */
const LN2_HIGH: f32 = 0.693359375;
const LN2_LOW: f32 = -2.1219444e-4;
/** Adding this rounds to an integer n as ROUNDER does, and leaves the biased exponent of 2ⁿ⁺⁶⁴ in the low bits. */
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

/** Below this, 1 - exp(-2|x|) would cancel, and the Taylor series up to x¹¹ is within 2e-9 of tanh. */
const TANH_SERIES_LIMIT: f32 = 0.3;

/** (1 - exp(-2|x|)) / (1 + exp(-2|x|)), with the sign of x. */
// @inline
export function tanh(x: v128): v128 {
  const one = f32x4.splat(<f32>TWO_TO_64);
  const size = magnitudeBits(x);
  const small = raisedExp(f32x4.mul(size, f32x4.splat(-2)));
  const far = f32x4.div(f32x4.sub(one, small), f32x4.add(one, small));
  const square = f32x4.mul(x, x);
  let series = multiplyAdd(square, f32x4.splat(-1382.0 / 155925), f32x4.splat(62.0 / 2835));
  series = multiplyAdd(series, square, f32x4.splat(-17.0 / 315));
  series = multiplyAdd(series, square, f32x4.splat(2.0 / 15));
  series = multiplyAdd(series, square, f32x4.splat(-1.0 / 3));
  const near = multiplyAdd(f32x4.mul(series, square), size, size);
  return v128.or(v128.bitselect(near, far, f32x4.lt(size, f32x4.splat(TANH_SERIES_LIMIT))), v128.xor(x, size));
}
