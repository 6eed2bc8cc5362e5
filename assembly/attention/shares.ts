// The softmax of one run: from a row's dot products to the weights by which the values are summed.
//
//   score = dot · factor + the mask's term         (with integers, the dot is first multiplied by the key's scale)
//   power = exp(score - maximum) / RUN_KEYS        (so that a sum of powers times values cannot overflow)
//
// Floats are weighted by the powers themselves. Integers are weighted by shares: power · the value's scale, rounded to a
// whole number of steps. The step keeps each share within 32767. For 16-bit values it also keeps the sum of the shares
// within 65128, so that Σ share · code ≤ 65128 · 32767 < 2³¹. For bytes, 256 · 32767 · 127 < 2³¹ holds anyway.
//
// The loops take 8 keys at a time, starting at the row's first key wherever in the frame that is. So the order of the
// sums does not depend on the slots. `Element` is the type of the keys and values.
import { clear, firstLanes, maxAcross, multiplyAdd, ROUNDER, sumAcross, unsignedMaxAcross } from '../lanes';
import { elementOf } from './cache';
import { Band, Partial, partialBytes, Row, RUN_KEYS } from './job';
import { Cache } from './layout';
import { LARGEST_CODE, lowHalves } from './quantize';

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

// @inline
function withLanes(count: i32, values: v128, filler: v128): v128 {
  return v128.bitselect(values, filler, firstLanes(count));
}

/** Turns the dot products into scores, and returns the largest. It is NaN if a score, or their sum, is not finite. */
function settleScores<Element>(band: Band, row: Row, scores: usize): f32 {
  const factor = f32x4.splat(row.factor);
  const toScales = band.scales(false) - scores;
  const toTerms = band.job.additive ? band.termsOf(row) - scores : 0;
  let maximum = f32x4.splat(-Infinity);
  let sum = f32x4.splat(0);
  for (let at = scores + row.begin * 4, left: i32 = row.end - row.begin; left > 0; left -= 8, at += 32) {
    let a = v128.load(at);
    let b = v128.load(at + 16);
    if (isInteger<Element>()) {
      const scales = at + toScales;
      a = f32x4.mul(f32x4.convert_i32x4_s(a), v128.load(scales));
      b = f32x4.mul(f32x4.convert_i32x4_s(b), v128.load(scales + 16));
    }
    a = f32x4.mul(a, factor);
    b = f32x4.mul(b, factor);
    if (toTerms) {
      a = f32x4.add(a, v128.load(at + toTerms));
      b = f32x4.add(b, v128.load(at + toTerms + 16));
    }
    if (left < 8) {
      const visible = v128.shuffle<u32>(a, a, 0, 0, 0, 0);
      a = withLanes(left, a, visible);
      b = withLanes(left - 4, b, visible);
    }
    v128.store(at, a);
    v128.store(at + 16, b);
    maximum = f32x4.pmax(maximum, f32x4.pmax(a, b));
    sum = f32x4.add(sum, f32x4.add(a, b));
  }
  return i32x4.all_true(f32x4.lt(f32x4.abs(sum), f32x4.splat(Infinity)))
    ? f32x4.extract_lane(maxAcross(maximum), 0)
    : NaN;
}

function wideScore(band: Band, row: Row, place: u32): f64 {
  const job = band.job;
  const slot = band.slotAt(place);
  const plain = job.k + band.kvHead * job.headStep + slot * job.keyStep;
  let sum: f64 = 0;
  for (let i: u32 = 0; i < job.headDim; i++) {
    const key = job.cache
      ? elementOf(changetype<Cache>(job.cache), false, band.kvHead, slot, i)
      : <f64>load<f32>(plain + i * 4);
    sum += key * load<f32>(job.q + row.offset + i * 4);
  }
  const score = sum * job.scale + (job.additive ? load<f32>(band.termsOf(row) + place * 4) : 0);
  return abs(score) < Infinity ? score : NaN;
}

