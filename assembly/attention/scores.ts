// From a row's dot products to its scores, and their maximum.
//
//   score = cap(dot · factor) + bias + the mask's term      (with integers, the dot is first multiplied by the key's scale)
//   cap(x) = softcap · tanh(x / softcap), or x without a soft cap
//
// The loops take 8 keys at a time, as two vectors with the same operations, which V8 can join into one of 256 bits. The last
// few keys have a copy of the loop's body, since the two vectors are masked differently there.
import { tanh } from '../exp';
import { firstLanes, maxAcross, splatLane, storePair, unrolled, vectors } from '../lanes';
import { elementOf } from './cache';
import { Band, Row } from './job';
import { Cache } from './layout';

// @inline
function capped(x: v128, softcap: f32): v128 {
  return f32x4.mul(tanh(f32x4.div(x, f32x4.splat(softcap))), f32x4.splat(softcap));
}

/** Caps `count` scores, and the rest of their last 8. */
function capScores(at: usize, count: i32, softcap: f32): void {
  for (; count > 0; count -= 8, at += 32) {
    const low = v128.load(at);
    const high = v128.load(at + 16);
    storePair(at, 0, capped(low, softcap), capped(high, softcap));
  }
}

/** Multiplies a row's scores by `factor`, and may add their terms. Returns the largest, or NaN if f32 overflows. */
function scaleScores<Element>(band: Band, row: Row, scores: usize, factor: f32, addsTerms: bool): f32 {
  const factors = f32x4.splat(factor);
  const toScales = band.scales(false) - scores;
  const hasBias = addsTerms && row.bias != 0;
  const hasMask = addsTerms && band.job.additive != 0;
  const toBias = band.termsOf(true, row) - scores;
  const toMask = band.termsOf(false, row) - scores;
  const pair = vectors(2);
  let maximum = f32x4.splat(-Infinity);
  // Terms stay out of this sum, as masks often hold the lowest float. One that is NaN shows in the powers.
  let sum = f32x4.splat(0);
  let at = scores + row.begin * 4;
  let left: i32 = row.end - row.begin;
  for (let isLast = 0; isLast < unrolled(2); isLast++) {
    for (; left > (isLast ? 0 : 7); left -= 8, at += 32) {
      const scales = at + toScales;
      for (let i = 0; i < unrolled(2); i++) {
        const dots = v128.load(at + i * 16);
        const scaled = isInteger<Element>() ? f32x4.mul(f32x4.convert_i32x4_s(dots), v128.load(scales + i * 16)) : dots;
        pair[i] = f32x4.mul(scaled, factors);
        if (isLast) pair[i] = v128.and(pair[i], firstLanes(left - 4 * i));
      }
      sum = f32x4.add(sum, f32x4.add(pair[0], pair[1]));
      if (hasBias) {
        const terms = at + toBias;
        for (let i = 0; i < unrolled(2); i++) pair[i] = f32x4.add(pair[i], v128.load(terms + i * 16));
      }
      if (hasMask) {
        const terms = at + toMask;
        for (let i = 0; i < unrolled(2); i++) pair[i] = f32x4.add(pair[i], v128.load(terms + i * 16));
      }
      for (let i = 0; i < unrolled(2); i++) {
        if (isLast) pair[i] = v128.bitselect(pair[i], splatLane(pair[0], 0), firstLanes(left - 4 * i));
      }
      storePair(at, 0, pair[0], pair[1]);
      maximum = f32x4.pmax(maximum, f32x4.pmax(pair[0], pair[1]));
      if (isLast) break;
    }
  }
  const largest = f32x4.extract_lane(maxAcross(maximum), 0);
  return i32x4.all_true(f32x4.lt(f32x4.abs(sum), f32x4.splat(Infinity))) && abs(largest) < Infinity ? largest : NaN;
}

function wideScore(band: Band, row: Row, place: u32, room: usize): f64 {
  const job = band.job;
  const slot = band.slotAt(place);
  const plain = job.k + band.kvHead * job.headStep + slot * job.keyStep;
  let score: f64 = 0;
  for (let i: u32 = 0; i < job.headDim; i++) {
    const key = job.cache
      ? elementOf(changetype<Cache>(job.cache), false, band.kvHead, slot, i)
      : <f64>load<f32>(plain + i * 4);
    score += key * load<f32>(job.q + row.offset + i * 4);
  }
  score *= job.scale;
  if (job.softcap != 0 && abs(score) < Infinity) {
    store<f32>(room, <f32>score);
    capScores(room, 1, job.softcap);
    score = load<f32>(room);
  }
  if (row.bias) score += load<f32>(band.termsOf(true, row) + place * 4);
  if (job.additive) score += load<f32>(band.termsOf(false, row) + place * 4);
  return abs(score) < Infinity ? score : NaN;
}

/**
 * For scores that overflow f32: works them out again in f64, stores them less their maximum, and returns that maximum.
 * If an input is not finite, they are all NaN.
 */
function rescore(band: Band, row: Row, scores: usize): f64 {
  const room = scores + row.end * 4;
  let maximum: f64 = -Infinity;
  for (let place = row.begin; place < row.end; place++) maximum = max(maximum, wideScore(band, row, place, room));
  for (let place = row.begin; place < row.end; place++) {
    store<f32>(scores + place * 4, <f32>(wideScore(band, row, place, room) - maximum));
  }
  return maximum;
}

/** Turns a row's dot products into scores, sets its `largestStored`, and returns the true maximum. */
// @inline
export function settleScores<Element>(band: Band, row: Row, scores: usize): f64 {
  const softcap = band.job.softcap;
  let largest = scaleScores<Element>(band, row, scores, row.factor, softcap == 0);
  if (softcap != 0 && !isNaN(largest)) {
    capScores(scores + row.begin * 4, row.end - row.begin, softcap);
    largest = scaleScores<f32>(band, row, scores, 1, true);
  }
  row.largestStored = isNaN(largest) ? 0 : largest;
  return isNaN(largest) ? rescore(band, row, scores) : largest;
}
