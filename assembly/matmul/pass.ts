// A pass is one call of a micro-kernel: some activation rows by a run of blocks. A tile takes one panel. A stream takes two that lie
// far apart, because a core reads two streams from memory faster than one. With one activation row it has registers for both at
// once, and with more it takes them in turn, a block of each.
//
// The accumulators are an array of vectors, with a line of four for each activation row, or for each panel of the one row.
import { LINE } from '../matrix';

/** Where a panel's run begins. What the matrix lacks is never read. */
@unmanaged
export class Source {
  codes: usize;
  scales: usize;
  offsets: usize;
  /** For a stream the plane's bytes. For a tile a line for each block, as the accumulators hold their sums. */
  zeros: usize;
  /** For a stream with factors: two lines of floats for each superblock, which those of the scales and the offsets multiply. */
  superblocks: usize;
  /** For a tile with `rowZeros`: a line of Σ (code - zero point) for each block. */
  codeSums: usize;
  /** A line of floats for each line of accumulators. Those of one row follow the pass, and this is not read. */
  totals: usize;
}

/** It lies in memory, since x86 has no registers left for it. Two sources follow, and then the parked sums. */
@unmanaged
export class Pass {
  /** Those of kinds.ts that the matrix needs. */
  traits: u32;
  /** The first row's prepared activations, and their end. */
  x: usize;
  end: usize;
  /** A tile goes on to the next rows until their activations begin here. */
  stop: usize;
  /** The last panel that a stream of several rows takes. */
  last: Source;
  /** From the prepared activations of one row to those of the next. 0 pairs a row with itself. */
  rowStep: u32;
  /** 0x80 or 0, in each byte. */
  flip: u32;
  /** The centre less the zero point. */
  centre: f32;
}

/** Four lines, where a narrow form parks the sums of an unfinished block. */
export const PARKED: u32 = 2 * LINE;
export const PASS_BYTES: u32 = 6 * LINE;

// @inline
export function sourceOf(pass: Pass, panel: u32): Source {
  return changetype<Source>(changetype<usize>(pass) + (offsetof<Pass>() + panel * offsetof<Source>()));
}

// @inline
export function sourceAfter(source: Source, panels: u32): Source {
  return changetype<Source>(changetype<usize>(source) + panels * offsetof<Source>());
}

// @inline
export function accumulators(rows: u32): u32 {
  return rows == 1 ? 8 : rows * 4;
}

// @inline
export function rowOf(rows: u32, accumulator: u32): u32 {
  return rows == 1 ? 0 : accumulator / 4;
}

// @inline
export function panelOf(rows: u32, accumulator: u32): u32 {
  return rows == 1 ? accumulator / 4 : 0;
}

/**
 * The accumulator to work on in turn `turn`. Two rows go vector by vector, which holds the fewest registers of 128 bits. More
 * rows go row by row, which holds the fewest of 256.
 */
// @inline
export function inTurn(rows: u32, turn: u32): u32 {
  return rows == 2 ? (turn % 2) * 4 + turn / 2 : turn;
}

/** Whether no earlier turn took this row, so that what the row needs is loaded now. */
// @inline
export function opensRow(rows: u32, accumulator: u32): bool {
  return accumulator == rowOf(rows, accumulator) * 4;
}

/** The same for a vector of weights, which the first row meets first. */
// @inline
export function opensWeights(rows: u32, accumulator: u32): bool {
  return rowOf(rows, accumulator) == 0;
}
