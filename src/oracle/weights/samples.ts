// Sample weights in every format. All operations that take weights draw their cases from the lists here.
import { Random } from '../../common/random.js';
import {
  type Bits,
  type BlockQuantized,
  blocksPerRow,
  codeBytesPerRow,
  zeroPointBytesPerRow,
} from '../../encodings/block-quantized.js';
import { crossed, type Dimensions, type Named, REST, type Size } from '../cases/cases.js';
import type { CaseData } from '../cases/data.js';
import { BF16, encodeHalf, F16, roundToFormat, smallestNormal } from '../floats.js';
import { PACKABLE_TYPES, type PackableType } from './ggml.js';
import type { Weights } from './read.js';
import type { StoredWeights } from './stored.js';

export type WeightShape = {
  rows: number;
  cols: number;
  /** 32 for dense floats. */
  bits: Bits | 32;
  blockSize: number;
  zeroPoints?: 'packed' | 'float';
  halfScales?: boolean;
  offsets?: boolean;
  groupIndex?: boolean;
  /** 'irregular' has groups of uneven sizes, and float zero points beyond both ends of the codes. */
  weights?: 'extreme-codes' | 'subnormal-scales' | 'zero-scales' | 'irregular' | 'non-finite-scales';
  /** These three forms are for nibblekit's own kernels alone. `type` goes with 32 `bits`. */
  ggmlType?: PackableType;
  type?: 'f16' | 'bf16';
  halfZeroPoints?: boolean;
};

export const SIMPLEST_WEIGHTS: WeightShape = { rows: 1, cols: 1, bits: 4, blockSize: 32 };

/** The forms that most kernels start with. Each meets every hard case. */
export const COMMON_FORMATS: Partial<WeightShape>[] = [{}, { zeroPoints: 'packed' }, { bits: 8 }];