/**
 * For scores that overflow f32: works them out again in f64, stores them less their maximum, and returns that maximum.
 * If an input is not finite, they are all NaN.
 */
function rescore(band: Band, row: Row, scores: usize): f64 {
  let maximum: f64 = -Infinity;
  for (let place = row.begin; place < row.end; place++) maximum = max(maximum, wideScore(band, row, place));
  for (let place = row.begin; place < row.end; place++) {
    store<f32>(scores + place * 4, <f32>(wideScore(band, row, place) - maximum));
  }
  return maximum;
}

/** Replaces the scores with their powers, which for integers are also multiplied by the values' scales. */
function exponentiate<Element>(band: Band, row: Row, scores: usize, partial: Partial): void {
  const maximum = f32x4.splat(row.largestStored);
  const toScales = band.scales(true) - scores;
  let sum = f32x4.splat(0);
  let scaledSum = sum;
  let largestScaled = sum;
  for (let at = scores + row.begin * 4, left: i32 = row.end - row.begin; left > 0; left -= 8, at += 32) {
    let a = powerOf(f32x4.sub(v128.load(at), maximum));
    let b = powerOf(f32x4.sub(v128.load(at + 16), maximum));
    const scales = at + toScales;
    let scaledA = isInteger<Element>() ? f32x4.mul(a, v128.load(scales)) : a;
    let scaledB = isInteger<Element>() ? f32x4.mul(b, v128.load(scales + 16)) : b;
    if (left < 8) {
      a = v128.and(a, firstLanes(left));
      b = v128.and(b, firstLanes(left - 4));
      scaledA = v128.and(scaledA, firstLanes(left));
      scaledB = v128.and(scaledB, firstLanes(left - 4));
    }
    v128.store(at, isInteger<Element>() ? scaledA : a);
    v128.store(at + 16, isInteger<Element>() ? scaledB : b);
    sum = f32x4.add(sum, f32x4.add(a, b));
    if (isInteger<Element>()) {
      // As unsigned integers these order like the floats, and a NaN is above them all.
      largestScaled = i32x4.max_u(largestScaled, i32x4.max_u(scaledA, scaledB));
    }
    if (sizeof<Element>() == 2) scaledSum = f32x4.add(scaledSum, f32x4.add(scaledA, scaledB));
  }
  partial.sum = f32x4.extract_lane(sumAcross(sum), 0);
  partial.step = 1;
  if (isInteger<Element>()) {
    let step = f32x4.extract_lane(unsignedMaxAcross(largestScaled), 0) / LARGEST_CODE;
    if (sizeof<Element>() == 2) step = max(step, f32x4.extract_lane(sumAcross(scaledSum), 0) / MOST_STEPS);
    partial.step = max(step, f32.MIN_NORMAL_VALUE);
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
export function weighKeys(band: Band, first: u32, rows: u32, begin: u32, end: u32, partials: usize): void {
  const integers = band.width != 4;
  const partialStep = partialBytes(band.job.headDim);
  for (let i: u32 = 0; i < rows; i++) {
    const row = band.row(first + i);
    const scores = band.scores(i);
    const largest = integers ? settleScores<i16>(band, row, scores) : settleScores<f32>(band, row, scores);
    changetype<Partial>(partials + i * partialStep).maximum = isNaN(largest) ? rescore(band, row, scores) : largest;
    row.largestStored = isNaN(largest) ? 0 : largest;
  }
  for (let i: u32 = 0; i < rows; i++) {
    const partial = changetype<Partial>(partials + i * partialStep);
    if (band.width == 1) exponentiate<i8>(band, band.row(first + i), band.scores(i), partial);
    else if (integers) exponentiate<i16>(band, band.row(first + i), band.scores(i), partial);
    else exponentiate<f32>(band, band.row(first + i), band.scores(i), partial);
  }
  for (let i: u32 = 0; i < rows && integers; i++) {
    const step = changetype<Partial>(partials + i * partialStep).step;
    roundShares(band.row(first + i), band.scores(i), step, band.shares(i), begin, end);
  }
}
