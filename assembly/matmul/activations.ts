// Quantizes activations to int8, and lays them out in the order in which the integer kernels read them.
//
//   by block  code = rne(x · inverse), with the scale and its inverse of activation-scales.ts
//   by row    code = clamp(rne(x · (1 / scale)) + zero point, -128, 127), with the scale and zero point of qparams.ts
//
// The layout is [run][row][slice], so that the tiles pass through one run of weights reading memory from front to back. A slice is
// a header and then the codes of 16 or 32 columns, which stand for 0 past the last column. The byte forms get a byte for each.
// The others get 16 bits, with the zero point already subtracted, in the order 0, 2, 1, 3 of each quad. The magnitudes
// form gets four magnitudes and then four signs for each quad.
import { clamp, clear, loadSplat, lookUp, ROUNDER, swapHalves } from '../lanes';
import { Matrix } from '../matrix';
import { chooseQParams } from '../qparams';
import { fieldBits } from '../weights/codes';
import { findScales, scalesScratchBytes } from './activation-scales';
import { DotForm, isNarrow, takesBytes } from './dot';
import { IntegerProduct } from './integer-product';
import { bitsOf, isTile } from './kinds';

// The fields of a header, by their places. No vector is loaded from place 0, since V8 cannot widen a splat that has no offset.
/** The flags below. */
export const PLACE: u32 = 0;
/** The block's scale, or NaN if it holds a NaN or an infinity. The last slice of a block has it. */
export const SCALE: u32 = 4;
/** The sum of the block's codes less their zero point, as a float. The last slice has it too. */
export const SUM: u32 = 8;
/**
 * Minus the sum of the codes, times the weights' zero point if all blocks share one. A narrow form has this in every slice, with
 * 16 bits for each half of an output's lane. The others have it for the whole block, in its first slice.
 */
export const ZERO_TERM: u32 = 12;
/** Minus the row's zero point. */
export const ROW_ZERO: u32 = 16;
/** In its place for the magnitudes form: what the signs add to a block's term. It is part of that if all blocks share a zero point. */
export const SIGN_TERM: u32 = 16;
// @shared
export const SLICE_HEADER: u32 = 20;

/** The block began in an earlier slice. */
export const CONTINUES: u32 = 1;
/** The block ends in a later slice. */
export const UNFINISHED: u32 = 2;

// @inline
export function sliceBytes(form: DotForm, columns: u32): u32 {
  return SLICE_HEADER + (takesBytes(form) ? columns : 2 * columns);
}

/**
 * Stores 16 columns for a 16-bit form. With fields of `width` bits left in the lanes of the codes, each activation makes up for
 * the field below its own, as dot.ts explains. Each 32-bit lane here is one step.
 */
// @inline
function storePairs(to: usize, width: u32, belowMask: v128, low: v128, high: v128): void {
  // No shuffle: V8 may have joined `low` and `high`, and that of Node 24 miscompiles a shuffle of the lower half.
  const order = i8x16(0, 1, 4, 5, 2, 3, 6, 7, 8, 9, 12, 13, 10, 11, 14, 15);
  let first = lookUp(low, order);
  let second = lookUp(high, order);
  if (width) {
    let belowFirst = i64x2.shl(first, 32);
    let belowSecond = i64x2.shl(second, 32);
    if (width == 4) {
      belowFirst = v128.and(v128.shuffle<u32>(first, first, 0, 2, 0, 1), belowMask);
      belowSecond = v128.and(v128.shuffle<u32>(second, second, 0, 2, 0, 1), belowMask);
    } else if (width == 2) {
      belowFirst = v128.and(v128.shuffle<u32>(first, second, 0, 6, 0, 1), belowMask);
      belowSecond = v128.shuffle<u32>(first, second, 2, 3, 4, 5);
    }
    first = i16x8.sub(first, i16x8.shl(belowFirst, width));
    second = i16x8.sub(second, i16x8.shl(belowSecond, width));
  }
  v128.store(to, first);
  v128.store(to + 16, second);
}

