// The planes of scales and of offsets. Each keeps the precision that the format has in its file, and is decoded into a line of
// floats for each block just when a kernel needs it. For one panel:
//
//   f32              a line for each block
//   f16              16 halves for each block
//   power            16 bytes for each block
//   halfTimesByte    16 halves for every 256 columns, and after them all 16 factors of a byte for each block
//   halfTimesNibble  the same, with two blocks' factors in each byte and the first of them in its low bits
//
// The 16 halves or bytes are in the order that lets shifts alone spread them over the four vectors of a line. Neighbouring
// vectors take the same shift, so that V8 can join them.
import { storeVectors, unrolled, vectors } from '../lanes';
import { Coding, LINE, Matrix, PANEL } from '../matrix';
import { oddHalvesOf, widenCarefully, widenQuickly } from './halves';

/** The columns that share a half float in the two-level codings. */
// @shared
export const SUPERBLOCK: u32 = 256;
export const HALVES_BYTES: u32 = 2 * PANEL;
const FACTORS_LEAD: u32 = 3;

// @inline
export function halfPlaceOf(row: u32): u32 {
  return (row % 8) * 4 + (row & 8) / 4;
}

// @inline
export function bytePlaceOf(row: u32): u32 {
  return (row % 4) * 4 + (row % PANEL) / 4;
}

/** Where the halves of a block's superblock are, in a panel's part of a two-level plane. */
// @inline
function halvesPlaceOf(w: Matrix, block: u32): u32 {
  return ((block * w.blockSize) / SUPERBLOCK) * HALVES_BYTES;
}

/** The same for the block's own factors. */
// @inline
export function factorsPlaceOf(w: Matrix, block: u32): u32 {
  return halvesPlaceOf(w, w.blocks) + block * (w.coding == Coding.halfTimesNibble ? PANEL / 2 : PANEL);
}

/**
 * Vector 0 to 3 of the line that 16 signed factors stand for. `early` is FACTORS_LEAD before them, so that a load from there on
 * has the wanted byte at the top of each lane, and one shift is enough.
 */
// @inline
export function factorsAt(early: usize, part: u32): v128 {
  return f32x4.convert_i32x4_s(i32x4.shr_s(v128.load(early, part), 24));
}

/** Vector 0 to 3 of the line that 16 halves stand for. */
// @inline
export function halvesAt(at: usize, part: u32, isCareful: bool): v128 {
  const pairs = v128.load(at, (part % 2) * 16);
  return isCareful ? widenCarefully(pairs, part >= 2) : widenQuickly(pairs, part >= 2);
}

// @inline
function widenLine(isCareful: bool, from: usize, to: usize): void {
  const line = vectors(4);
  for (let part: u32 = 0; part < unrolled(4); part++) line[part] = halvesAt(from, part, isCareful);
  storeVectors(to, line, 4);
}

// @inline
function decodeHalves(isCareful: bool, from: usize, to: usize, end: usize): void {
  for (; to < end; from += HALVES_BYTES, to += LINE) widenLine(isCareful, from, to);
}

function decodePowers(from: usize, to: usize, end: usize): void {
  const one = i32x4.splat(1 << 23);
  for (; to < end; from += PANEL, to += LINE) {
    for (let part: u32 = 0; part < unrolled(4); part++) {
      const doubled = i32x4.shl(v128.and(i32x4.shr_u(v128.load(from), part * 8), i32x4.splat(0xff)), 23);
      // The two smallest powers are subnormal: 2⁻¹²⁸ and 2⁻¹²⁷.
      const subnormal = i32x4.max_s(i32x4.shr_u(doubled, 1), i32x4.splat(1 << 21));
      v128.store(to + part * 16, i32x4.max_s(i32x4.sub(doubled, one), subnormal));
    }
  }
}

/** Widens the halves of one superblock into a line. */
// @inline
function widenSuperblock(from: usize, to: usize): void {
  if (v128.any_true(v128.or(oddHalvesOf(v128.load(from)), oddHalvesOf(v128.load(from + 16)))))
    widenLine(true, from, to);
  else widenLine(false, from, to);
}

function widenSuperblocks(from: usize, end: usize, to: usize): void {
  for (; from < end; from += HALVES_BYTES, to += 2 * LINE) widenSuperblock(from, to);
}

