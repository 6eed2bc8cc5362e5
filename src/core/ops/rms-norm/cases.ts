import { type Cases, crossed, type Named, REST } from '../../../oracle/cases/cases.js';
import { type CaseData, type Pattern, piecesOf } from '../../../oracle/cases/data.js';
import { LARGE, sparseRows, stretched } from '../../../oracle/cases/large.js';
import { BY_ROWS, ROW_CASES, ROW_EDGES, type RowShape } from '../../../oracle/cases/shapes.js';
import { type Args, mistakes, rmsNorm } from './reference.js';

export type NormShape = RowShape & { eps: number; residual?: boolean; x?: Pattern; sparse?: number };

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
  sparse: sparseRows,
  dimensions: ({ cols }) => ({ x: [REST, cols], 'options.residual': [REST, cols] }),
  batched: ['x', 'options.residual'],
} satisfies Partial<Cases<NormShape>>;

export const largeNorms = <S extends NormShape>(variants: Partial<S>[]): Named<S>[] =>
  stretched<NormShape>(
    variants.map((variant) => ({ rows: 4, cols: 8, ...variant })),
    { rows: LARGE.tokens, cols: LARGE.width },
  ) as Named<S>[];

/** Rows of zeros but for a few values, in pairs that cancel so that the mean is 0. */
function spikes({ rows, cols, sparse = cols }: NormShape, data: CaseData): Float32Array {
  const values = new Float32Array(rows * cols);
  piecesOf(values, cols).forEach((row, index) => {
    data
      .places(sparse, cols, index)
      .forEach((at, i, places) => (row[at] = i % 2 ? -row[places[i - 1]] : (data.sign() * data.integer(12, 16)) / 4));
  });
  return values;
}

export function buildNorm(shape: NormShape, data: CaseData): Args {
  const { rows, cols, eps, x: pattern, sparse } = shape;
  const x = sparse ? spikes(shape, data) : data.rows(rows, cols, pattern);
  const weight = data.uniform(cols, 2);
  if (!shape.residual) return [x, weight, { eps }];
  if (!sparse) return [x, weight, { eps, residual: data.rows(rows, cols, pattern) }];
  // The sum is what must be sparse, so a part of each value moves to the residual.
  const residual = x.map((value) => value && (data.integer(1, 4) * Math.sign(value)) / 2);
  return [x.map((value, i) => value - residual[i]), weight, { eps, residual }];
}

export const rmsNormCases: Cases<NormShape, Args, typeof rmsNorm> = {
  reference: rmsNorm,
  mistakes,
  ...NORM_SHAPES,
  hard: crossed<NormShape>(NORM_CASES, [{}, { residual: true }]),
  edges: crossed<NormShape>(ROW_EDGES, [{}, { residual: true }]),
  large: largeNorms<NormShape>([{}, { residual: true, eps: 1e-6 }]),
  build: buildNorm,
  query: ({ rows, cols, residual }) => ({ rows, cols, residual }),
  logical: ({ rows, cols, residual }) => ({ core: rows * cols * (residual ? 5 : 4) }),
};
