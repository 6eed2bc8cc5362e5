import { type Cases, crossed, type Named, REST } from '../../reference/cases/cases.js';
import { CaseData, type Pattern } from '../../reference/cases/data.js';
import { BY_ROWS, ROW_CASES, ROW_EDGES, type RowShape } from '../../reference/cases/shapes.js';
import { type Args, mistakes, rmsNorm } from './reference.js';

export type NormShape = RowShape & { eps: number; residual?: boolean; x?: Pattern };

export const NORM_CASES: Named<NormShape>[] = [
  ...ROW_CASES,
  ['outliers', { rows: 4, cols: 128, x: 'outliers' }],
  ['zero rows', { rows: 4, cols: 64, x: 'zero-rows' }],
  ['rows of one sign', { rows: 4, cols: 64, x: 'one-sided' }],
  ['rows near eps', { rows: 4, cols: 64, x: 'small', eps: 1e-6 }],
  ['a large eps', { rows: 4, cols: 64, eps: 0.25 }],
];

/** The same for any norm. */
export const NORM_SHAPES = {
  ...BY_ROWS,
  parameters: ['x', 'weight', 'options'],
  simplest: { ...BY_ROWS.simplest, eps: 1e-5 },
  dimensions: ({ cols }) => ({ x: [REST, cols], 'options.residual': [REST, cols] }),
  batched: ['x', 'options.residual'],
} satisfies Partial<Cases<NormShape>>;

export const buildNorm = ({ rows, cols, eps, residual, x }: NormShape, data: CaseData): Args => [
  data.rows(rows, cols, x),
  data.uniform(cols, 2),
  { eps, ...(residual && { residual: data.rows(rows, cols, x) }) },
];

export const rmsNormCases: Cases<NormShape, Args, typeof rmsNorm> = {
  reference: rmsNorm,
  mistakes,
  ...NORM_SHAPES,
  hard: crossed<NormShape>(NORM_CASES, [{}, { residual: true }]),
  edges: crossed<NormShape>(ROW_EDGES, [{}, { residual: true }]),
  build: buildNorm,
  query: ({ rows, cols, residual }) => ({ rows, cols, residual }),
  logical: ({ rows, cols, residual }) => ({ core: rows * cols * (residual ? 5 : 4) }),
};
