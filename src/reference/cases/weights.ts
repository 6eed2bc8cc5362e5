// Weight matrices in every form, for the cases of matmul, gather and dequantizeBlocks.
import { blocksPerRow, codeBytesPerRow, zeroPointBytesPerRow } from '../../formats/block-quantized.js';
import type { Bits, BlockQuantized } from '../../formats/block-quantized.js';
import { encodeHalf, F16, roundToFormat, smallestNormal } from '../floats.js';
import type { CaseData } from './data.js';

export type WeightShape = {
  rows: number;
  cols: number;
  bits: Bits;
  blockSize: number;
  zeroPoints?: 'packed' | 'float';
  halfScales?: boolean;
  offsets?: boolean;
  groupIndex?: boolean;
  weights?: 'extreme-codes' | 'subnormal-scales' | 'zero-scales';
};

export const SIMPLEST_WEIGHTS: WeightShape = { rows: 1, cols: 1, bits: 4, blockSize: 32 };

/** The forms that most kernels start with. Each meets every hard case. */
export const COMMON_FORMATS: Partial<WeightShape>[] = [{}, { zeroPoints: 'packed' }, { bits: 8 }];

const OTHER_FORMATS: [string, Partial<WeightShape>][] = [
  ['2 bits', { bits: 2 }],
  ['2 bits', { bits: 2, zeroPoints: 'packed' }],
  ['8 bits', { bits: 8, zeroPoints: 'packed' }],
  ['short blocks', { blockSize: 16, zeroPoints: 'packed' }],
  ['long blocks', { blockSize: 64 }],
  ['long blocks', { blockSize: 128 }],
  ['long blocks', { blockSize: 256, zeroPoints: 'packed' }],
  ['float zero points', { zeroPoints: 'float' }],
  ['half scales', { halfScales: true }],
  ['subnormal scales', { halfScales: true, weights: 'subnormal-scales' }],
  ['offsets', { offsets: true, zeroPoints: 'packed' }],
  ['group index', { groupIndex: true }],
  ['group index', { groupIndex: true, zeroPoints: 'packed' }],
  ['group index', { groupIndex: true, zeroPoints: 'float' }],
];

/** Each of the other forms with three whole blocks, and with a ragged third. */
export const FORMAT_CASES: [string, Partial<WeightShape>][] = [
  ...OTHER_FORMATS.flatMap(([name, format]) =>
    [0, 5].map((short): [string, Partial<WeightShape>] => [
      name,
      { rows: 8, cols: 3 * (format.blockSize ?? 32) - short, ...format },
    ]),
  ),
  ['per channel', { rows: 8, cols: 176, blockSize: 176 }],
  ['extreme codes', { rows: 8, cols: 512, blockSize: 256, zeroPoints: 'packed', weights: 'extreme-codes' }],
  ['extreme codes', { rows: 8, cols: 128, bits: 8, zeroPoints: 'packed', weights: 'extreme-codes' }],
];

function scalesOf({ bits, weights, halfScales }: WeightShape, count: number, data: CaseData) {
  const scales = data.array(count, (i) => {
    const share = data.between(0.25, 1);
    if (weights === 'subnormal-scales') return roundToFormat(0.9 * share * smallestNormal(F16), F16);
    if (weights === 'extreme-codes') return share / 2 ** bits;
    return weights === 'zero-scales' && i % 3 === 0 ? 0 : (data.sign() * share) / 2 ** (bits - 1);
  });
  return halfScales ? Uint16Array.from(scales, (scale) => encodeHalf(scale)) : scales;
}

/** Each block's number as often as it has columns, shuffled. */
function shuffledGroups({ cols, blockSize }: WeightShape, data: CaseData): Int32Array {
  const draws = Array.from({ length: cols }, (_, col) => ({ group: Math.floor(col / blockSize), key: data.next() }));
  draws.sort((a, b) => a.key - b.key);
  return Int32Array.from(draws, ({ group }) => group);
}

/** Padding is random too, since a kernel must ignore it. */
export function buildWeights(shape: WeightShape, data: CaseData): BlockQuantized {
  const { rows, cols, bits, blockSize } = shape;
  const count = rows * blocksPerRow(shape);
  const bytes = (perRow: number, firstExtreme: number) =>
    shape.weights === 'extreme-codes'
      ? Uint8Array.from({ length: rows * perRow }, (_, i) => firstExtreme ^ (255 * (Math.floor(i / perRow) % 2)))
      : data.bytes(rows * perRow);
  const q: BlockQuantized = {
    rows,
    cols,
    bits,
    blockSize,
    data: bytes(codeBytesPerRow(shape), 255),
    scales: scalesOf(shape, count, data),
  };
  if (shape.zeroPoints === 'packed') q.zeroPoints = bytes(zeroPointBytesPerRow(shape), 0);
  if (shape.zeroPoints === 'float') q.zeroPoints = data.array(count, () => data.between(0, 2 ** bits - 1));
  if (shape.offsets) q.offsets = data.uniform(count);
  if (shape.groupIndex) q.groupIndex = shuffledGroups(shape, data);
  return q;
}