/** Stores 16 columns for the magnitudes form, and gives the sum of the negative ones. */
// @inline
function storeMagnitudes(to: usize, low: v128, high: v128): i32 {
  const zero = i16x8.splat(0);
  const codes = i8x16.narrow_i16x8_s(low, high);
  const magnitudes = i8x16.abs(codes);
  const signs = v128.xor(i8x16.lt_s(codes, zero), i8x16.splat(-128));
  v128.store(to, v128.shuffle<u32>(magnitudes, signs, 0, 4, 1, 5));
  v128.store(to + 16, v128.shuffle<u32>(magnitudes, signs, 2, 6, 3, 7));
  const pairs = i32x4.extadd_pairwise_i16x8_s(i16x8.add(i16x8.min_s(low, zero), i16x8.min_s(high, zero)));
  const halves = i32x4.add(pairs, swapHalves(pairs));
  return i32x4.extract_lane(halves, 0) + i32x4.extract_lane(halves, 1);
}

// @inline
function roundedCodes(byRow: bool, values: v128, inverse: v128, least: v128, most: v128): v128 {
  const scaled = f32x4.mul(values, inverse);
  const rounder = f32x4.splat(ROUNDER);
  return i32x4.sub(f32x4.add(byRow ? clamp(scaled, least, most) : scaled, rounder), rounder);
}

/** The codes of eight columns less their zero point. */
// @inline
function eightCodes(byRow: bool, x: usize, inverse: v128, least: v128, most: v128): v128 {
  return i16x8.narrow_i32x4_s(
    roundedCodes(byRow, v128.load(x), inverse, least, most),
    roundedCodes(byRow, v128.load(x, 16), inverse, least, most),
  );
}

/**
 * Prepares `left` columns of a row, which are whole slices, from the start of a block on. `scales` is at that block's pair from
 * activation-scales.ts, or at the row's. `zeroPoint` is the row's.
 */
// @inline
function prepareRun(
  byRow: bool,
  product: IntegerProduct,
  x: usize,
  left: i32,
  to: usize,
  scales: usize,
  zeroPoint: i32,
): void {
  const w = product.w;
  const form = product.form;
  const blockSize: i32 = w.blockSize;
  const sliceColumns: i32 = product.sliceColumns;
  const asBytes = ASC_FEATURE_RELAXED_SIMD && takesBytes(form);
  const asMagnitudes = ASC_FEATURE_RELAXED_SIMD && !byRow && form == DotForm.magnitudes;
  const factor: i32 = w.zeros ? -1 : product.flip - w.centre;
  const shift = byRow && asBytes ? zeroPoint : 0;
  const width = fieldBits(bitsOf(product.kind));
  const isWide = form == DotForm.wide;
  const uncutWidth = isTile(product.kind) || (isWide && width == 8) ? 0 : width;
  const belowMask = isWide ? i32x4(0, -1, 0, -1) : i32x4(0, -1, -1, -1);
  const least = f32x4.splat(f32(-zeroPoint - 128));
  const most = f32x4.splat(f32(-zeroPoint + 127));

  for (; left > 0; left -= blockSize) {
    let count = min(left, blockSize);
    const inverse = loadSplat(scales + 4);
    const firstHeader = to;
    let header: usize;
    let total = 0;
    let shifts = 0;
    let negatives = 0;
    do {
      header = to;
      to += SLICE_HEADER;
      let sums = i16x8.splat(0);
      for (const stop = count - sliceColumns; count > stop; count -= 16, x += 64) {
        const low = eightCodes(byRow, x, inverse, least, most);
        const high = eightCodes(byRow, x + 32, inverse, least, most);
        sums = i16x8.add(sums, i16x8.add(low, high));
        if (asBytes) {
          const zero = i16x8.splat(<i16>shift);
          v128.store(
            to,
            byRow ? i8x16.narrow_i16x8_s(i16x8.add(low, zero), i16x8.add(high, zero)) : i8x16.narrow_i16x8_s(low, high),
          );
          to += 16;
        } else {
          if (asMagnitudes) negatives += storeMagnitudes(to, low, high);
          else storePairs(to, uncutWidth, belowMask, low, high);
          to += 32;
        }
      }
      // In every form columns 0 and 1 of a quad meet the lower half of a lane, and columns 2 and 3 the upper half.
      const pairs = i32x4.extadd_pairwise_i16x8_s(sums);
      const halves = i32x4.add(pairs, swapHalves(pairs));
      const lower = i32x4.extract_lane(halves, 0);
      const upper = i32x4.extract_lane(halves, 1);
      const halfShift = shift * (sliceColumns >> 1);
      total += lower + upper;
      shifts += 2 * halfShift;
      store<i16>(header + ZERO_TERM, (lower + halfShift) * factor);
      store<i16>(header + ZERO_TERM + 2, (upper + halfShift) * factor);
      store<u32>(header + PLACE, (header == firstHeader ? 0 : CONTINUES) | (count > 0 ? UNFINISHED : 0));
    } while (count > 0);
    const signTerm = asMagnitudes ? 128 * total - negatives : 0;
    if (asMagnitudes) store<i32>(firstHeader + SIGN_TERM, signTerm);
    if (!isNarrow(form)) store<i32>(firstHeader + ZERO_TERM, (total + shifts) * factor + (w.zeros ? 0 : signTerm));
    store<f32>(header + SCALE, load<f32>(scales));
    store<f32>(header + SUM, <f32>total);
    if (byRow) store<i32>(header + ROW_ZERO, -zeroPoint);
    else scales += 8;
  }
}