/**
 * The address of a block's floats, or that `halvesAt` or `factorsAt` takes, in a panel's part of a plane. With factors, the halves that
 * `count` blocks share are widened into every other line of `room`.
 */
// @inline
export function storedOf(w: Matrix, from: usize, block: u32, count: u32, room: usize): usize {
  if (w.coding == Coding.f32) return from + block * LINE;
  if (w.coding == Coding.f16) return from + block * HALVES_BYTES;
  widenSuperblocks(from + halvesPlaceOf(w, block), from + halvesPlaceOf(w, block + count), room);
  return from + factorsPlaceOf(w, block) - FACTORS_LEAD;
}

/** The same as `factorsAt` for the lower or the upper nibbles of the bytes, which are unsigned. */
// @inline
function nibblesAt(early: usize, part: u32, isUpper: bool): v128 {
  const bytes = v128.load(early, part);
  return f32x4.convert_i32x4_s(i32x4.shr_u(isUpper ? bytes : i32x4.shl(bytes, 4), 28));
}

// @inline
function decodeTwoLevels(areNibbles: bool, blockSize: u32, shared: usize, early: usize, to: usize, end: usize): void {
  const superblockLines: u32 = (SUPERBLOCK >> ctz(blockSize)) * LINE;
  const pairBytes: u32 = areNibbles ? PANEL : 2 * PANEL;
  const halves = vectors(4);
  const lines = vectors(8);
  for (; to < end; shared += HALVES_BYTES) {
    widenSuperblock(shared, to);
    for (let part: u32 = 0; part < unrolled(4); part++) halves[part] = v128.load(to, part * 16);
    for (const stop = to + superblockLines; to < stop; early += pairBytes, to += 2 * LINE) {
      for (let i: u32 = 0; i < unrolled(8); i++) {
        const factors = areNibbles ? nibblesAt(early, i % 4, i >= 4) : factorsAt(early + (i / 4) * PANEL, i % 4);
        lines[i] = f32x4.mul(factors, halves[i % 4]);
      }
      storeVectors(to, lines, 8);
    }
  }
}

function decodePlane(w: Matrix, coding: Coding, from: usize, block: u32, count: u32, to: usize): usize {
  const end = to + count * LINE;
  if (coding == Coding.f16) {
    if (w.hasOddHalves) decodeHalves(true, from + block * HALVES_BYTES, to, end);
    else decodeHalves(false, from + block * HALVES_BYTES, to, end);
  } else if (coding == Coding.power) {
    decodePowers(from + block * PANEL, to, end);
  } else {
    const halves = from + halvesPlaceOf(w, block);
    const factors = from + factorsPlaceOf(w, block) - FACTORS_LEAD;
    if (coding == Coding.halfTimesByte) decodeTwoLevels(false, w.blockSize, halves, factors, to, end);
    else decodeTwoLevels(true, w.blockSize, halves, factors, to, end);
  }
  return to;
}

// @inline
function floatsOf(w: Matrix, coding: Coding, from: usize, block: u32, count: u32, room: usize): usize {
  return coding == Coding.f32 ? from + block * LINE : decodePlane(w, coding, from, block, count, room);
}

/**
 * The address of `count` lines of scales, from `block` on: in the matrix if it holds floats, and otherwise `room`, where they
 * are decoded. For a two-level coding the blocks must be whole superblocks.
 */
// @inline
export function scalesOf(w: Matrix, panel: u32, block: u32, count: u32, room: usize): usize {
  return floatsOf(w, w.coding, w.scales + panel * w.scaleBytes, block, count, room);
}

/** The same for the offsets, or 0 if there are none. */
// @inline
export function offsetsOf(w: Matrix, panel: u32, block: u32, count: u32, room: usize): usize {
  return w.offsets ? floatsOf(w, w.offsetCoding, w.offsets + panel * w.offsetBytes, block, count, room) : 0;
}

// @shared
@unmanaged
export class Widening {
  from: Matrix;
  to: Matrix;
}

/** Copies panels of scales to a matrix that is the same but for holding them as floats. */
export function widenScales(begin: u32, end: u32, _scratch: usize, job: Widening): void {
  const to = job.to;
  for (let panel = begin; panel < end; panel++)
    scalesOf(job.from, panel, 0, to.blocks, to.scales + panel * to.scaleBytes);
}
