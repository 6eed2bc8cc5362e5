import type { Bits } from '../../../encodings/block-quantized.js';
import { type Cases, crossed, REST } from '../../../oracle/cases/cases.js';
import { type Pattern, piecesOf } from '../../../oracle/cases/data.js';
import { LARGE, stretched } from '../../../oracle/cases/large.js';
import { ROW_EDGES } from '../../../oracle/cases/shapes.js';
import { WEIGHT_SIZES, weightsOfSize } from '../../../oracle/weights/samples.js';
import { type Args, quantizeBlocks } from './reference.js';

type QuantizeShape = { rows: number; cols: number; bits: Bits; blockSize: number; symmetric?: boolean; w?: Pattern };

export const quantizeBlocksCases: Cases<QuantizeShape, Args, typeof quantizeBlocks> = {
  reference: quantizeBlocks,
  parameters: ['w', 'options'],
  simplest: { rows: 1, cols: 1, bits: 4, blockSize: 32 },
  sizes: ['rows', 'cols'],
  hard: crossed<QuantizeShape>(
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
  edges: [
    ...ROW_EDGES,
    ['short blocks', { rows: 3, cols: 37, bits: 8, blockSize: 16, symmetric: true }],
    ['odd blocks', { rows: 40, cols: 700, blockSize: 48 }],
  ],
  large: stretched<QuantizeShape>(
    [
      { rows: 3, cols: 4 },
      { rows: 3, cols: 4, symmetric: true },
    ],
    { rows: LARGE.width, cols: LARGE.width },
  ).concat([['large rows', { rows: LARGE.vocabulary[0], cols: 1, symmetric: true }]]),
  ofModel: ({ hiddenSize, kvHeads, headDim }) => [{ rows: kvHeads * headDim, cols: hiddenSize }],
  build({ rows, cols, bits, blockSize, symmetric = false, w: pattern }, data) {
    const w = data.rows(rows, cols, pattern);
    for (const block of piecesOf(w, cols).flatMap((row) => piecesOf(row, blockSize))) {
      if (symmetric) data.snapSymmetric(block, 2 ** (bits - 1));
      else data.snapAsymmetric(block, 2 ** bits - 1);
    }
    return [w, { cols, bits, blockSize, symmetric }];
  },
  dimensions: ({ cols }) => ({ w: [REST, cols] }),
  batched: ['w'],
  takesOut: false,
  query: ({ rows, cols, bits, blockSize, symmetric }) => ({ rows, cols, bits, blockSize, symmetric }),
  logical: ({ rows, cols }) => ({ core: 2 * rows * cols }),
  bench: { uses: WEIGHT_SIZES, shape: (size) => ({ ...weightsOfSize(size), bits: size.bits as Bits }) },
};