/** A format that is listed here is checked, audited and tested in every operation that takes weights. */
const OTHER_FORMATS: Named<WeightShape>[] = [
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
export const FORMAT_CASES: Named<WeightShape>[] = [
  ...OTHER_FORMATS.flatMap(([name, format]) =>
    [0, 5].map((short): Named<WeightShape> => [
      name,
      { rows: 8, cols: 3 * (format.blockSize ?? 32) - short, ...format },
    ]),
  ),
  ['per channel', { rows: 8, cols: 176, blockSize: 176 }],
  ['extreme codes', { rows: 8, cols: 512, blockSize: 256, zeroPoints: 'packed', weights: 'extreme-codes' }],
  ['extreme codes', { rows: 8, cols: 128, bits: 8, zeroPoints: 'packed', weights: 'extreme-codes' }],
];

/** For nibblekit's own kernels: dense weights, and formats whose planes end at awkward places. */
export const FORMAT_EDGES: Named<WeightShape>[] = [
  ['dense', { rows: 5, cols: 21, bits: 32 }],
  ['2 bits', { rows: 19, cols: 77, bits: 2, blockSize: 16, zeroPoints: 'packed', halfScales: true }],
  [
    'every plane',
    { rows: 32, cols: 130, bits: 8, blockSize: 48, zeroPoints: 'float', offsets: true, weights: 'irregular' },
  ],
  ['group index', { rows: 19, cols: 70, groupIndex: true, zeroPoints: 'float', offsets: true, weights: 'irregular' }],
  ['16-bit dense', { rows: 19, cols: 77, bits: 32, type: 'f16' }],
  ['16-bit dense', { rows: 35, cols: 300, bits: 32, type: 'bf16' }],
  ['half zero points', { rows: 19, cols: 77, zeroPoints: 'float', halfZeroPoints: true, halfScales: true }],
  ['half zero points', { rows: 5, cols: 96, bits: 8, zeroPoints: 'float', halfZeroPoints: true }],
  ...(Object.keys(PACKABLE_TYPES) as PackableType[]).flatMap((ggmlType): Named<WeightShape>[] => [
    ['a GGUF type', { rows: 19, cols: 3 * PACKABLE_TYPES[ggmlType].values, ggmlType }],
    ['subnormal scales', { rows: 3, cols: 256, ggmlType, weights: 'subnormal-scales' }],
    ['non-finite scales', { rows: 3, cols: 256, ggmlType, weights: 'non-finite-scales' }],
  ]),
  ['many panels', { rows: 200, cols: 1500, blockSize: 80 }],
];

/** The cases of the operations that decode weights and do no more. */
export const DECODING_CASES = [
  ...crossed<WeightShape>(
    [
      ['ordinary', { rows: 16, cols: 128 }],
      ['odd block count', { rows: 7, cols: 160 }],
      ['ragged K', { rows: 19, cols: 71 }],
      ['extreme codes', { rows: 4, cols: 64, weights: 'extreme-codes' }],
      ['subnormal scales', { rows: 4, cols: 64, weights: 'subnormal-scales' }],
    ],
    COMMON_FORMATS,
  ),
  ...FORMAT_CASES,
];

/** Between them these have every plane. The first is the one that every kernel takes. */
export const LARGE_FORMATS: Partial<WeightShape>[] = [
  {},
  { zeroPoints: 'packed', halfScales: true, offsets: true },
  { bits: 8, zeroPoints: 'float', groupIndex: true },
  { zeroPoints: 'packed' },
];

export const isDense = ({ bits }: WeightShape): boolean => bits === 32;

/** Other kernels take a groupIndex with floats alone, and are never given irregular weights. */
export const takesInt8Activations = (shape: WeightShape): boolean =>
  !isDense(shape) && (!shape.groupIndex || shape.weights === 'irregular');

export function isValidFormat(shape: WeightShape): boolean {
  const { ggmlType, weights } = shape;
  const hasPlanes = shape.zeroPoints || shape.halfScales || shape.offsets || shape.groupIndex;
  if ((shape.type && !isDense(shape)) || (shape.halfZeroPoints && shape.zeroPoints !== 'float')) return false;
  if (ggmlType) return !hasPlanes && !isDense(shape) && shape.cols % PACKABLE_TYPES[ggmlType].values === 0;
  return weights !== 'non-finite-scales' && !(isDense(shape) && (hasPlanes || weights));
}

/** They decide how much work there is, so they follow from the shape alone. */
function unevenGroups({ cols, blockSize }: WeightShape): Int32Array {
  const random = new Random(cols);
  return Int32Array.from({ length: cols }, () => Math.floor(random.integer(0, cols - 1) / blockSize));
}

/** The format as `estimate` takes it. */
export function formatQuery(shape: WeightShape) {
  const { cols, ggmlType, type, bits, blockSize, halfScales, zeroPoints, offsets } = shape;
  const groupIndex = shape.groupIndex && (shape.weights !== 'irregular' || unevenGroups(shape));
  return ggmlType || type
    ? { cols, ggmlType, type }
    : { cols, bits, blockSize, halfScales, zeroPoints, offsets, groupIndex };
}

/** What weights count as among the floats of a case. The reference decodes quantized ones a row at a time. */
export const weightElements = (shape: WeightShape): number => (shape.rows * shape.cols) / (isDense(shape) ? 1 : 64);

/** The logical operations of decoding one row. */
export const decodingOps = (shape: WeightShape): number =>
  isDense(shape)
    ? 0
    : shape.cols * (shape.offsets || (shape.ggmlType && 'offset' in PACKABLE_TYPES[shape.ggmlType]) ? 3 : 2);

export const weightDimensions = (name: string, shape: WeightShape): Dimensions => ({
  [`${name}.data`]: isDense(shape) ? [shape.rows, REST] : [shape.rows, Math.ceil(shape.cols / shape.blockSize), REST],
  ...Object.fromEntries(['scales', 'zeroPoints', 'offsets'].map((plane) => [`${name}.${plane}`, [shape.rows, REST]])),
});

/** The parts of a benchmark's size that describe weights. */
export const WEIGHT_SIZES = ['n', 'k', 'bits', 'blockSize'] as const;

export const weightsOfSize = ({ n, k, bits, blockSize }: Size): WeightShape => ({ rows: n, cols: k, bits, blockSize });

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

/** The forms that only nibblekit's own kernels are given, and which are therefore no part of a backend's `Weights`. */
function buildStored({ rows, cols, ggmlType, type, weights }: WeightShape, data: CaseData): StoredWeights {
  if (!ggmlType) {
    const bits = Uint16Array.from(data.uniform(rows * cols), (value, i) =>
      encodeHalf(i % 7 ? value : value / 2 ** 16, type === 'bf16' ? BF16 : F16),
    );
    return { rows, cols, type: type!, data: bits };
  }
  const { values, bytes, halves } = PACKABLE_TYPES[ggmlType];
  const blocks = buildGgmlBlocks(ggmlType, (rows * cols) / values, data, weights === 'subnormal-scales');
  // An infinity in row 1, and a NaN in row 2.
  for (let row = 1; row < Math.min(rows, 3) && weights === 'non-finite-scales' && halves.length > 0; row++) {
    blocks.set([row - 1, 0x7c], ((row * cols) / values) * bytes + halves.at(-row % halves.length)!);
  }
  return { ggmlType, rows, cols, data: blocks };
}

/** Padding is random too, since a kernel must ignore it. */
export function buildWeights(shape: WeightShape, data: CaseData): Weights {
  const { rows, cols, bits, blockSize } = shape;
  if (shape.ggmlType ?? shape.type) return buildStored(shape, data) as Weights;
  if (bits === 32) return { rows, cols, data: data.uniform(rows * cols) };
  const blocks = { rows, cols, bits, blockSize };
  const count = rows * blocksPerRow(blocks);
  const beyond = shape.weights === 'irregular' ? 2 ** bits / 4 : 0;
  const bytes = (perRow: number, firstExtreme: number) =>
    shape.weights === 'extreme-codes'
      ? Uint8Array.from({ length: rows * perRow }, (_, i) => firstExtreme ^ (255 * (Math.floor(i / perRow) % 2)))
      : data.bytes(rows * perRow);
  const q: BlockQuantized = {
    ...blocks,
    data: bytes(codeBytesPerRow(blocks), 255),
    scales: scalesOf(shape, count, data),
  };
  if (shape.zeroPoints === 'packed') q.zeroPoints = bytes(zeroPointBytesPerRow(blocks), 0);
  const zeroPoint = () => data.between(-beyond, 2 ** bits - 1 + beyond);
  if (shape.zeroPoints === 'float')
    q.zeroPoints = shape.halfZeroPoints ? data.halves(count, zeroPoint) : data.array(count, zeroPoint);
  if (shape.offsets) q.offsets = data.uniform(count);
  if (shape.groupIndex)
    q.groupIndex = shape.weights === 'irregular' ? unevenGroups(shape) : shuffledGroups(shape, data);
  return q;
}

/** `count` of ggml's blocks: noise, with scales of a real size. */
export function buildGgmlBlocks(
  type: PackableType,
  count: number,
  data: CaseData,
  subnormalScales = false,
): Uint8Array {
  const layout = PACKABLE_TYPES[type];
  const bytes = data.bytes(count * layout.bytes);
  const view = new DataView(bytes.buffer);
  for (const at of layout.halves) {
    const scales = data.halves(count, () => data.sign() * data.between(0.1, 1) * (subnormalScales ? 5e-5 : 0.02));
    scales.forEach((half, block) => view.setUint16(block * layout.bytes + at, half, true));
  }
  // MXFP4's scale is a power of two, in the block's first byte.
  for (let at = 0; type === 'MXFP4' && at < bytes.length; at += layout.bytes)
    bytes[at] = data.integer(118, 124) - (subnormalScales ? 14 : 0);
  return bytes;
}
