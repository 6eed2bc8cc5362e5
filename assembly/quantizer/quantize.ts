// Floats to the bytes of ggml's blocks. The kernel knows no type: an Encoding describes it. For each block,
//
//   1. search.ts finds each group's scale and offset as floats;
//   2. the values near them that the block can store are tried, and the best gives the group's codes;
//   3. the runs move the bits of these fields to where the type keeps them.
//
// A block with a NaN or an infinity, or whose scale is past the largest half float, is all ones, which
// every type reads as NaN.
import { floatToHalf, halfToFloat } from '../halves';
import { clamp, loadSplat, maxAcross, splatLane, sumAcross } from '../lanes';
import { BitRun, BlockField, Encoding } from './encoding';
import { fitGroup, isClearlyBelow, LEVELS, Sums, tryCandidates } from './search';

// @shared
@unmanaged
export class Quantizing {
  encoding: Encoding;
  cols: u32;
  x: usize;
  importance: usize;
  out: usize;
}

/** The scratch has the block's fields, then each group's fitted scale and offset, the sums, the importances and the levels. */
const FITS = 304;
const SUMS = 432;
const IMPORTANCE = 560;
const CHOSEN = 1584;

export function quantizeGgmlScratchBytes(): u32 {
  return CHOSEN + 2 * LEVELS;
}

/** Added to every importance, of which a group's largest is made 1, so that no weight counts for nothing. */
const LEAST_IMPORTANCE: f32 = 1e-5;

/** Returns the total in every lane. */
function normalize(from: usize, to: usize, count: u32): v128 {
  let largest = f32x4.splat(1e-37);
  for (let i: u32 = 0; i < count; i += 4) largest = f32x4.pmax(largest, v128.load(from + i * 4));
  largest = maxAcross(largest);
  let total = f32x4.splat(0);
  for (let i: u32 = 0; i < count; i += 4) {
    const share = f32x4.add(f32x4.div(v128.load(from + i * 4), largest), f32x4.splat(LEAST_IMPORTANCE));
    v128.store(to + i * 4, share);
    total = f32x4.add(total, share);
  }
  return sumAcross(total);
}

/** Stores the first lane as a half float, and returns all four as half floats would hold them. A zero has no sign. */
function storeHalf(at: usize, values: v128): v128 {
  const signed = floatToHalf(values);
  const halves = v128.andnot(signed, i32x4.eq(signed, i32x4.splat(0x8000)));
  v128.store16_lane(at, halves, 0);
  return halfToFloat(halves);
}

/** Of one member of each group's fit, the value of the largest magnitude, or a NaN if there is one. */
function extremeOf(fits: usize, groups: u32): f32 {
  let extreme: f32 = 0;
  for (let group: u32 = 0; group < groups; group++) {
    const value = load<f32>(fits + group * 8);
    if (abs(value) > abs(extreme) || value != value) extreme = value;
  }
  return extreme;
}

/** Step 2 for one group. `d` and `minusDmin` are used only where scales are multiples. */
function settleGroup(encoding: Encoding, x: usize, group: u32, d: v128, minusDmin: v128, scratch: usize): void {
  const count = encoding.groupValues;
  const sums = changetype<Sums>(scratch + SUMS);
  const isMultiple = encoding.highestMultiple != 0;
  const lowest = f32x4.splat(<f32>encoding.lowestMultiple);
  const highest = f32x4.splat(<f32>encoding.highestMultiple);
  const fittedScale = loadSplat(scratch + FITS + group * 8);
  // Not loaded like the scale: the 256-bit pass of Node 26 would try to join the two, and abort the process.
  const fittedOffset = splatLane(v128.load64_zero(scratch + FITS + group * 8), 1);
  let least: f32 = 0;
  for (let round = 0; round < (isMultiple && encoding.hasOffset ? 3 : 1); round++) {
    // The candidates for the scale, as the block stores them.
    let stored = fittedScale;
    let offsetMultiple = lowest;
    if (isMultiple) {
      stored = clamp(f32x4.add(multipleBelow(fittedScale, d), f32x4(0, 1, -1, 2)), lowest, highest);
      offsetMultiple = f32x4.add(multipleBelow(fittedOffset, minusDmin), f32x4.splat(1 - <f32>round));
      offsetMultiple = clamp(offsetMultiple, lowest, highest);
      sums.scale = f32x4.mul(stored, d);
      sums.offset = f32x4.mul(offsetMultiple, minusDmin);
    } else {
      stored = storeHalf(scratch + BlockField.D, f32x4.mul(stored, f32x4(1, 0.998, 1.002, 1.004)));
      sums.scale = stored;
      sums.offset = storeHalf(scratch + BlockField.Dmin, fittedOffset);
    }
    tryCandidates(encoding, x, scratch + IMPORTANCE + group * count * 4, sums, scratch + CHOSEN);

    // Each lane's error is in the first vector of the sums, and its stored scale goes in the second.
    sums.rq = stored;
    for (let lane = 0; lane < 4; lane++) {
      const at = scratch + SUMS + lane * 4;
      if (round + lane > 0 && !isClearlyBelow(load<f32>(at), least)) continue;
      least = load<f32>(at);
      store<f32>(scratch + FITS + group * 8, load<f32>(at, 16));
      store<u8>(scratch + BlockField.ScaleMultiples + group, <i32>load<f32>(at, 16) + encoding.multipleBias);
      store<u8>(scratch + BlockField.OffsetMultiples + group, <i32>f32x4.extract_lane(offsetMultiple, 0));
      for (let i: u32 = 0; i < count; i++)
        store<u8>(
          scratch + BlockField.Codes + group * count + i,
          <i32>load<f32>(scratch + CHOSEN + i * 16 + lane * 4) + encoding.codeBias,
        );
    }
  }
  if (!isMultiple) storeHalf(scratch + BlockField.D, loadSplat(scratch + FITS));
}

