// Finds the scale s and offset m that make Σ w · (x - s · level - m)² small over a group of weights x, where w is each
// weight's importance and each x takes its nearest level. A lane is one candidate, so no sum runs across lanes.
// There is no fused multiply-add here, so both builds give the same bytes.
import { loadSplat, maxAcross, ROUNDER } from '../lanes';
import { Encoding } from './encoding';

/** Four candidates and their sums, where r is a weight's error and q its level. Each term is multiplied by w. */
@unmanaged
export class Sums {
  rr: v128;
  rq: v128;
  qq: v128;
  r: v128;
  q: v128;
  w: v128;
  scale: v128;
  offset: v128;
}

/** Keeps the fit of a group steady where nearly all its importance lies on one level. */
const RIDGE: f32 = 1e-5;
/** The bytes of a vector for each weight of the longest group. */
export const LEVELS = 32 * 16;

/** A later candidate wins only by a margin, so that rounding noise never chooses between two that are equally good. */
// @inline
export function isClearlyBelow(error: f32, least: f32): bool {
  return error < least * 0.999;
}

/** The signed byte of `table` that each lane's top byte selects, as a float. */
// @inline
function lookUp(table: v128, indices: v128): v128 {
  return f32x4.convert_i32x4_s(i32x4.shr_s(i8x16.swizzle(table, indices), 24));
}

/** Where a weight less its offset falls among the levels. In this order of operands, the NaN of 0 / 0 becomes the lowest. */
// @inline
function placeOf(value: v128, inverse: v128, lowest: v128, highest: v128): v128 {
  return f32x4.pmin(highest, f32x4.pmax(lowest, f32x4.mul(value, inverse)));
}

/** Writes each weight's index among the uneven levels to `chosen`, and the level itself LEVELS bytes further on. */
function roundToUneven(x: usize, sums: Sums, chosen: usize): void {
  const offset = sums.offset;
  const inverse = f32x4.div(f32x4.splat(1), sums.scale);
  for (const end = x + 32 * 4; x < end; x += 4, chosen += 16) {
    const place = placeOf(f32x4.sub(loadSplat(x), offset), inverse, f32x4.splat(-127), f32x4.splat(113));
    // A curve through the levels gives the index of the nearest, or of the one below it. A comparison settles which.
    const slope = f32x4.sub(f32x4.splat(0.087), f32x4.mul(f32x4.abs(place), f32x4.splat(0.0002)));
    const index = f32x4.floor(f32x4.add(f32x4.mul(place, slope), f32x4.splat(7.85)));
    const bytes = i32x4.shl(f32x4.add(index, f32x4.splat(ROUNDER)), 24);
    const below = lookUp(i8x16(-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113), bytes);
    const above = lookUp(i8x16(-104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113, 127), bytes);
    const isAbove = f32x4.gt(f32x4.add(place, place), f32x4.add(below, above));
    v128.store(chosen, f32x4.add(index, v128.and(isAbove, f32x4.splat(1))));
    v128.store(chosen, v128.bitselect(above, below, isAbove), LEVELS);
  }
}

/** Even levels are found on the way. Uneven ones are read, since finding them too would take more registers than x86 has. */
// @inline
function sumErrors(encoding: Encoding, x: usize, importance: usize, sums: Sums, chosen: usize, isUneven: bool): void {
  const scale = sums.scale;
  const offset = sums.offset;
  const inverse = f32x4.div(f32x4.splat(1), scale);
  const lowest = f32x4.splat(<f32>encoding.lowest);
  const highest = f32x4.splat(<f32>encoding.highest);
  let rr = f32x4.splat(0);
  let rq = rr;
  let qq = rr;
  let r = rr;
  let q = rr;
  for (const end = x + encoding.groupValues * 4; x < end; x += 4, importance += 4, chosen += 16) {
    const value = f32x4.sub(loadSplat(x), offset);
    const level = isUneven ? v128.load(chosen, LEVELS) : f32x4.nearest(placeOf(value, inverse, lowest, highest));
    if (!isUneven) v128.store(chosen, level);
    const w = loadSplat(importance);
    const error = f32x4.sub(value, f32x4.mul(scale, level));
    const weightedError = f32x4.mul(w, error);
    const weightedLevel = f32x4.mul(w, level);
    rr = f32x4.add(rr, f32x4.mul(weightedError, error));
    rq = f32x4.add(rq, f32x4.mul(weightedError, level));
    qq = f32x4.add(qq, f32x4.mul(weightedLevel, level));
    r = f32x4.add(r, weightedError);
    q = f32x4.add(q, weightedLevel);
  }
  sums.rr = rr;
  sums.rq = rq;
  sums.qq = qq;
  sums.r = r;
  sums.q = q;
}

