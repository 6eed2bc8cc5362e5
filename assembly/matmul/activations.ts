// Quantizes activations to int8 and lays them out as the integer kernels read them.
//
//   by block  a = max|x|, code = rne(x · (127 / a)), scale = a / 127. Where 127 / a overflows, the codes are 0.
//   by row    code = clamp(rne(x · (1 / scale)) + zeroPoint, -128, 127) - zeroPoint, which needs the WIDE form's 16 bits.
//
// For each weight block a row holds a header, then 4 bytes for each step of dot.ts. Columns past the last are 0.
import { clamp, ceilDiv, integerSumAcross, loadOrZero, magnitudeBits, ROUNDER } from '../lanes';
import { swapHalves, swapNeighbours, unsignedMaxAcross } from '../lanes';
import { Matrix, UNIT } from '../matrix';
import { SHORT, stepColumns, stepsPerTurn, turnColumns, WIDE } from './dot';

export const HEADER: u32 = 16;
/** f32; NaN if the block holds a NaN or an infinity. */
export const HEADER_SCALE: u32 = 0;
/** The sum of the block's codes as i32, negated. SHORT has it as two i16, one for each lane of an output. */
export const HEADER_MINUS_SUM: u32 = 4;
/** That sum as f32. */
export const HEADER_SUM: u32 = 8;

// @inline
export function preparedRowBytes(w: Matrix, form: u32): u32 {
  return w.blocks * HEADER + ceilDiv(w.cols, turnColumns(form)) * stepsPerTurn(form) * 4;
}

/** Of a whole block, with its header. */
// @inline
export function preparedBlockBytes(w: Matrix, form: u32): u32 {
  return HEADER + (w.blockSize / stepColumns(form)) * 4;
}

// @inline
function lessScaled(fields: v128, previous: v128, bits: u32): v128 {
  return i16x8.sub(fields, i16x8.shl(previous, bits));
}

// @inline
function storeWideFour(at: usize, codes: v128): void {
  const fields = v128.shuffle<u16>(codes, codes, 0, 4, 1, 5, 2, 6, 3, 7);
  v128.store(at, lessScaled(fields, v128.shuffle<u32>(fields, i32x4.splat(0), 4, 4, 1, 2), 4));
}

