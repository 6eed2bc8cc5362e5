// Turns some columns of a panel into floats. It either stores them, a line for each column, or multiplies them at once by one
// row of activations, in the order in which matmul/dense-tiles.ts would. No step of a weight's formula is fused, so a matrix
// gives the bits that its dense f32 form would.
//
// Dense weights of 32 bits are such lines already. Those of 16 bits have two neighbouring columns in each lane of a line.
import { addPairTo, loadSplat, multiplyAdd, onesOf, storePair, unrolled, vectors } from '../lanes';
import { Coding, LINE, Matrix, PANEL } from '../matrix';
import { Eight, Five, Four, numberOf, One, Six, Three, Two } from '../numbers';
import { bitOfColumn } from './codes';
import { widenBfloats, widenCarefully, widenQuickly } from './halves';
import { Run } from './run';
import { unpack, Unpacked } from './unpack';

// What the lines that `walk` reads hold: bytes, named by what is still to be applied to them, or dense weights.
type Scaled = One;
type WithOffsets = Two;
type WithZeroPoints = Three;
type WithBoth = Four;
type Bfloats = Five;
type Halves = Six;
type OddHalves = Eight;

// @inline
function isKind<Kind, Other>(): bool {
  return numberOf<Kind>() == numberOf<Other>();
}

// @inline
function isDense<Kind>(): bool {
  return numberOf<Kind>() >= numberOf<Bfloats>();
}

// @inline
function hasZeroPoints<Kind>(): bool {
  return isKind<Kind, WithZeroPoints>() || isKind<Kind, WithBoth>();
}

/** Column 0 to 3 of the quad at `at`. */
// @inline
function valuesAt<Kind>(at: usize, part: u32, column: u32): v128 {
  if (isDense<Kind>()) {
    const pairs = v128.load(at, (column / 2) * LINE + part * 16);
    if (isKind<Kind, Bfloats>()) return widenBfloats(pairs, column % 2 == 1);
    return isKind<Kind, Halves>() ? widenQuickly(pairs, column % 2 == 1) : widenCarefully(pairs, column % 2 == 1);
  }
  // `at` is three bytes early, so that the load itself brings the wanted byte to the top of each lane.
  const raised = v128.load(at, part * 16 + column);
  return f32x4.convert_i32x4_s(hasZeroPoints<Kind>() ? i32x4.shr_u(raised, 24) : i32x4.shr_s(raised, 24));
}

/** Four rows' whole zero points as floats, from those of eight rows in 16 bits each. */
// @inline
function zeroPointsOf(eight: v128, isUpper: bool): v128 {
  return f32x4.convert_i32x4_s(isUpper ? i32x4.extend_high_i16x8_u(eight) : i32x4.extend_low_i16x8_u(eight));
}

/** With `multiplies`, `at` is the activation of the first column. Otherwise the weights go there. */
// @inline
function walk<Kind>(
  multiplies: bool,
  run: Run,
  blockSize: u32,
  from: usize,
  column: u32,
  end: u32,
  at: usize,
  totals: usize,
): void {
  const hasOffsets = isKind<Kind, WithOffsets>() || isKind<Kind, WithBoth>();
  const sums = vectors(4);
  const scales = vectors(4);
  const offsets = vectors(4);
  const zeroPoints = vectors(4);
  const values = vectors(4);
  const scalesAt = run.scales;
  const offsetsAt = run.offsets;
  let block = column / blockSize;
  if (!isDense<Kind>()) from -= 3;
  do {
    const item = block * LINE;
    for (let part: u32 = 0; part < unrolled(4); part++) {
      if (!isDense<Kind>()) scales[part] = v128.load(scalesAt + item, part * 16);
      if (hasOffsets) offsets[part] = v128.load(offsetsAt + item, part * 16);
    }
    if (hasZeroPoints<Kind>()) {
      for (let pair: u32 = 0; pair < unrolled(2); pair++) {
        const eight = v128.load8x8_u(run.zeros + block * PANEL, pair * 8);
        for (let i: u32 = 0; i < unrolled(2); i++) zeroPoints[2 * pair + i] = zeroPointsOf(eight, i == 1);
      }
      if (run.fractions) {
        const fractions = run.fractions + item;
        for (let part: u32 = 0; part < unrolled(4); part++) {
          zeroPoints[part] = f32x4.add(zeroPoints[part], v128.load(fractions, part * 16));
        }
      }
    }
    const stop = min(end, ++block * blockSize);
    let left: i32 = stop - column;
    do {
      for (let k: u32 = 0; k < unrolled(4); k++) {
        const activation = multiplies ? loadSplat(at + k * 4) : f32x4.splat(0);
        for (let part: u32 = 0; part < unrolled(4); part++) {
          let weights = valuesAt<Kind>(from, part, k);
          if (hasZeroPoints<Kind>()) weights = f32x4.sub(weights, zeroPoints[part]);
          if (!isDense<Kind>()) weights = f32x4.mul(weights, scales[part]);
          if (hasOffsets) weights = f32x4.add(weights, offsets[part]);
          if (multiplies) sums[part] = multiplyAdd(activation, weights, sums[part]);
          else values[part] = weights;
          if (!multiplies && part % 2 == 1) storePair(at, k * LINE + (part / 2) * 32, values[(part / 2) * 2], weights);
        }
        if (left == k + 1) break;
      }
      from += (isDense<Kind>() ? 2 : 1) * LINE;
      at += multiplies ? 16 : 4 * LINE;
      left -= 4;
    } while (left > 0);
    column = stop;
  } while (column < end);
  for (let pair: u32 = 0; pair < unrolled(2); pair++) {
    if (multiplies) addPairTo(totals, pair * 32, sums[2 * pair], sums[2 * pair + 1]);
  }
}

