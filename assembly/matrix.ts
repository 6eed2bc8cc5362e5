// The packed matrix. Its rows, the outputs of a matmul, go in panels of 16, and each plane is [panel][item][16 rows], so
// that a vector lane is an output and no matmul needs a horizontal sum. Rows that fill up the last panel are zero.
//
//   plane      item of a row                       bytes
//   codes      a 32-bit word of the ONNX layout    4      whole units of 16 columns; for dense weights, one float
//   scales     a block's scale                     4
//   zeros      a block's zero point as a code      1      without zero points, 16 bytes of the default for all blocks
//   fractions  what is left of a float one         4      only with float zero points
//   offsets    a block's offset                    4      optional
//
// weight = (code - (zero + fraction)) · scale + offset
import { loadBytes } from './lanes';

export const PANEL: u32 = 16;
/** The bytes of one 32-bit item of a whole panel: a cache line. */
export const LINE: u32 = 64;
/** Block sizes are multiples of this many columns, so kernels step by it. */
export const UNIT: u32 = 16;
export const DENSE: u32 = 32;

// As type arguments the bit widths make the compiler emit one function for each.
export type TwoBits = u16;
export type FourBits = u32;
export type EightBits = u64;

// @inline
export function bitsOf<Bits>(): u32 {
  return sizeof<Bits>();
}

/** Written by src/runtime/packed-matrix.ts. An absent plane has address 0. */
@unmanaged
export class Matrix {
  rows: u32;
  cols: u32;
  bits: u32;
  blockSize: u32;
  blocks: u32;
  /** 32-bit words of codes in a row. */
  words: u32;
  /** Bytes from one block's zeros to the next: 16, or 0 for the default. */
  zeroStep: u32;
  codes: usize;
  scales: usize;
  zeros: usize;
  fractions: usize;
  offsets: usize;
  /** For each column, its block, as i32. */
  groupIndex: usize;

  /** `row` and those after it in its panel follow this address. */
  // @inline
  codesOf(row: u32): usize {
    return this.codes + (row / PANEL) * this.words * LINE + (row % PANEL) * 4;
  }

  /** Where `row`'s first block is within the scales, the fractions and the offsets. */
  // @inline
  blockItemsOf(row: u32): usize {
    return (row / PANEL) * this.blocks * LINE + (row % PANEL) * 4;
  }

  // @inline
  zerosOf(row: u32): usize {
    return this.zeros + (row / PANEL) * this.blocks * this.zeroStep + (row % PANEL);
  }

  /** The zero points of four rows as floats. `item` is their place among the fractions. */
  // @inline
  zeroPointsAt(zeros: usize, item: usize): v128 {
    const whole = f32x4.convert_i32x4_s(loadBytes(zeros));
    return this.fractions ? f32x4.add(whole, v128.load(this.fractions + item)) : whole;
  }
}
