import type { PackedMatrix } from '../../index.js';
import type { Cases } from '../../../oracle/cases/cases.js';
import type { Weights } from '../../../oracle/weights/read.js';
import {
  buildWeights,
  FORMAT_CASES,
  FORMAT_EDGES,
  formatQuery,
  isValidFormat,
  SIMPLEST_WEIGHTS,
  WEIGHT_SIZES,
  type WeightShape,
  weightsOfSize,
} from '../../../oracle/weights/samples.js';
import { dequantizeBlocks } from '../dequantize/reference.js';

/** A packed matrix is opaque, so it is judged by the weights that it decodes to. */
export const packCases: Cases<WeightShape, [w: Weights], typeof dequantizeBlocks> = {
  reference: dequantizeBlocks,
  parameters: ['w'],
  simplest: SIMPLEST_WEIGHTS,
  sizes: ['rows', 'cols'],
  hard: FORMAT_CASES,
  edges: FORMAT_EDGES,
  isValid: isValidFormat,
  build: (shape, data) => [buildWeights(shape, data)],
  takesOut: false,
  contents: (nk, matrix: PackedMatrix) => nk.dequantizeBlocks(matrix),
  query: (shape) => ({ rows: shape.rows, ...formatQuery(shape), halfZeroPoints: shape.halfZeroPoints }),
  logical: () => ({ core: 0 }),
  bench: { uses: WEIGHT_SIZES, shape: weightsOfSize },
};
