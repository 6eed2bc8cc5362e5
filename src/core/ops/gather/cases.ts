import { type Cases, crossed } from '../../../oracle/cases/cases.js';
import { LARGE, MODEL_TOKENS, stretched } from '../../../oracle/cases/large.js';
import {
  buildWeights,
  DECODING_CASES,
  decodingOps,
  FORMAT_EDGES,
  formatQuery,
  isValidFormat,
  LARGE_FORMATS,
  SIMPLEST_WEIGHTS,
  WEIGHT_SIZES,
  weightDimensions,
  weightElements,
  type WeightShape,
  weightsOfSize,
} from '../../../oracle/weights/samples.js';
import { type Args, gather, mistakes } from './reference.js';

type GatherShape = WeightShape & { count: number };

export const gatherCases: Cases<GatherShape, Args, typeof gather> = {
  reference: gather,
  mistakes,
  parameters: ['w', 'indices'],
  simplest: { count: 1, ...SIMPLEST_WEIGHTS },
  sizes: ['count', 'rows', 'cols'],
  hard: crossed<GatherShape>(DECODING_CASES, [{ count: 9 }]),
  edges: crossed<GatherShape>(FORMAT_EDGES, [{ count: 5 }, { count: 40 }]),
  isValid: isValidFormat,
  large: [
    ...stretched<GatherShape>(
      LARGE_FORMATS.map((format) => ({ ...format, count: 3, rows: 40, cols: 8 })),
      { count: LARGE.tokens, cols: LARGE.width },
    ),
    ...stretched<GatherShape>(
      LARGE_FORMATS.map((format) => ({ ...format, count: 40, cols: 32 })),
      { rows: LARGE.vocabulary },
    ),
  ],
  ofModel: ({ hiddenSize, vocabSize }) => MODEL_TOKENS.map((count) => ({ count, rows: vocabSize, cols: hiddenSize })),
  cost: (shape) => ({ elements: Math.max(shape.count * shape.cols, weightElements(shape)) }),
  build(shape, data) {
    const ends = [shape.rows - 1, 0];
    const indices = Int32Array.from({ length: shape.count }, (_, i) => ends[i] ?? data.integer(0, shape.rows - 1));
    return [buildWeights(shape, data), indices];
  },
  dimensions: (shape) => weightDimensions('w', shape),
  batched: ['indices'],
  matrix: 0,
  query: (shape) => ({ count: shape.count, ...formatQuery(shape) }),
  logical: (shape) => ({ core: shape.count * decodingOps(shape) }),
  bench: { uses: ['m', ...WEIGHT_SIZES], shape: (size) => ({ count: size.m, ...weightsOfSize(size) }) },
};
