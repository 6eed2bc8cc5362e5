// The tables for RoPE: cos[p][i] = gain · cos(p · frequencies[i]), and the same for sin.
//
// Angles grow with the position, so everything is computed in f64 and rounded to f32 once. Whole quarter turns are taken
// off each angle, which leaves r between -π/4 and π/4. There the Taylor series of the sine up to r¹⁵, and of the cosine
// up to r¹⁴, are within 2e-15. The number of quarter turns then says which of the two goes where, and with what sign.
import { storeBytes, unrolled } from './lanes';

const TWO_OVER_PI: f64 = 0.6366197723675814;
/** π/2 is the sum of these two. The first has 33 significant bits, so up to 2²⁰ quarter turns multiply it exactly. */
const QUARTER_HIGH: f64 = 1.5707963267341256;
const QUARTER_LOW: f64 = 6.077100506506192e-11;
/** This is 1.5 · 2⁵². Adding it rounds a double to an integer, and leaves that integer in the low bits of the sum. */
const WIDE_ROUNDER: f64 = 6755399441055744;

/** One step of Horner's rule: 1 - square · rest · reciprocal. */
// @inline
function nest(square: v128, rest: v128, reciprocal: f64): v128 {
  return f64x2.sub(f64x2.splat(1), f64x2.mul(f64x2.mul(square, rest), f64x2.splat(reciprocal)));
}

/** Moves bit 1 of each count of quarter turns to the sign bit: every half turn negates a sine. */
// @inline
function signOf(quarters: v128): v128 {
  return i64x2.shl(i64x2.shr_u(quarters, 1), 63);
}

// @inline
function storePair(at: usize, values: v128, gain: f64, left: i32): void {
  storeBytes(at, f32x4.demote_f64x2_zero(f64x2.mul(values, f64x2.splat(gain))), min(left, 2) * 4);
}

/** A unit of work is a position. */
// @shared
@unmanaged
export class AngleTable {
  gain: f64;
  pairs: u32;
  frequencies: usize;
  cos: usize;
  sin: usize;
}

export function ropeTable(begin: u32, end: u32, _scratch: usize, job: AngleTable): void {
  const gain = job.gain;
  const pairs = job.pairs;
  const frequencies = job.frequencies;
  for (let position = begin; position < end; position++) {
    const cos = job.cos + position * pairs * 4;
    const sin = job.sin + position * pairs * 4;
    for (let i: u32 = 0; i < pairs; i += 2) {
      const angle = f64x2.mul(f64x2.splat(<f64>position), v128.load(frequencies + i * 8));
      const quarters = f64x2.add(f64x2.mul(angle, f64x2.splat(TWO_OVER_PI)), f64x2.splat(WIDE_ROUNDER));
      const turns = f64x2.sub(quarters, f64x2.splat(WIDE_ROUNDER));
      const rough = f64x2.sub(angle, f64x2.mul(turns, f64x2.splat(QUARTER_HIGH)));
      const r = f64x2.sub(rough, f64x2.mul(turns, f64x2.splat(QUARTER_LOW)));
      const square = f64x2.mul(r, r);
      let even = f64x2.splat(1);
      let odd = even;
      for (let term = 0; term < unrolled(7); term++) {
        const power = 14 - 2 * term;
        even = nest(square, even, 1.0 / <f64>(power * (power - 1)));
        odd = nest(square, odd, 1.0 / <f64>(power * (power + 1)));
      }
      odd = f64x2.mul(odd, r);

      const swap = i64x2.shr_s(i64x2.shl(quarters, 63), 63);
      const sine = v128.xor(v128.bitselect(even, odd, swap), signOf(quarters));
      const cosine = v128.xor(v128.bitselect(odd, even, swap), v128.xor(signOf(quarters), i64x2.shl(quarters, 63)));
      storePair(cos + i * 4, cosine, gain, pairs - i);
      storePair(sin + i * 4, sine, gain, pairs - i);
    }
  }
}
