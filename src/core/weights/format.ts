// What describes a weight format. assembly/matrix.ts says what the planes hold.
import type { Coding } from '../../generated/kernels.js';
import type { Operand } from '../runtime/operand.js';
import type { Runtime } from '../runtime/runtime.js';
import type { PackableGgmlType } from './ggml.js';
import type { PackedLayout } from './layout.js';

export type DenseType = 'f32' | 'f16' | 'bf16';

/** What decides a packed matrix's size and the work of using it. `ggmlType` or `type` stands in place of all that follows it. */
export interface WeightFormat {
  cols: number;
  ggmlType?: PackableGgmlType;
  /** Of dense weights. */
  type?: DenseType;
  /** 32 for dense floats. The default is 4. */
  bits?: 2 | 4 | 8 | 32;
  /** The default is 32. */
  blockSize?: number;
  halfScales?: boolean;
  zeroPoints?: 'packed' | 'float';
  offsets?: boolean;
  /** `true` stands for even groups, as large as the blocks would be. Others take more room, so give their index itself. */
  groupIndex?: boolean | Int32Array;
}

export interface WeightShape extends WeightFormat {
  rows: number;
}

export const BLOCK_KEYS = ['bits', 'blockSize', 'halfScales', 'zeroPoints', 'offsets', 'groupIndex'] as const;
export const FORMAT_KEYS = ['cols', 'ggmlType', 'type', ...BLOCK_KEYS] as const;

/** All that the kernels and the work models know of a format. */
export interface Format {
  ggmlType?: PackableGgmlType;
  /** Only dense weights have one. */
  type?: DenseType;
  /** Of a stored code, or of a dense weight. */
  bits: number;
  /** The columns that share a scale, and that 'int8-block' activations are quantized in. `cols` for dense weights. */
  blockSize: number;
  /** Of the scales, or of dense weights. */
  coding: Coding;
  offsetCoding?: Coding;
  /** The code for each stored index, where they differ. */
  table?: readonly number[];
  largestCode: number;
  /** Of every block, unless there are `zeroPoints`. */
  zeroPoint: number;
  /** What the integer kernels subtract in its place, to keep their sums small. */
  centre: number;
  zeroPoints?: 'packed' | 'float';
  groupIndex?: boolean;
  /** Where uneven groups leave gaps: the columns of a row as it is stored. */
  storedCols?: number;
}

/** A matrix in wasm memory, by the address of its allocation. */
export interface Placed {
  layout: PackedLayout;
  start: number;
}

/** Weights as the caller gave them, checked. */
export interface WeightSource {
  layout: PackedLayout;
  /** The codes come first. */
  arrays: Operand[];
  halfZeroPoints?: boolean;
  /** The table of a Grouping. */
  groupTable?: Uint32Array;
  /** Packs `count` rows, from `first` on, into the target's panels from `panel` on. */
  packRows(runtime: Runtime, first: number, count: number, target: Placed, panel: number): void;
}