/** floor(value / unit), or 0 where that is NaN, as for a unit of 0. */
// @inline
function multipleBelow(value: v128, unit: v128): v128 {
  const multiple = f32x4.floor(f32x4.div(value, unit));
  return v128.and(multiple, f32x4.eq(multiple, multiple));
}

function writeBlock(encoding: Encoding, fields: usize, block: usize): void {
  const exponents = 0x7c00;
  if (
    (load<u16>(fields + BlockField.D) & exponents) == exponents ||
    (load<u16>(fields + BlockField.Dmin) & exponents) == exponents
  ) {
    memory.fill(block, 0xff, encoding.blockBytes);
    return;
  }
  for (let index: u32 = 0; index < encoding.runCount; index++) {
    const run = changetype<BitRun>(encoding.runs + index * offsetof<BitRun>());
    const from = fields + run.field;
    const to = block + run.byte;
    const count = run.count;
    const fromBit = run.fromBit;
    const toBit = run.toBit;
    const mask: u32 = (1 << run.width) - 1;
    // The run that holds a byte's lowest bits comes first, and clears the byte.
    const kept: u32 = toBit ? 0xff : 0;
    for (let i: u32 = 0; i < count; i++)
      store<u8>(to + i, ((<u32>load<u8>(to + i)) & kept) | ((((<u32>load<u8>(from + i)) >> fromBit) & mask) << toBit));
  }
}

/** Quantizes rows [begin, end). */
export function quantizeGgml(begin: u32, end: u32, scratch: usize, job: Quantizing): void {
  const encoding = job.encoding;
  const count = encoding.groupValues;
  const groups = encoding.blockValues / count;
  const blocksPerRow = job.cols / encoding.blockValues;
  const sums = changetype<Sums>(scratch + SUMS);
  for (let block = begin * blocksPerRow; block < end * blocksPerRow; block++) {
    const x = job.x + block * encoding.blockValues * 4;
    const importance = job.importance + (block % blocksPerRow) * encoding.blockValues * 4;
    for (let group: u32 = 0; group < groups; group++) {
      const at = group * count * 4;
      sums.w = normalize(importance + at, scratch + IMPORTANCE + at, count);
      fitGroup(encoding, x + at, scratch + IMPORTANCE + at, sums, scratch + CHOSEN, scratch + FITS + group * 8);
    }
    // The largest scale takes the multiple of the largest magnitude, and so does the largest offset.
    const farthest = <f32>(encoding.lowestMultiple ? encoding.lowestMultiple : encoding.highestMultiple);
    const d = storeHalf(scratch + BlockField.D, f32x4.splat(extremeOf(scratch + FITS, groups) / farthest));
    const dmin = storeHalf(scratch + BlockField.Dmin, f32x4.splat(-extremeOf(scratch + FITS + 4, groups) / farthest));
    for (let group: u32 = 0; group < groups; group++)
      settleGroup(encoding, x + group * count * 4, group, d, f32x4.neg(dmin), scratch);
    writeBlock(encoding, scratch, job.out + block * encoding.blockBytes);
  }
}
