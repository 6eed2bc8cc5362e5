// The cases of the operations that make and read block-quantized weights.
import type { Bits } from '../../formats/block-quantized.js';
import { encodeHalf } from '../floats.js';
import { GGML_TYPES, type GgmlType } from '../operations/ggml.js';
import { piecesOf, type Pattern } from './data.js';
import { crossed, type Family } from './family.js';
import { buildWeights, COMMON_FORMATS, FORMAT_CASES, SIMPLEST_WEIGHTS, type WeightShape } from './weights.js';

const DECODING_CASES = [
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

export const dequantizeBlocks: Family<'dequantizeBlocks', WeightShape> = {
  simplest: SIMPLEST_WEIGHTS,
  sizes: ['rows', 'cols'],
  cases: DECODING_CASES,
  build: (shape, data) => [buildWeights(shape, data)],
};

type GatherShape = WeightShape & { count: number };

export const gather: Family<'gather', GatherShape> = {
  simplest: { count: 1, ...SIMPLEST_WEIGHTS },
  sizes: ['count', 'rows', 'cols'],
  cases: crossed<GatherShape>(DECODING_CASES, [{ count: 9 }]),
  build(shape, data) {
    const ends = [shape.rows - 1, 0];
    const indices = Int32Array.from({ length: shape.count }, (_, i) => ends[i] ?? data.integer(0, shape.rows - 1));
    return [buildWeights(shape, data), indices];
  },
};

type QuantizeShape = { rows: number; cols: number; bits: Bits; blockSize: number; symmetric?: boolean; w?: Pattern };

export const quantizeBlocks: Family<'quantizeBlocks', QuantizeShape> = {
  simplest: { rows: 1, cols: 1, bits: 4, blockSize: 32 },
  sizes: ['rows', 'cols'],
  cases: crossed<QuantizeShape>(
    [
      ['ordinary', { rows: 8, cols: 128 }],
      ['odd block count', { rows: 5, cols: 96 }],
      ['ragged K', { rows: 5, cols: 71 }],
      ['long blocks', { rows: 3, cols: 256, blockSize: 128 }],
      ['outliers', { rows: 4, cols: 64, w: 'outliers' }],
      ['zero rows', { rows: 4, cols: 64, w: 'zero-rows' }],
      ['rows of one sign', { rows: 4, cols: 64, w: 'one-sided' }],
      ['2 bits', { rows: 3, cols: 160, bits: 2 }],
      ['8 bits', { rows: 3, cols: 96, bits: 8 }],
    ],
    [{}, { symmetric: true }],
  ),
  build({ rows, cols, bits, blockSize, symmetric = false, w: pattern }, data) {
    const w = data.rows(rows, cols, pattern);
    for (const block of piecesOf(w, cols).flatMap((row) => piecesOf(row, blockSize))) {
      if (symmetric) data.snapSymmetric(block, 2 ** (bits - 1));
      else data.snapAsymmetric(block, 2 ** bits - 1);
    }
    return [w, { cols, bits, blockSize, symmetric }];
  },
};

type GgmlShape = { type: GgmlType; rows: number; blocks: number; subnormalScales?: boolean };

export const importGgml: Family<'importGgml', GgmlShape> = {
  simplest: { type: 'Q4_0', rows: 1, blocks: 1 },
  sizes: ['rows', 'blocks'],
  cases: crossed<GgmlShape>(
    [
      ['odd block count', { rows: 3, blocks: 3 }],
      ['subnormal scales', { rows: 2, blocks: 2, subnormalScales: true }],
    ],
    (Object.keys(GGML_TYPES) as GgmlType[]).map((type) => ({ type })),
  ),
  build({ type, rows, blocks, subnormalScales }, data) {
    const layout = GGML_TYPES[type];
    const bytes = data.bytes(rows * blocks * layout.bytes);
    const view = new DataView(bytes.buffer);
    for (let start = 0; start < bytes.length; start += layout.bytes) {
      for (const at of layout.halves) {
        const size = data.between(0.1, 1) * (subnormalScales ? 5e-5 : 0.02);
        view.setUint16(start + at, encodeHalf(data.sign() * size), true);
      }
    }
    return [type, bytes, { rows, cols: blocks * layout.values }];
  },
};
