import {
  checkChoice,
  checkInteger,
  checkLength,
  checkObject,
  outOfRange,
  tagOf,
  wrongType,
} from '../common/arguments.js';
import { roundUp } from '../common/multiples.js';

export type Bits = 2 | 4 | 8;

/** A Float16Array, described so that programs whose TypeScript library lacks that class still compile. */
export type HalfFloats = ArrayBufferView & { readonly length: number; readonly [Symbol.toStringTag]: 'Float16Array' };

export interface BlockShape {
  /** N, the outputs of a matmul. */
  rows: number;
  /** K, the inputs of a matmul. */
  cols: number;
  bits: Bits;
  /** A multiple of 16 up to 32768. It need not divide `cols`; one block a row is per-channel. */
  blockSize: number;
}

/** Plain data, byte for byte the ONNX MatMulNBits layout: weight = (code - zeroPoint) * scale + offset. */
export interface BlockQuantized extends BlockShape {
  /** [rows, blocks, blockSize * bits / 8], the first code of a byte in its lowest bits. */
  data: Uint8Array;
  /** [rows, blocks]. A Uint16Array holds IEEE half floats. */
  scales: Float32Array | Uint16Array | HalfFloats;
  /** Packed like the codes with each row padded to a byte, or floats like the scales. The default is 2^(bits - 1). */
  zeroPoints?: Uint8Array | Float32Array | Uint16Array | HalfFloats;
  /** [rows, blocks]. */
  offsets?: Float32Array;
  /** ONNX g_idx: for each column, the block whose scale, zero point and offset it uses. */
  groupIndex?: Int32Array;
}

export const BIT_WIDTHS: readonly Bits[] = [2, 4, 8];
export const MAX_BLOCK_SIZE = 32768;

export const blocksPerRow = ({ cols, blockSize }: BlockShape): number => Math.ceil(cols / blockSize);
export const codeBytesPerRow = (shape: BlockShape): number => (blocksPerRow(shape) * shape.blockSize * shape.bits) / 8;
export const zeroPointBytesPerRow = (shape: BlockShape): number => Math.ceil((blocksPerRow(shape) * shape.bits) / 8);

export function checkBlockSize(name: string, blockSize: unknown): number {
  if (checkInteger(name, blockSize, 16, MAX_BLOCK_SIZE) % 16 !== 0)
    throw outOfRange(name, 'a multiple of 16', blockSize);
  return blockSize as number;
}

/** 'channel' stands for the shortest block that holds a whole row. */
export function blockSizeFor(blockSize: number | 'channel', cols: number): number {
  if (blockSize !== 'channel') return blockSize;
  if (checkInteger('cols', cols, 1) > MAX_BLOCK_SIZE)
    throw outOfRange('cols', `at most ${MAX_BLOCK_SIZE} for a blockSize of "channel"`, cols);
  return roundUp(cols, 16);
}

export function checkBlockShape(prefix: string, { rows, cols, bits, blockSize }: BlockShape): void {
  checkInteger(`${prefix}rows`, rows, 0);
  checkInteger(`${prefix}cols`, cols, 1);
  checkChoice(`${prefix}bits`, bits, BIT_WIDTHS);
  checkBlockSize(`${prefix}blockSize`, blockSize);
}

const FLOAT_CLASSES = ['Float32Array', 'Uint16Array', 'Float16Array'];

function checkClass(name: string, array: unknown, classes: string[]): string {
  const tag = tagOf(array);
  if (tag === undefined || !classes.includes(tag)) throw wrongType(name, classes.join(' or '), array);
  return tag;
}

export function checkBlockQuantized(name: string, q: BlockQuantized): void {
  checkObject(name, q);
  checkBlockShape(`${name}.`, q);
  const blocks = blocksPerRow(q);
  const checkPerBlock = (field: string, array: { length: number }) =>
    checkLength(`${name}.${field}`, array.length, q.rows * blocks, 'rows × blocks');

  checkClass(`${name}.data`, q.data, ['Uint8Array']);
  checkLength(`${name}.data`, q.data.length, q.rows * codeBytesPerRow(q), 'rows × blocks × blockSize × bits / 8');
  checkClass(`${name}.scales`, q.scales, FLOAT_CLASSES);
  checkPerBlock('scales', q.scales);
  if (q.zeroPoints !== undefined) {
    if (checkClass(`${name}.zeroPoints`, q.zeroPoints, ['Uint8Array', ...FLOAT_CLASSES]) !== 'Uint8Array') {
      checkPerBlock('zeroPoints', q.zeroPoints);
    } else {
      const expected = q.rows * zeroPointBytesPerRow(q);
      checkLength(`${name}.zeroPoints`, q.zeroPoints.length, expected, 'each row padded to a whole byte');
    }
  }
  if (q.offsets !== undefined) {
    checkClass(`${name}.offsets`, q.offsets, ['Float32Array']);
    checkPerBlock('offsets', q.offsets);
  }
  if (q.groupIndex !== undefined) checkGroupIndex(`${name}.groupIndex`, q.groupIndex, q.cols, q.blockSize);
}

export function checkGroupIndex(name: string, groupIndex: Int32Array, cols: number, blockSize: number): void {
  const blocks = Math.ceil(cols / blockSize);
  checkClass(name, groupIndex, ['Int32Array']);
  if (groupIndex.length !== blocks * blockSize)
    checkLength(name, groupIndex.length, cols, 'cols, or blocks × blockSize');
  const stray = groupIndex.subarray(0, cols).findIndex((group) => group < 0 || group >= blocks);
  if (stray >= 0) throw outOfRange(`${name}[${stray}]`, `from 0 to ${blocks - 1}`, groupIndex[stray]);
}
