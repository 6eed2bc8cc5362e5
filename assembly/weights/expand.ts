// Turns some columns of a panel into floats. It either stores them, a line for each column, or multiplies them at once by one
// row of activations, in the order in which matmul/dense-tiles.ts would. No step of a weight's formula is fused, so a matrix
// gives the bits that its dense f32 form would.
//
// Dense weights of 32 bits are such lines already. Those of 16 bits have two neighbouring columns in each lane of a line.
import { addTo, loadBytes, loadSplat, multiplyAdd, onesOf, unrolled, vectors } from '../lanes';
import { Coding, LINE, Matrix, PANEL } from '../matrix';
import { Five, Four, numberOf, One, Six, Three, Two } from '../numbers';
import { bitOfColumn } from './codes';
import { widenBfloats, widenCarefully, widenQuickly } from './halves';
import { Run } from './run';
import { unpackPairs } from './unpack';

// What the lines that `walk` reads hold: unpacked codes with more and more of the formula, or dense weights.
type Scaled = One;
type WithOffsets = Two;
type WithFractions = Three;
type Bfloats = Four;
type Halves = Five;
type OddHalves = Six;

// @inline
function isKind<Kind, Other>(): bool {
  return numberOf<Kind>() == numberOf<Other>();
}

// @inline
function isDense<Kind>(): bool {
  return numberOf<Kind>() >= numberOf<Bfloats>();
}

/** Column 0 to 3 of the quad at `at`: a dense weight, or a code less its whole zero point. */
// @inline
function valuesAt<Kind>(at: usize, column: u32): v128 {
  if (isDense<Kind>()) {
    const pairs = v128.load(at + (column / 2) * LINE);
    if (isKind<Kind, Bfloats>()) return widenBfloats(pairs, column % 2 == 1);
    return isKind<Kind, Halves>() ? widenQuickly(pairs, column % 2 == 1) : widenCarefully(pairs, column % 2 == 1);
  }
  // `at` is two bytes early, so that a load brings the wanted 16 bits to the top of each lane.
  return f32x4.convert_i32x4_s(i32x4.shr_s(v128.load(at + ((column % 2) * LINE + (column & 2))), 16));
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
  const hasOffsets = isKind<Kind, WithOffsets>() || isKind<Kind, WithFractions>();
  const sums = vectors(4);
  const scales = vectors(4);
  const offsets = vectors(4);
  let block = column / blockSize;
  if (!isDense<Kind>()) from -= 2;
  do {
    const item = block * LINE;
    const fractions = run.fractions + item;
    for (let part: u32 = 0; part < unrolled(4); part++) {
      if (!isDense<Kind>()) scales[part] = v128.load(run.scales + item, part * 16);
      // Adding -0 changes no float.
      if (hasOffsets) offsets[part] = run.offsets ? v128.load(run.offsets + item, part * 16) : f32x4.splat(-0.0);
    }
    const stop = min(end, ++block * blockSize);
    let left: i32 = stop - column;
    do {
      for (let k: u32 = 0; k < unrolled(4); k++) {
        const activation = multiplies ? loadSplat(at + k * 4) : f32x4.splat(0);
        for (let part: u32 = 0; part < unrolled(4); part++) {
          let weights = valuesAt<Kind>(from + part * 16, k);
          if (isKind<Kind, WithFractions>()) weights = f32x4.sub(weights, v128.load(fractions, part * 16));
          if (!isDense<Kind>()) weights = f32x4.mul(weights, scales[part]);
          if (hasOffsets) weights = f32x4.add(weights, offsets[part]);
          if (multiplies) sums[part] = multiplyAdd(activation, weights, sums[part]);
          else v128.store(at, weights, k * LINE + part * 16);
        }
        if (left == k + 1) break;
      }
      from += 2 * LINE;
      at += multiplies ? 16 : 4 * LINE;
      left -= 4;
    } while (left > 0);
    column = stop;
  } while (column < end);
  for (let part: u32 = 0; part < unrolled(4); part++) if (multiplies) addTo(totals + part * 16, sums[part]);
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
  if (w.blocks) {
    unpackPairs(w, panel, column, end, w.zeroPoint, room);
    if (run.fractions) expandKind<WithFractions>(run, blockSize, room, column, end, at, totals);
    else if (run.offsets) expandKind<WithOffsets>(run, blockSize, room, column, end, at, totals);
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
  const shared = i32x4.splat(w.zeroPoint);
  for (; column < end; column++, to += LINE) {
    const block = load<u32>(w.groupIndex + column * 4);
    const words = run.codes + ((column * bits) / 32) * LINE;
    for (let part: u32 = 0; part < LINE; part += 16) {
      const item = block * LINE + part;
      const codes = v128.and(i32x4.shr_u(v128.load(words + part), bitOfColumn(bits, column)), mask);
      let zeroPoints = f32x4.convert_i32x4_s(run.zeros ? loadBytes(run.zeros + block * PANEL + part / 4) : shared);
      if (run.fractions) zeroPoints = f32x4.add(zeroPoints, v128.load(run.fractions + item));
      const weights = f32x4.mul(f32x4.sub(f32x4.convert_i32x4_s(codes), zeroPoints), v128.load(run.scales + item));
      v128.store(to + part, run.offsets ? f32x4.add(weights, v128.load(run.offsets + item)) : weights);
    }
  }
}

/**
 * Returns the address of the floats, which is `to` unless the matrix holds them already. `run` is the whole panel, and `room` has
 * half a line for each column.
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
