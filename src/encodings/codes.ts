// Single codes in packed bytes, for layouts that are converted once and need no speed.
import { tagOf } from '../common/arguments.js';
import {
  type BlockQuantized,
  type BlockShape,
  blocksPerRow,
  codeBytesPerRow,
  zeroPointBytesPerRow,
} from './block-quantized.js';
import { floatAt } from './floats.js';

/** Field `index` of `bits` bits, the first field of a byte in its lowest bits. */
export function fieldAt(bytes: Uint8Array, index: number, bits: number): number {
  const bit = index * bits;
  return (bytes[Math.floor(bit / 8)] >> (bit % 8)) & ((1 << bits) - 1);
}

/** Packs a matrix of fields with its rows `stride` fields apart. The gaps hold zeros. */
export function packFields(
  { rows, cols, bits }: { rows: number; cols: number; bits: number },
  stride: number,
  field: (row: number, col: number) => number,
): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(Math.ceil((rows * stride * bits) / 8));
  for (let row = 0; row < rows; row++) {
    for (let col = 0; col < cols; col++) {
      const bit = (row * stride + col) * bits;
      bytes[Math.floor(bit / 8)] |= field(row, col) << (bit % 8);
    }
  }
  return bytes;
}

const codesPerRow = (shape: BlockShape): number => (8 * codeBytesPerRow(shape)) / shape.bits;
const zeroPointsPerRow = (shape: BlockShape): number => (8 * zeroPointBytesPerRow(shape)) / shape.bits;

export const codeAt = (q: BlockQuantized, row: number, col: number): number =>
  fieldAt(q.data, row * codesPerRow(q) + col, q.bits);

export function zeroPointAt(q: BlockQuantized, row: number, block: number): number {
  if (!q.zeroPoints) return 2 ** (q.bits - 1);
  if (tagOf(q.zeroPoints) !== 'Uint8Array') return floatAt(q.zeroPoints, row * blocksPerRow(q) + block);
  return fieldAt(q.zeroPoints as Uint8Array, row * zeroPointsPerRow(q) + block, q.bits);
}

export const packCodes = (shape: BlockShape, code: (row: number, col: number) => number): Uint8Array<ArrayBuffer> =>
  packFields(shape, codesPerRow(shape), code);

export const packZeroPoints = (
  shape: BlockShape,
  zeroPoint: (row: number, block: number) => number,
): Uint8Array<ArrayBuffer> =>
  packFields({ rows: shape.rows, cols: blocksPerRow(shape), bits: shape.bits }, zeroPointsPerRow(shape), zeroPoint);
