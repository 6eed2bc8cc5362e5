import type { BlockQuantized } from '../../../encodings/block-quantized.js';
import { type Cases, crossed } from '../../../oracle/cases/cases.js';
import { LARGE, stretched } from '../../../oracle/cases/large.js';
import {
  buildWeights,
  DECODING_CASES,
  decodingOps,
  FORMAT_CASES,
  FORMAT_EDGES,
  formatQuery,
  isDense,
  isValidFormat,
  LARGE_FORMATS,
  SIMPLEST_WEIGHTS,
  WEIGHT_SIZES,
  weightDimensions,
  type WeightShape,
  weightsOfSize,
} from '../../../oracle/weights/samples.js';
import { type Args, dequantizeBlocks, mistakes } from './reference.js';

/** `packed` hands nibblekit's own kernel a PackedMatrix. */
type DequantizeShape = WeightShape & { packed?: boolean };

export const dequantizeBlocksCases: Cases<DequantizeShape, Args, typeof dequantizeBlocks> = {
  reference: dequantizeBlocks,
  mistakes,
  parameters: ['q'],
  simplest: SIMPLEST_WEIGHTS,
  sizes: ['rows', 'cols'],
  hard: DECODING_CASES,
  edges: [...FORMAT_EDGES, ...crossed<DequantizeShape>([...FORMAT_CASES, ...FORMAT_EDGES], [{ packed: true }])],
  isValid: (shape) => isValidFormat(shape) && (!(isDense(shape) || shape.ggmlType) || !!shape.packed),
  large: [
    ...stretched<DequantizeShape>(
      LARGE_FORMATS.map((format) => ({ ...format, rows: 3 })),
      { cols: LARGE.width },
    ),
    ...stretched<DequantizeShape>(
      LARGE_FORMATS.slice(1).map((format) => ({ ...format, cols: 4 })),
      { rows: LARGE.width },
    ),
    ...stretched<DequantizeShape>([{ cols: 2 }], { rows: LARGE.vocabulary }),
  ],
  ofModel: ({ hiddenSize, kvHeads, headDim }) => [{ rows: kvHeads * headDim, cols: hiddenSize }],
  build: (shape, data) => [buildWeights(shape, data) as BlockQuantized],
  dimensions: (shape) => weightDimensions('q', shape),
  withHandles: (nk, [q, ...rest], { packed }, keep) => [packed ? keep(nk.pack(q)) : q, ...rest],
  query(shape) {
    const { rows, packed } = shape;
    return { rows, ...formatQuery(shape), packed, halfZeroPoints: !packed && shape.halfZeroPoints };
  },
  logical: (shape) => ({ core: shape.rows * decodingOps(shape) }),
  bench: { uses: WEIGHT_SIZES, shape: (size) => ({ ...weightsOfSize(size), packed: true }) },
};
