// The one-row kernel uses each scale once, so for the common formats it decodes scales and offsets itself, as it goes. A pass of
// their own would store and load each float, and the streams of codes from memory would run dry meanwhile. The floats are the
// same in either case: see weights/scales.ts for the codings, and weights/run.ts for the centring of offsets.
import { loadSplat, multiplyAdd } from '../lanes';
import { Coding, LINE, Matrix, PANEL } from '../matrix';
import { factorsAt, halvesAt, HALVES_BYTES } from '../weights/scales';
import { rowKernelBits } from './activations';
import { addBlock, addOffsetBlock } from './block-sums';

/** The ways in which a block's scales reach the kernel, which tests for them in this order. */
export const enum Way {
  halves,
  floats,
  factorsAndOffsets,
  halvesAndOffsets,
  floatsAndOffsets,
  factors,
}

// @inline
export function wayOf(coding: Coding, hasOffsets: bool): Way {
  if (coding == Coding.f16) return hasOffsets ? Way.halvesAndOffsets : Way.halves;
  if (coding == Coding.f32) return hasOffsets ? Way.floatsAndOffsets : Way.floats;
  return hasOffsets ? Way.factorsAndOffsets : Way.factors;
}

// @inline
export function codingOf(way: Way): Coding {
  if (way == Way.halves || way == Way.halvesAndOffsets) return Coding.f16;
  return way == Way.floats || way == Way.floatsAndOffsets ? Coding.f32 : Coding.halfTimesByte;
}

// @inline
export function hasOffsets(way: Way): bool {
  return way != Way.halves && way != Way.floats && way != Way.factors;
}

/**
 * To keep the download small, a kernel has code for a way only where a format needs it. Codes of 6 bits always come with factors
 * and no offsets, and any other format can have its scales decoded to floats first.
 */
// @inline
export function takesWay(bits: u32, isOneSlice: bool, way: Way): bool {
  if (bits == 6) return way == Way.factors;
  if (codingOf(way) == Coding.f32) return true;
  return hasOffsets(way) ? isOneSlice && (bits == 4 || bits == 5) : way == Way.halves;
}

/** Only the kernels for codes of 5 bits centre the offsets. */
// @inline
function centresOffsets(bits: u32): bool {
  return bits == 5;
}

/** Whether the kernel can take the scales and offsets of a matrix just as they are stored. */
// @inline
export function takesAsStored(w: Matrix, isOneSlice: bool): bool {
  const bits = rowKernelBits(w);
  if (w.coding == Coding.f16 ? w.hasOddHalves : w.coding != Coding.halfTimesByte) return false;
  if (w.fractions || (w.offsets && w.offsetCoding != w.coding)) return false;
  return (
    (centresOffsets(bits) || w.centre == w.zeroPoint) && takesWay(bits, isOneSlice, wayOf(w.coding, w.offsets != 0))
  );
}

/** What a block of one panel takes in the plane of scales. */
// @inline
export function scaleBytesOf(way: Way): u32 {
  return codingOf(way) == Coding.f32 ? LINE : codingOf(way) == Coding.f16 ? HALVES_BYTES : PANEL;
}

// @inline
function floatsAt(way: Way, at: usize, superblock: usize, line: u32, part: u32): v128 {
  if (codingOf(way) == Coding.f32) return v128.load(at, part * 16);
  if (codingOf(way) == Coding.f16) return halvesAt(at, part, false);
  return f32x4.mul(factorsAt(at, part), v128.load(superblock, line * LINE + part * 16));
}

/**
 * Adds a block's sums for four outputs to vector `index` of the totals. `superblock` is at the two lines that its factors
 * multiply, and `centreAt` at the centre less the zero point, as a float.
 */
// @inline
export function addRowBlock(
  bits: u32,
  way: Way,
  totals: usize,
  index: u32,
  sum: v128,
  scalesAt: usize,
  offsetsAt: usize,
  superblock: usize,
  centreAt: usize,
  activationScale: v128,
  activationSum: v128,
): void {
  const scales = floatsAt(way, scalesAt, superblock, 0, index % 4);
  if (!hasOffsets(way)) return addBlock(totals, index, sum, scales, activationScale);
  let offsets = floatsAt(way, offsetsAt, superblock, 1, index % 4);
  // The centre is a power of two, so fusing changes no bit.
  if (centresOffsets(bits) && codingOf(way) != Coding.f32) offsets = multiplyAdd(loadSplat(centreAt), scales, offsets);
  addOffsetBlock(totals, index, sum, scales, offsets, activationScale, activationSum);
}
