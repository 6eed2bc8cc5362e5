// The table of integer micro-kernels. Each row says which codes a kernel reads and what else it has code for, and micro-kernel.ts
// is compiled once for each row, form and number of activation rows. src/core/ops/matmul/plan.ts lists the traits that a format
// needs and takes the first row that has them all, so a kernel never meets a format that it cannot read.
//
// A stream reads the packed codes as they are stored. A tile reads a run that was unpacked for it.
import { DotForm, takesBytes } from './dot';

// @shared
export const enum Trait {
  // The ways in which a block's scales reach a kernel, which tests for them in this order. See weights/scales.ts for the codings.
  halves = 1,
  floats = 2,
  factorsAndOffsets = 4,
  halvesAndOffsets = 8,
  floatsAndOffsets = 16,
  factors = 32,
  /** It moves the stored offsets to the centre of the codes, as weights/run.ts does for decoded ones. */
  centres = 64,
  /** Each block has its own zero points. */
  zeros = 128,
  /** Slices of 32 columns. */
  wholeSlices = 256,
  /** Slices of 16 columns. */
  halfSlices = 512,
  /** Blocks of more than one slice. */
  longBlocks = 1024,
  /** It makes codes of 8 bits signed, for a CPU whose byte32 form reads them so. */
  flips = 2048,
  /** The activations have a zero point, which a byte form takes off with the sums of the codes. */
  rowZeros = 4096,
  /** A stream is built for two activation rows too. */
  twoRows = 8192,
  /** And for three and four, in the byte forms. */
  fourRows = 16384,
  /** It goes through a slice twice, for half of the outputs each time. Then four rows fit x86's registers at 128 bits. */
  sweeps = 32768,
}

const WAYS: u32 = 2 * Trait.factors - 1;
const FLOATS: u32 = Trait.floats | Trait.floatsAndOffsets;
const STORED_OFFSETS: u32 = Trait.halvesAndOffsets | Trait.factorsAndOffsets;
const ANY_SLICES: u32 = Trait.wholeSlices | Trait.halfSlices;
const FEW_ROWS: u32 = Trait.twoRows | Trait.fourRows;
const PLAIN: u32 = FLOATS | Trait.halves | Trait.zeros;

/** A row of the table is its traits, plus this times the width of the codes that it streams. */
// @shared
export const KIND_BITS: u32 = 0x10000;

// @shared
export const enum Kind {
  two = (2 * KIND_BITS) | PLAIN | ANY_SLICES,
  twoLong = (2 * KIND_BITS) | PLAIN | ANY_SLICES | Trait.longBlocks,
  four = (4 * KIND_BITS) | PLAIN | STORED_OFFSETS | Trait.wholeSlices | FEW_ROWS,
  fourSwept = four | Trait.sweeps,
  fourHalf = (4 * KIND_BITS) | PLAIN | Trait.halfSlices | Trait.twoRows,
  fourLong = (4 * KIND_BITS) | PLAIN | ANY_SLICES | Trait.longBlocks | FEW_ROWS,
  five = (5 * KIND_BITS) | FLOATS | Trait.halves | STORED_OFFSETS | Trait.centres | Trait.wholeSlices | FEW_ROWS,
  fiveSwept = five | Trait.sweeps,
  six = (6 * KIND_BITS) | Trait.factors | Trait.halfSlices | Trait.twoRows,
  eight = (8 * KIND_BITS) | PLAIN | Trait.wholeSlices | FEW_ROWS,
  eightFlipped = (8 * KIND_BITS) | PLAIN | Trait.wholeSlices | Trait.flips | Trait.twoRows,
  eightHalf = (8 * KIND_BITS) | PLAIN | Trait.factors | Trait.halfSlices | Trait.flips,
  /** Any format at all can be unpacked for this one. */
  eightLong = (8 * KIND_BITS) | PLAIN | ANY_SLICES | Trait.longBlocks | Trait.flips,
  /** For the commonest formats. With no offsets or zero points to test for, it keeps all its sums in registers. */
  tileBare = Trait.floats | ANY_SLICES,
  tile = FLOATS | Trait.zeros | Trait.rowZeros | ANY_SLICES,
  tileLong = FLOATS | Trait.zeros | Trait.rowZeros | ANY_SLICES | Trait.longBlocks,
}

// @inline
export function bitsOf(kind: Kind): u32 {
  return <u32>kind / KIND_BITS;
}

// @inline
export function isTile(kind: Kind): bool {
  return <u32>kind < KIND_BITS;
}

// @inline
export function has(traits: u32, trait: u32): bool {
  return (traits & trait) != 0;
}

/** Whether the traits of a matrix choose this way. The last one that a kernel has needs no test. */
// @inline
export function isWay(kind: Kind, traits: u32, way: Trait): bool {
  return (kind & WAYS) < 2 * <u32>way || has(traits, way);
}

/** The way of a matrix whose scales, and any offsets, were decoded to floats beforehand. */
// @inline
export function asFloats(traits: u32, hasOffsets: bool): u32 {
  return (traits & ~WAYS) | (hasOffsets ? Trait.floatsAndOffsets : Trait.floats);
}

// @inline
export function hasWay(traits: u32): bool {
  return has(traits, WAYS);
}

// @inline
export function isHalfSlice(kind: Kind, traits: u32): bool {
  return (kind & ANY_SLICES) == ANY_SLICES ? has(traits, Trait.halfSlices) : has(kind, Trait.halfSlices);
}

// @inline
export function flips(form: DotForm, kind: Kind): bool {
  return form == DotForm.byte32 && has(kind, Trait.flips);
}

/**
 * To keep the download small, only the kernels that `mostStreamedRows` of plan.ts asks for are compiled. The 16-bit forms gain
 * too little from sharing their codes, but for short on 4 bits.
 */
// @inline
export function isBuilt(form: DotForm, kind: Kind, rows: u32): bool {
  if (isTile(kind)) return form != DotForm.magnitudes;
  if (has(kind, Trait.sweeps)) return form == DotForm.byte16 && rows > 2;
  if (form == DotForm.magnitudes && bitsOf(kind) != 8) return false;
  if (kind == Kind.eightFlipped && form != DotForm.byte32) return false;
  if (rows == 1) return true;
  if (!has(kind, rows == 2 ? Trait.twoRows : Trait.fourRows)) return false;
  if (rows > 2 && !takesBytes(form)) return false;
  if (form == DotForm.short) return bitsOf(kind) == 4;
  return form == DotForm.byte16 ? bitsOf(kind) != 8 : form != DotForm.wide;
}
