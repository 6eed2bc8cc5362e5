import { wrongType } from '../common/arguments.js';
import type { Bits, BlockQuantized } from '../formats/block-quantized.js';
import { Allocation, DISPOSE, type Owner } from './allocation.js';
import type { Heap } from './heap.js';
import { DENSE, PANEL, type PackedLayout } from './packed-layout.js';
import type { Floats } from './tensor.js';

export interface DenseWeights {
  rows: number;
  cols: number;
  /** [rows, cols]. */
  data: Floats;
}

export type Weights = BlockQuantized | DenseWeights;

/** Weights in wasm memory, in the order in which the kernels read them. */
export interface PackedMatrix extends Disposable {
  readonly rows: number;
  readonly cols: number;
  /** 32 for dense floats. */
  readonly bits: Bits | 32;
  /** `cols` for dense floats. */
  readonly blockSize: number;
  readonly byteLength: number;
  /**
   * Replaces the rows from `firstRow` on with weights of the same format. They start at a multiple of 16, and end at one
   * or at the last row.
   */
  setRows(weights: Weights, firstRow: number): void;
  dispose(): void;
}

export function writeHeader({ bytes, words }: Heap, layout: PackedLayout, address: number): void {
  words.set(layout.header(address), address / 4);
  if (layout.bits === DENSE || layout.zeroPoints) return;
  const zeros = address + layout.planes.zeros;
  bytes.fill(2 ** (layout.bits - 1), zeros, zeros + PANEL);
}

export class ResidentMatrix implements PackedMatrix {
  readonly rows: number;
  readonly cols: number;
  readonly bits: Bits | 32;
  readonly blockSize: number;
  readonly byteLength: number;
  readonly allocation: Allocation;
  readonly address: number;

  /** Every weight starts as zero. */
  constructor(
    owner: Owner,
    readonly layout: PackedLayout,
    private readonly fill: (matrix: ResidentMatrix, weights: Weights, firstRow: number) => void,
  ) {
    ({ rows: this.rows, cols: this.cols, bits: this.bits, blockSize: this.blockSize } = layout);
    this.byteLength = layout.byteLength;
    this.allocation = new Allocation(owner, layout.byteLength);
    this.address = this.allocation.address;
    writeHeader(owner.heap, layout, this.address);
  }

  setRows(weights: Weights, firstRow: number): void {
    this.allocation.check('matrix', this.allocation.owner);
    this.fill(this, weights, firstRow);
  }

  dispose(): void {
    this.allocation.free();
  }

  [DISPOSE](): void {
    this.dispose();
  }
}

export function checkMatrix(owner: Owner, name: string, value: unknown): ResidentMatrix {
  if (!(value instanceof ResidentMatrix)) throw wrongType(name, 'a PackedMatrix from pack', value);
  value.allocation.check(name, owner);
  return value;
}