function expandKind<Kind>(
  run: Run,
  blockSize: u32,
  from: usize,
  column: u32,
  end: u32,
  at: usize,
  totals: usize,
): void {
  if (totals) walk<Kind>(true, run, blockSize, from, column, end, at, totals);
  else walk<Kind>(false, run, blockSize, from, column, end, at, 0);
}

function expandAny(
  w: Matrix,
  panel: u32,
  run: Run,
  column: u32,
  end: u32,
  room: usize,
  at: usize,
  totals: usize,
): void {
  const blockSize = w.blockSize;
  if (run.zeros && (run.fractions || w.bits == 8)) {
    // These differences do not fit a byte.
    const from = w.bits == 8 ? w.codesAt(panel, column) : room;
    if (w.bits != 8) unpack(Unpacked.bytes, w, panel, column, end, 0, room);
    if (run.offsets) expandKind<WithBoth>(run, blockSize, from, column, end, at, totals);
    else expandKind<WithZeroPoints>(run, blockSize, from, column, end, at, totals);
  } else if (w.blocks) {
    unpack(Unpacked.differences, w, panel, column, end, w.zeroPoint, room);
    if (run.offsets) expandKind<WithOffsets>(run, blockSize, room, column, end, at, totals);
    else expandKind<Scaled>(run, blockSize, room, column, end, at, totals);
  } else {
    const from = w.codesAt(panel, column);
    if (w.coding == Coding.bf16) expandKind<Bfloats>(run, blockSize, from, column, end, at, totals);
    else if (w.hasOddHalves) expandKind<OddHalves>(run, blockSize, from, column, end, at, totals);
    else expandKind<Halves>(run, blockSize, from, column, end, at, totals);
  }
}

/** Every column names its own block. */
function expandGrouped(w: Matrix, panel: u32, run: Run, column: u32, end: u32, to: usize): void {
  const bits = w.bits;
  const mask = i32x4.splat(onesOf(bits));
  const shared = f32x4.splat(<f32>w.zeroPoint);
  for (; column < end; column++, to += LINE) {
    const block = w.blockOf(column);
    const place = w.placeOf(column);
    const words = run.codes + ((place * bits) / 32) * LINE;
    for (let part: u32 = 0; part < LINE; part += 16) {
      const item = block * LINE + part;
      const codes = v128.and(i32x4.shr_u(v128.load(words + part), bitOfColumn(bits, place)), mask);
      let zeroPoints = run.zeros ? zeroPointsOf(v128.load8x8_u(run.zeros + block * PANEL + part / 4), false) : shared;
      if (run.fractions) zeroPoints = f32x4.add(zeroPoints, v128.load(run.fractions + item));
      const weights = f32x4.mul(f32x4.sub(f32x4.convert_i32x4_s(codes), zeroPoints), v128.load(run.scales + item));
      v128.store(to + part, run.offsets ? f32x4.add(weights, v128.load(run.offsets + item)) : weights);
    }
  }
}

/**
 * Returns the address of the floats, which is `to` unless the matrix holds them already. `run` is the whole panel, and `room` has
 * a line for each quad.
 */
export function expand(w: Matrix, panel: u32, run: Run, column: u32, end: u32, room: usize, to: usize): usize {
  if (w.bits == 32) return w.codesAt(panel, column);
  if (w.groupIndex) expandGrouped(w, panel, run, column, end, to);
  else expandAny(w, panel, run, column, end, room, to, 0);
  return to;
}

/** Adds to a line of totals. It takes neither a groupIndex nor weights of 32 bits. */
// @inline
export function expandAndMultiply(
  w: Matrix,
  panel: u32,
  run: Run,
  column: u32,
  end: u32,
  room: usize,
  x: usize,
  totals: usize,
): void {
  expandAny(w, panel, run, column, end, room, x, totals);
}