/** `low` and `high` hold the 16 codes of a unit in column order, in 16 bits each. */
// @inline
function storeUnit(at: usize, form: u32, bits: u32, low: v128, high: v128): void {
  if (ASC_FEATURE_RELAXED_SIMD) {
    if (form != WIDE) {
      const bytes = i8x16.narrow_i16x8_s(low, high);
      if (bits == 4) v128.store(at, i8x16.shuffle(bytes, bytes, 0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15));
      else v128.store(at, i8x16.shuffle(bytes, bytes, 0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
      return;
    }
  }
  if (bits == 4) {
    storeWideFour(at, low);
    storeWideFour(at + 16, high);
  } else if (bits == 8) {
    v128.store(at, v128.shuffle<u16>(low, low, 0, 2, 1, 3, 4, 6, 5, 7));
    v128.store(at + 16, v128.shuffle<u16>(high, high, 0, 2, 1, 3, 4, 6, 5, 7));
  } else {
    const first = v128.shuffle<u16>(low, high, 0, 8, 1, 9, 2, 10, 3, 11);
    const second = v128.shuffle<u16>(low, high, 4, 12, 5, 13, 6, 14, 7, 15);
    v128.store(at, lessScaled(first, v128.shuffle<u32>(first, i32x4.splat(0), 4, 4, 1, 2), 2));
    v128.store(at + 16, lessScaled(second, v128.shuffle<u32>(first, second, 3, 4, 5, 6), 2));
  }
}

// @inline
function roundedCodes(byRow: bool, values: v128, inverse: v128, least: v128, most: v128): v128 {
  const scaled = f32x4.mul(values, inverse);
  const rounder = f32x4.splat(ROUNDER);
  return i32x4.sub(f32x4.add(byRow ? clamp(scaled, least, most) : scaled, rounder), rounder);
}

// @inline
function largestMagnitude(x: usize, count: i32): v128 {
  let largest = i32x4.splat(0);
  for (; count >= 8; count -= 8, x += 32) {
    largest = i32x4.max_u(largest, i32x4.max_u(magnitudeBits(v128.load(x)), magnitudeBits(v128.load(x + 16))));
  }
  for (; count > 0; count -= 4, x += 16) largest = i32x4.max_u(largest, magnitudeBits(loadOrZero(x, count)));
  return unsignedMaxAcross(largest);
}

/** The sums of the codes that meet each of an output's two lanes, in the block of 32 at `codes`. */
// @inline
function laneSums(codes: usize): v128 {
  const steps = i16x8.add(
    i16x8.extadd_pairwise_i8x16_s(v128.load(codes)),
    i16x8.extadd_pairwise_i8x16_s(v128.load(codes + 16)),
  );
  const pairs = i16x8.add(steps, swapNeighbours(steps));
  return i16x8.add(pairs, swapHalves(pairs));
}

// @inline
function prepareRow(byRow: bool, w: Matrix, form: u32, x: usize, to: usize, scale: f32, zeroPoint: i32): void {
  const bits = w.bits;
  const blockSize: i32 = w.blockSize;
  const unitStep = (UNIT / stepColumns(form)) * 4;
  const least = f32x4.splat(f32(-zeroPoint - 128));
  const most = f32x4.splat(f32(-zeroPoint + 127));
  let inverse = f32x4.splat(byRow ? 1 / scale : 0);

  for (let left: i32 = w.cols; left > 0; left -= blockSize) {
    let count = min(left, blockSize);
    if (!byRow) {
      const largest = f32x4.extract_lane(largestMagnitude(x, count), 0);
      const steps: f32 = 127 / largest;
      inverse = f32x4.splat(select<f32>(steps, 0, steps < <f32>Infinity));
      scale = select<f32>(largest / 127, NaN, largest < <f32>Infinity);
    }
    const header = to;
    let sum = i16x8.splat(0);
    for (to += HEADER; count > 0; count -= UNIT, x += UNIT * 4, to += unitStep) {
      const low = i16x8.narrow_i32x4_s(
        roundedCodes(byRow, loadOrZero(x, count), inverse, least, most),
        roundedCodes(byRow, loadOrZero(x + 16, count - 4), inverse, least, most),
      );
      const high = i16x8.narrow_i32x4_s(
        roundedCodes(byRow, loadOrZero(x + 32, count - 8), inverse, least, most),
        roundedCodes(byRow, loadOrZero(x + 48, count - 12), inverse, least, most),
      );
      sum = i32x4.add(sum, i32x4.extadd_pairwise_i16x8_s(i16x8.add(low, high)));
      storeUnit(to, form, bits, low, high);
    }
    const total = i32x4.extract_lane(integerSumAcross(sum), 0);
    store<f32>(header + HEADER_SCALE, scale);
    store<f32>(header + HEADER_SUM, <f32>total);
    if (form == SHORT) {
      if (left <= <i32>UNIT) v128.store(to, i32x4.splat(0));
      v128.store32_lane(header + HEADER_MINUS_SUM, i16x8.neg(laneSums(header + HEADER)), 0);
    } else {
      store<i32>(header + HEADER_MINUS_SUM, -total);
    }
  }
}

/** Prepares `m` rows. With `scales` and `zeroPoints`, one of each a row, it quantizes by row; with 0, by block. */
export function prepareActivations(
  w: Matrix,
  form: u32,
  x: usize,
  m: u32,
  scales: usize,
  zeroPoints: usize,
  prepared: usize,
): void {
  const rowBytes = preparedRowBytes(w, form);
  for (let row: u32 = 0; row < m; row++, x += w.cols * 4, prepared += rowBytes) {
    if (scales) prepareRow(true, w, WIDE, x, prepared, load<f32>(scales + row * 4), load<i32>(zeroPoints + row * 4));
    else prepareRow(false, w, form, x, prepared, 0, 0);
  }
}
