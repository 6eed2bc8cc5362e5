// What the other projects' layouts have in common: codes in groups along a row, with a scale and zero point each.
import { checkChoice, outOfRange, tagOf, wrongType } from '../../common/arguments.js';
import {
  blocksPerRow,
  checkBlockQuantized,
  MAX_BLOCK_SIZE,
  type Bits,
  type BlockQuantized,
} from '../../encodings/block-quantized.js';
import { packCodes, packZeroPoints } from '../../encodings/codes.js';

export type Scales = BlockQuantized['scales'];

export interface GroupedMatrix {
  rows: number;
  cols: number;
  bits: Bits;
  groupSize: number;
  /** Unsigned. */
  code: (row: number, col: number) => number;
  scales: Scales;
  scaleIndex: (row: number, group: number) => number;
  /** In the units of `code`. */
  zeroPoint: (row: number, group: number) => number;
}

const SMALLEST_BLOCK = 16;

export function checkArray(name: string, array: unknown, ...classes: string[]): void {
  if (!classes.includes(tagOf(array) ?? '')) throw wrongType(name, classes.join(' or '), array);
}

export const checkScales = (name: string, scales: Scales): void =>
  checkArray(name, scales, 'Float32Array', 'Uint16Array', 'Float16Array');

/** A [rows, cols] matrix of scales picked from `scales`, in their own width. An index of -1 gives zero. */
export function pickScales(
  scales: Scales,
  [rows, cols]: number[],
  index: (row: number, col: number) => number,
): Float32Array | Uint16Array {
  const isSingle = tagOf(scales) === 'Float32Array';
  const source = isSingle ? (scales as Float32Array) : new Uint16Array(scales.buffer, scales.byteOffset, scales.length);
  const picked = new (isSingle ? Float32Array : Uint16Array)(rows * cols);
  for (let i = 0; i < picked.length; i++) picked[i] = source[index(Math.floor(i / cols), i % cols)] ?? 0;
  return picked;
}

/** The longest block that never crosses from one group into the next, if there is one. */
function blockSizeOf({ cols, groupSize }: GroupedMatrix): number | undefined {
  if (groupSize >= cols) return Math.min(Math.ceil(cols / SMALLEST_BLOCK) * SMALLEST_BLOCK, MAX_BLOCK_SIZE);
  for (let size = MAX_BLOCK_SIZE; size > 0; size -= SMALLEST_BLOCK) if (groupSize % size === 0) return size;
  return undefined;
}

/** Groups that no block size fits are told apart by a groupIndex. `sizeName` names the group size in messages. */
export function toBlockQuantized(matrix: GroupedMatrix, sizeName: string): BlockQuantized {
  const { rows, cols, bits, groupSize } = matrix;
  const fitting = blockSizeOf(matrix);
  const shape = { rows, cols, bits, blockSize: fitting ?? SMALLEST_BLOCK };
  const [blocks, groups] = [blocksPerRow(shape), Math.ceil(cols / groupSize)];
  if (groups > blocks) throw outOfRange(sizeName, `at least ${SMALLEST_BLOCK}, the shortest block`, groupSize);
  const groupOf = (block: number) => Math.min(fitting ? Math.floor((block * fitting) / groupSize) : block, groups - 1);

  const q: BlockQuantized = {
    ...shape,
    data: packCodes(shape, matrix.code),
    scales: pickScales(matrix.scales, [rows, blocks], (row, block) => matrix.scaleIndex(row, groupOf(block))),
  };
  const zeroPoints = Float32Array.from({ length: rows * blocks }, (_, i) =>
    matrix.zeroPoint(Math.floor(i / blocks), groupOf(i % blocks)),
  );
  if (!zeroPoints.every((zeroPoint) => isCode(zeroPoint, bits))) q.zeroPoints = zeroPoints;
  else if (zeroPoints.some((zeroPoint) => zeroPoint !== 2 ** (bits - 1))) {
    q.zeroPoints = packZeroPoints(shape, (row, block) => zeroPoints[row * blocks + block]);
  }
  if (!fitting) q.groupIndex = Int32Array.from({ length: cols }, (_, col) => Math.floor(col / groupSize));
  return q;
}

export const isCode = (value: number, bits: number): boolean =>
  Number.isInteger(value) && value >= 0 && value < 2 ** bits;

/** Refuses what `format` has no place for. */
export function checkExportable(q: BlockQuantized, format: string, widths: Bits[]): void {
  checkBlockQuantized('q', q);
  checkChoice('q.bits', q.bits, widths);
  for (const key of ['offsets', 'groupIndex'] as const) {
    if (q[key]) throw new RangeError(`q.${key} must be absent: ${format} has no place for it`);
  }
}