/** The scratch is the scales of a row, and then room for a copy of it. */
export function preparingScratchBytes(product: IntegerProduct): u32 {
  return scalesScratchBytes(product.w) + product.columnOf(product.w.blocks) * 4;
}

/** A row as the weights are stored, in whole slices: the row itself, or a copy at `room`. The copy leaves all other places alone. */
// @inline
function arrangeRow(w: Matrix, x: usize, columns: u32, room: usize): usize {
  const cols = w.cols;
  if (w.groupIndex) {
    for (let to = w.groupIndex, end = x + cols * 4; x < end; x += 4, to += 8)
      store<u32>(room + load<u32>(to) * 4, load<u32>(x));
  } else if (columns == cols) {
    return x;
  } else {
    memory.copy(room, x, cols * 4);
  }
  return room;
}

/** Prepares the rows from `begin` to `end`. */
export function prepareActivations(begin: u32, end: u32, scales: usize, product: IntegerProduct): void {
  const w = product.w;
  const columns = product.columnOf(w.blocks);
  const runBlocks = product.runBlocks;
  const byRow = product.dialect >= 0;
  const room = scales + scalesScratchBytes(w);
  if (columns != w.cols) clear(room, columns * 4);
  for (let row = begin; row < end; row++) {
    const x = arrangeRow(w, product.x + row * w.cols * 4, columns, room);
    if (byRow) {
      if (product.shared) {
        store<f32>(scales, load<f32>(product.shared));
        store<i32>(scales, load<i32>(product.shared, 4), 8);
      } else {
        chooseQParams(1, columns, product.dialect, -128, 127, 255, x, scales, scales + 8);
      }
      store<f32>(scales, 1 / load<f32>(scales), 4);
    } else {
      findScales(w, x, columns, scales);
    }
    for (let block: u32 = 0, before: u32 = 0; block < w.blocks; block += runBlocks) {
      const bytes = product.bytesInRun(before);
      const to = product.prepared + product.m * before + row * bytes;
      const column = block * w.blockSize;
      const count = min(runBlocks * w.blockSize, columns - column);
      if (byRow) prepareRun(true, product, x + column * 4, count, to, scales, load<i32>(scales, 8));
      else prepareRun(false, product, x + column * 4, count, to, scales + block * 8, 0);
      before += bytes;
    }
  }
}
