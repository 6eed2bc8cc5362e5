import { type Cases, crossed } from '../../../oracle/cases/cases.js';
import { BY_ROWS, ROW_EDGES } from '../../../oracle/cases/shapes.js';
import { buildNorm, largeNorms, NORM_CASES, NORM_SHAPES, type NormShape } from '../rms-norm/cases.js';
import { type Args, layerNorm, mistakes } from './reference.js';

type LayerNormShape = NormShape & { bias?: boolean };

const OPTIONS: Partial<LayerNormShape>[] = [{}, { bias: true }, { bias: true, residual: true }];

export const layerNormCases: Cases<LayerNormShape, Args, typeof layerNorm> = {
  reference: layerNorm,
  mistakes,
  ...NORM_SHAPES,
  hard: crossed<LayerNormShape>(
    [
      ...NORM_CASES,
      ['a large mean', { rows: 4, cols: 64, x: 'large-mean' }],
      ['constant rows', { rows: 4, cols: 64, x: 'constant' }],
    ],
    OPTIONS,
  ),
  edges: crossed<LayerNormShape>(ROW_EDGES, [{ bias: true }, { residual: true }]),
  large: largeNorms<LayerNormShape>(OPTIONS),
  build(shape, data) {
    const [x, weight, options] = buildNorm(shape, data);
    return [x, weight, { ...options, ...(shape.bias && { bias: data.uniform(shape.cols) }) }];
  },
  query: ({ rows, cols, bias, residual }) => ({ rows, cols, bias, residual }),
  logical: ({ rows, cols, bias, residual }) => ({
    core: rows * cols * (residual ? 7 : 6),
    bias: bias ? rows * cols : 0,
  }),
  bench: { ...BY_ROWS.bench, shape: (size) => ({ ...BY_ROWS.bench.shape(size), bias: true }) },
};
