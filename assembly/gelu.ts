// The standard normal distribution function Φ, for GELU, the activation of BERT and Gemma: gelu(x) = x · Φ(x).
//
// The usual formula, Φ(x) = (1 + erf(x / √2)) / 2, cancels for negative x. So the exact form computes the tail Φ(-|x|)
// itself, as exp(-x² / 2) times a polynomial in t = 2.5 / (2.5 + |x|). The tanh form approximates Φ(x) by
// (1 + tanh(u)) / 2 with u = √(2 / π) · (x + 0.044715 · x³), which is sigmoid(2u) and does not cancel either.
import { raisedExp, sigmoid } from './exp';
import { magnitudeBits, multiplyAdd, TWO_TO_64 } from './lanes';

const TWICE_ROOT_OF_2_OVER_PI: f64 = 1.5957691216057308;
/** Part of every coefficient below, where it undoes the factor of raisedExp at no cost. */
const LOWER: f64 = 1 / TWO_TO_64;

// @inline
function hornerStep(sum: v128, t: v128, coefficient: f64): v128 {
  return multiplyAdd(sum, t, f32x4.splat(<f32>(coefficient * LOWER)));
}

/** The polynomial is a minimax fit, whose relative error is below 2⁻²⁴ · (1 + x² / 2) for |x| up to 14.5. */
// @inline
export function normalDistribution(x: v128): v128 {
  const t = f32x4.div(f32x4.splat(2.5), f32x4.add(f32x4.splat(2.5), magnitudeBits(x)));
  let sum = hornerStep(f32x4.splat(<f32>(-0.0370109677 * LOWER)), t, 0.188115597);
  sum = hornerStep(sum, t, -0.348290563);
  sum = hornerStep(sum, t, 0.22264652);
  sum = hornerStep(sum, t, 0.00647271331);
  sum = hornerStep(sum, t, 0.150790438);
  sum = hornerStep(sum, t, 0.157603547);
  sum = hornerStep(sum, t, 0.159672707);
  const tail = f32x4.mul(f32x4.mul(raisedExp(f32x4.mul(f32x4.mul(x, x), f32x4.splat(-0.5))), t), sum);
  return v128.bitselect(tail, f32x4.sub(f32x4.splat(1), tail), i32x4.shr_s(x, 31));
}

// @inline
export function tanhApproximation(x: v128): v128 {
  const cubic = f32x4.splat(<f32>(TWICE_ROOT_OF_2_OVER_PI * 0.044715));
  return sigmoid(f32x4.mul(x, multiplyAdd(f32x4.mul(x, x), cubic, f32x4.splat(<f32>TWICE_ROOT_OF_2_OVER_PI))));
}