/** Rounds a group with the four candidates in `sums`. `chosen` gets a vector for each weight: its level, or the index of an uneven one. */
export function tryCandidates(encoding: Encoding, x: usize, importance: usize, sums: Sums, chosen: usize): void {
  if (encoding.isUneven) {
    roundToUneven(x, sums, chosen);
    sumErrors(encoding, x, importance, sums, chosen, true);
  } else {
    sumErrors(encoding, x, importance, sums, chosen, false);
  }
}

/**
 * Each trial puts the group's ends at two places among the levels, rounds, and then refits the scale and offset to
 * those levels by least squares. The best scale and offset go to `fit`; they are NaN if a weight is not finite.
 */
export function fitGroup(encoding: Encoding, x: usize, importance: usize, sums: Sums, chosen: usize, fit: usize): void {
  let highs = v128.load(x);
  let negatedLows = f32x4.neg(highs);
  for (let i: u32 = 4; i < encoding.groupValues; i += 4) {
    highs = f32x4.pmax(highs, v128.load(x + i * 4));
    negatedLows = f32x4.pmax(negatedLows, f32x4.neg(v128.load(x + i * 4)));
  }
  let low = -f32x4.extract_lane(maxAcross(negatedLows), 0);
  let high = f32x4.extract_lane(maxAcross(highs), 0);
  // An offset that is a multiple of -dmin cannot be positive.
  const ceiling: f32 = encoding.highestMultiple ? 0 : Infinity;
  low = min(low, ceiling);
  if (!encoding.hasOffset) {
    // The ends are then zero and the weight of the largest magnitude.
    if (-low > high) high = low;
    low = 0;
  }
  const inverseTotal = f32x4.div(f32x4.splat(<f32>encoding.hasOffset), sums.w);

  let least: f32 = 0;
  for (let round: u32 = 0; round < encoding.rounds; round++) {
    const lowPlace = v128.load(encoding.trials + round * 32);
    const highPlace = v128.load(encoding.trials + round * 32, 16);
    const scale = f32x4.div(f32x4.splat(high - low), f32x4.sub(highPlace, lowPlace));
    const offset = f32x4.sub(f32x4.splat(low), f32x4.mul(lowPlace, scale));
    sums.scale = scale;
    sums.offset = offset;
    tryCandidates(encoding, x, importance, sums, chosen);

    // Both means are 0 without an offset, which leaves the fit of the scale alone.
    const meanLevel = f32x4.mul(sums.q, inverseTotal);
    const meanError = f32x4.mul(sums.r, inverseTotal);
    const covariance = f32x4.sub(sums.rq, f32x4.mul(meanLevel, sums.r));
    const variance = f32x4.sub(f32x4.mul(sums.qq, f32x4.splat(1 + RIDGE)), f32x4.mul(meanLevel, sums.q));
    const scaleChange = f32x4.div(covariance, f32x4.pmax(variance, f32x4.splat(1e-30)));
    const offsetChange = f32x4.sub(meanError, f32x4.mul(scaleChange, meanLevel));
    const gain = f32x4.add(f32x4.mul(scaleChange, covariance), f32x4.mul(meanError, sums.r));
    const isBarred = f32x4.gt(f32x4.add(offset, offsetChange), f32x4.splat(ceiling));

    // The sums are done with, so their memory holds the four results while the best is picked.
    const results = changetype<usize>(sums);
    v128.store(results, f32x4.sub(sums.rr, v128.andnot(gain, isBarred)));
    v128.store(results, f32x4.add(scale, v128.andnot(scaleChange, isBarred)), 16);
    v128.store(results, f32x4.add(offset, v128.andnot(offsetChange, isBarred)), 32);
    for (let lane: u32 = 0; lane < 4; lane++) {
      const at = results + lane * 4;
      if (round + lane > 0 && !isClearlyBelow(load<f32>(at), least)) continue;
      least = load<f32>(at);
      store<f32>(fit, load<f32>(at, 16));
      store<f32>(fit, load<f32>(at, 32), 4);
    }
  }
}
