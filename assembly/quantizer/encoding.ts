/**
 * How one of ggml's types stands for weights. A weight is scale · level + offset, where each group of 16 or 32 weights
 * has its own scale and offset. src/encodings/ggml-encodings.ts has each type's.
 */
// @shared
@unmanaged
export class Encoding {
  blockValues: u32;
  blockBytes: u32;
  groupValues: u32;
  /** The range of the levels, and what is added to a level to give its code. */
  lowest: i32;
  highest: i32;
  codeBias: i32;
  /** The levels are the sixteen uneven ones of IQ4_NL, and a code is an index into them. */
  isUneven: u32;
  hasOffset: u32;
  /**
   * In a block of several groups, a group's scale is a whole multiple of the block's d, and its offset one of -dmin.
   * These are the range of the multiples, and what is added to one to store it. They are 0 in a block of one group.
   */
  lowestMultiple: i32;
  highestMultiple: i32;
  multipleBias: i32;
  /** For each round of the search, four floats for where a group's low end is put among the levels, and four for its high end. */
  trials: usize;
  rounds: u32;
  runs: usize;
  runCount: u32;
}

/** Moves `width` bits from each of `count` consecutive fields into as many consecutive bytes of a block. */
// @shared
@unmanaged
export class BitRun {
  field: u32;
  count: u32;
  fromBit: u32;
  width: u32;
  byte: u32;
  toBit: u32;
}

/** The fields that are worked out for a block before its bits are put in place, a byte each. A half float takes two. */
// @shared
export const enum BlockField {
  Codes = 0,
  ScaleMultiples = 256,
  OffsetMultiples = 272,
  D = 288,
  Dmin = 290,
}
