// Sizes and places of the planes that assembly/matrix.ts describes.
import { checkBoolean, checkChoice, checkInteger, checkOptions } from '../common/arguments.js';
import { roundUp } from '../common/multiples.js';
import { type Bits, checkBlockSize } from '../formats/block-quantized.js';
import { ALIGNMENT } from './heap.js';

export const PANEL = 16;
export const LINE = 64;
export const UNIT = 16;
export const DENSE = 32;

/** What decides a packed matrix's size and the work of using it. */
export interface WeightFormat {
  cols: number;
  /** 32 for dense floats. The default is 4. */
  bits?: Bits | 32;
  /** The default is 32. */
  blockSize?: number;
  zeroPoints?: 'packed' | 'float';
  offsets?: boolean;
  groupIndex?: boolean;
}

export interface WeightShape extends WeightFormat {
  rows: number;
}

export const FORMAT_KEYS = ['cols', 'bits', 'blockSize', 'zeroPoints', 'offsets', 'groupIndex'] as const;

const HEADER_BYTES = 64;

export class PackedLayout {
  readonly panels: number;
  readonly blocks: number;
  /** 32-bit words of codes in a row. */
  readonly words: number;
  readonly zeroStep: number;
  /** Where each plane starts, counted from the header; 0 for one that is absent. */
  readonly planes = { codes: 0, scales: 0, zeros: 0, fractions: 0, offsets: 0, groupIndex: 0 };
  readonly byteLength: number;

  constructor(
    readonly rows: number,
    readonly cols: number,
    readonly bits: Bits | 32,
    readonly blockSize: number,
    readonly zeroPoints: 'packed' | 'float' | undefined,
    readonly offsets: boolean,
    readonly groupIndex: boolean,
  ) {
    const dense = bits === DENSE;
    this.panels = Math.ceil(rows / PANEL);
    this.blocks = dense ? 0 : Math.ceil(cols / blockSize);
    this.words = dense ? cols : (roundUp(cols, UNIT) * bits) / 32;
    this.zeroStep = zeroPoints ? PANEL : 0;

    let end = HEADER_BYTES;
    const place = (plane: keyof typeof this.planes, present: boolean, bytes: number) => {
      if (!present) return;
      this.planes[plane] = end;
      end += roundUp(bytes, ALIGNMENT);
    };
    const items = this.panels * this.blocks;
    place('codes', true, this.panels * this.words * LINE);
    place('scales', !dense, items * LINE);
    place('zeros', !dense, zeroPoints ? items * PANEL : PANEL);
    place('fractions', zeroPoints === 'float', items * LINE);
    place('offsets', offsets, items * LINE);
    place('groupIndex', groupIndex, cols * 4);
    this.byteLength = end;
  }

  /** The fields of `Matrix`, for a header at `address`. */
  header(address: number): number[] {
    const { rows, cols, bits, blockSize, blocks, words, zeroStep, planes } = this;
    const addresses = Object.values(planes).map((start) => start && address + start);
    return [rows, cols, bits, blockSize, blocks, words, zeroStep, ...addresses];
  }

  /** The bytes that hold one row. */
  get rowBytes(): number {
    const perBlock = 4 + (this.zeroPoints ? 1 : 0) + (this.zeroPoints === 'float' ? 4 : 0) + (this.offsets ? 4 : 0);
    return this.words * 4 + this.blocks * perBlock;
  }
}

/** Checks a caller's description of weights. */
export function layoutOf(rows: unknown, format: WeightFormat): PackedLayout {
  const { cols, bits = 4, blockSize = 32, zeroPoints, offsets = false, groupIndex = false } = format;
  const count = checkInteger('rows', rows, 0);
  checkInteger('cols', cols, 1);
  if (checkChoice('bits', bits, [2, 4, 8, DENSE]) === DENSE) {
    return new PackedLayout(count, cols, DENSE, cols, undefined, false, false);
  }
  return new PackedLayout(
    count,
    cols,
    bits,
    checkBlockSize('blockSize', blockSize),
    zeroPoints === undefined ? undefined : checkChoice('zeroPoints', zeroPoints, ['packed', 'float'] as const),
    checkBoolean('offsets', offsets),
    checkBoolean('groupIndex', groupIndex),
  );
}

/** The wasm memory that `pack` takes for weights of this shape. */
export function packedByteLength(shape: WeightShape): number {
  return layoutOf(checkOptions(shape, ['rows', ...FORMAT_KEYS], 'shape').rows, shape).byteLength;
}
