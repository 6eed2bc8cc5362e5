// The softmax of one run: from a row's scores (scores.ts) to the weights by which the values are summed.
//
//   power = exp(score - maximum) / RUN_KEYS        (so that a sum of powers times values cannot overflow)
//
// Floats are weighted by the powers themselves. Integers are weighted by shares: power · the value's scale, rounded to a
// whole number of steps. The step keeps each share within 32767. For 16-bit values it also keeps the sum of the shares
// within 65128, so that Σ share · code ≤ 65128 · 32767 < 2³¹. For bytes, 256 · 32767 · 127 < 2³¹ holds anyway.
//
// The loops take 8 keys at a time, starting at the row's first key wherever in the frame that is. So the order of the
// sums does not depend on the slots. `Element` is the type of the keys and values.
import {
  clear,
  firstLanes,
  multiplyAdd,
  ROUNDER,
  storePair,
  sumAcross,
  unrolled,
  unsignedMaxAcross,
  vectors,
} from '../lanes';
import { Band, Partial, partialBytes, Row, RUN_KEYS } from './job';
import { lowHalves } from './quantize';
import { settleScores } from './scores';
import { boundsSums } from './widths';

const LARGEST_SHARE: f32 = 32767;
/** Rounding adds at most half a step to each share. */
const MOST_STEPS: f32 = 65000;

// A power is 2ⁿ · 2ᶠ, where n is the integer nearest to x · log₂ e, and f is the rest. The polynomial for 2ᶠ is within
// one ulp. It is shorter than that of ../exp.ts, because powers below the smallest normal float may be taken as zero.
const LOG2_E: f32 = 1.442695;
/** Here n is -127, whose exponent field makes 2ⁿ zero. */
const LOWEST: f32 = -88;
/** Rounds like ROUNDER, and leaves the exponent field of 2ⁿ in the low bits. */
const EXPONENT_ROUNDER: f32 = ROUNDER + 127;
const C0: f32 = 1 / <f32>RUN_KEYS;
const C1: f32 = 0.693147 * C0;
const C2: f32 = 0.24022242 * C0;
const C3: f32 = 0.055507336 * C0;
const C4: f32 = 0.009671513 * C0;
const C5: f32 = 0.0013264727 * C0;

/** exp(x) / RUN_KEYS, for x ≤ 0. */
// @inline
function powerOf(x: v128): v128 {
  const exponent = f32x4.mul(f32x4.pmax(x, f32x4.splat(LOWEST)), f32x4.splat(LOG2_E));
  const rounded = f32x4.add(exponent, f32x4.splat(EXPONENT_ROUNDER));
  const f = f32x4.sub(exponent, f32x4.sub(rounded, f32x4.splat(EXPONENT_ROUNDER)));
  let series = multiplyAdd(f, f32x4.splat(C5), f32x4.splat(C4));
  series = multiplyAdd(series, f, f32x4.splat(C3));
  series = multiplyAdd(series, f, f32x4.splat(C2));
  series = multiplyAdd(series, f, f32x4.splat(C1));
  return f32x4.mul(multiplyAdd(series, f, f32x4.splat(C0)), i32x4.shl(rounded, 23));
}

/** Replaces the scores with their powers, which for integers are also multiplied by the values' scales. */
// @inline
function exponentiateRow<Element>(band: Band, row: Row, scores: usize, partial: Partial): void {
  const maximum = f32x4.splat(row.largestStored);
  const toScales = band.scales(true) - scores;
  let sum = f32x4.splat(0);
  let scaledSum = sum;
  let largestScaled = sum;
  const powers = vectors(2);
  const scaled = vectors(2);
  let at = scores + row.begin * 4;
  let left: i32 = row.end - row.begin;
  for (let isLast = 0; isLast < unrolled(2); isLast++) {
    for (; left > (isLast ? 0 : 7); left -= 8, at += 32) {
      const scales = at + toScales;
      for (let i = 0; i < unrolled(2); i++) {
        powers[i] = powerOf(f32x4.sub(v128.load(at + i * 16), maximum));
        scaled[i] = isInteger<Element>() ? f32x4.mul(powers[i], v128.load(scales + i * 16)) : powers[i];
        if (isLast) powers[i] = v128.and(powers[i], firstLanes(left - 4 * i));
        if (isLast) scaled[i] = v128.and(scaled[i], firstLanes(left - 4 * i));
      }
      storePair(at, 0, scaled[0], scaled[1]);
      sum = f32x4.add(sum, f32x4.add(powers[0], powers[1]));
      // As unsigned integers these order like the floats, and a NaN is above them all.
      if (isInteger<Element>()) largestScaled = i32x4.max_u(largestScaled, i32x4.max_u(scaled[0], scaled[1]));
      if (boundsSums(sizeof<Element>())) scaledSum = f32x4.add(scaledSum, f32x4.add(scaled[0], scaled[1]));
      if (isLast) break;
    }
  }
  partial.sum = f32x4.extract_lane(sumAcross(sum), 0);
  partial.step = 1;
  if (isInteger<Element>()) {
    let step = f32x4.extract_lane(unsignedMaxAcross(largestScaled), 0) / LARGEST_SHARE;
    if (boundsSums(sizeof<Element>())) step = max(step, f32x4.extract_lane(sumAcross(scaledSum), 0) / MOST_STEPS);
    partial.step = max(step, f32.MIN_NORMAL_VALUE);
  }
}

/** One call for a whole tile, as V8 builds the constants anew in each. */
function exponentiate<Element>(band: Band, first: u32, rows: u32, partials: usize): void {
  for (let i: u32 = 0; i < rows; i++, partials += partialBytes(band.job.headDim)) {
    exponentiateRow<Element>(band, band.row(first + i), band.scores(i), changetype<Partial>(partials));
  }
}

/** Writes a row's shares, with zeros at the places of [begin, end) that it does not see. */
function roundShares(row: Row, scaled: usize, step: f32, shares: usize, begin: u32, end: u32): void {
  clear(shares + begin * 2, (row.begin - begin) * 2);
  const inverse = f32x4.splat(1 / step);
  let at = shares + row.begin * 2;
  scaled += row.begin * 4;
  for (const stop = shares + row.end * 2; at < stop; at += 16, scaled += 32) {
    const low = multiplyAdd(v128.load(scaled), inverse, f32x4.splat(ROUNDER));
    const high = multiplyAdd(v128.load(scaled + 16), inverse, f32x4.splat(ROUNDER));
    v128.store(at, lowHalves(low, high));
  }
  for (; at < shares + end * 2; at += 16) v128.store(at, i32x4.splat(0));
}

/**
 * Gives the weights to the tile of `rows` rows from `first` on, which covers the places [begin, end). Each stage goes
 * through all the rows, so that the CPU can start on a row while it finishes the one before.
 */
// @inline
export function weighKeys<Element>(band: Band, first: u32, rows: u32, begin: u32, end: u32, partials: usize): void {
  const partialStep = partialBytes(band.job.headDim);
  for (let i: u32 = 0; i < rows; i++) {
    changetype<Partial>(partials + i * partialStep).maximum = settleScores<Element>(
      band,
      band.row(first + i),
      band.scores(i),
    );
  }
  exponentiate<Element>(band, first, rows, partials);
  for (let i: u32 = 0; i < rows && isInteger<Element>(); i++) {
    const step = changetype<Partial>(partials + i * partialStep).step;
    roundShares(band.row(first + i), band.scores(i), step, band.shares(i), begin, end);
  }
}
