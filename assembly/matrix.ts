// The packed matrix. Its rows are the outputs of a matmul, and they are stored in panels of 16. Inside a panel the 16 rows
// lie side by side, so each lane of a vector belongs to one output and no kernel has to add up the lanes of a vector.
//
//   weight = (code - zero point - fraction) · scale + offset
//
// Each part of that formula has a plane of its own, laid out panel by panel:
//
//   plane      holds                                             described in
//   codes      a code for each weight, or a dense weight itself  weights/codes.ts, weights/expand.ts
//   scales     a scale for each block                            weights/scales.ts
//   offsets    an offset for each block, if the format has them  weights/scales.ts
//   zeros      a zero point for each block, as [block][16 rows] bytes, unless all blocks share one
//   fractions  what a float zero point has beyond that byte, as a line of floats for each block

// @shared
export const PANEL: u32 = 16;
/** A line is 32 bits for each row of a panel: four vectors, or one cache line. */
// @shared
export const LINE: u32 = 64;
/** Every block size is a multiple of this many columns. */
// @shared
export const SMALLEST_BLOCK: u32 = 16;

/** How a plane stores its numbers. */
// @shared
export const enum Coding {
  f32,
  f16,
  bf16,
  /** A byte e that stands for 2^(e - 128). */
  power,
  /** A half float for every 256 columns, times a signed byte for each block. */
  halfTimesByte,
  /** The same, times four unsigned bits for each block. */
  halfTimesNibble,
}

/** A plane that is absent has address 0. */
// @shared
@unmanaged
export class Matrix {
  /** Nonzero once the matrix holds half floats that the quick way of widening cannot take: see weights/halves.ts. */
  hasOddHalves: u32;
  rows: u32;
  cols: u32;
  /** The width of a code, or of a dense weight. */
  bits: u32;
  blockSize: u32;
  /** In a row. A dense matrix has none. */
  blocks: u32;
  /** The lines of codes in a panel. */
  lines: u32;
  /** The zero point of every block, where there is no plane of zeros. */
  zeroPoint: u32;
  /** The zero point that the integer kernels use in its place. The offsets make up for the difference. */
  centre: u32;
  codes: usize;
  /** 16 bytes that turn each stored 4-bit index into its code. */
  table: usize;
  scales: usize;
  /** The coding of the scales, or of the weights of a dense matrix. */
  coding: Coding;
  /** In a panel. */
  scaleBytes: u32;
  offsets: usize;
  offsetCoding: Coding;
  offsetBytes: u32;
  zeros: usize;
  fractions: usize;
  /** The columns of a row as it is stored. Only uneven groups make them more than `cols`. */
  storedCols: u32;
  /** Where columns are sorted by group, as weights/groups.ts tells: the place and the block of each, then the group of each block. */
  groupIndex: usize;

  // @inline
  placeOf(column: u32): u32 {
    return load<u32>(this.groupIndex + column * 8);
  }

  // @inline
  blockOf(column: u32): u32 {
    return load<u32>(this.groupIndex + column * 8, 4);
  }

  // @inline
  groupOf(block: u32): u32 {
    return load<u32>(this.groupIndex + this.cols * 8 + block * 4);
  }

  /** `column` is a multiple of 16, and of 32 for codes of 3 or 5 bits. */
  // @inline
  codesAt(panel: u32, column: u32): usize {
    return this.codes + panel * this.lines * LINE + column * this.bits * (PANEL / 8);
  }

  /** Whether the integer kernels have offsets to add, once the rest of the zero point has moved into them. */
  // @inline
  hasCentredOffsets(): bool {
    return (this.offsets | this.fractions) != 0;
  }

  // @inline
  zerosAt(panel: u32, block: u32): usize {
    return this.zeros ? this.zeros + (panel * this.blocks + block) * PANEL : 0;
  }

  // @inline
  fractionsAt(panel: u32, block: u32): usize {
    return this.fractions ? this.fractions + (panel * this.blocks + block) * LINE : 0;
  }
}
