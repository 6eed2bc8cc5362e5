import { ACTIVATIONS, type Activations } from '../operations/activations.js';
import { DIALECTS, type Dialect } from '../operations/qparams.js';
import { piecesOf, type CaseData, type Pattern } from './data.js';
import { crossed, type Family } from './family.js';
import { buildWeights, COMMON_FORMATS, FORMAT_CASES, SIMPLEST_WEIGHTS, type WeightShape } from './weights.js';

type MatmulShape = WeightShape & {
  m: number;
  activations: Activations;
  dialect?: Dialect;
  bias?: boolean;
  dense?: boolean;
  x?: Pattern;
};

const HARD_CASES: [string, Partial<MatmulShape>][] = [
  ['ordinary', { m: 4, rows: 16, cols: 128 }],
  ['one row', { m: 1, rows: 32, cols: 256 }],
  ['bias', { m: 3, rows: 8, cols: 64, bias: true }],
  ['odd block count', { m: 2, rows: 8, cols: 160 }],
  ['ragged K', { m: 1, rows: 8, cols: 72 }],
  ['ragged K', { m: 5, rows: 7, cols: 103, bias: true }],
  ['K below one block', { m: 2, rows: 4, cols: 6 }],
  ['M above K', { m: 70, rows: 8, cols: 32 }],
  ['partial tiles', { m: 19, rows: 37, cols: 64, bias: true }],
  ['wide N', { m: 1, rows: 259, cols: 64 }],
  ['long K', { m: 2, rows: 8, cols: 4096 }],
  ['outliers', { m: 4, rows: 8, cols: 128, x: 'outliers' }],
  ['zero rows', { m: 4, rows: 8, cols: 128, x: 'zero-rows', weights: 'zero-scales' }],
  ['extreme codes', { m: 2, rows: 4, cols: 128, x: 'constant', weights: 'extreme-codes' }],
  ['subnormal scales', { m: 2, rows: 8, cols: 64, weights: 'subnormal-scales' }],
];

const quantizedCases = crossed<MatmulShape>(
  [...crossed<MatmulShape>(HARD_CASES, COMMON_FORMATS), ...crossed<MatmulShape>(FORMAT_CASES, [{ m: 3 }])],
  ACTIVATIONS.map((activations) => ({ activations })),
);

const dialectCases = crossed<MatmulShape>(
  [['small activations', { m: 3, rows: 8, cols: 64, activations: 'int8-row', x: 'small' }]],
  DIALECTS.map((dialect) => ({ dialect })),
);

const denseCases = crossed<MatmulShape>(
  HARD_CASES.filter(([, shape]) => !shape.weights),
  [{ dense: true }],
);

function buildActivations({ m, cols, blockSize, activations, x: pattern }: MatmulShape, data: CaseData): Float32Array {
  const x = data.rows(m, cols, pattern);
  for (const row of piecesOf(x, cols)) {
    if (activations === 'int8-row') data.snapAsymmetric(row, 255, pattern);
    if (activations === 'int8-block') for (const block of piecesOf(row, blockSize)) data.snapSymmetric(block, 127);
  }
  return x;
}

export const matmul: Family<'matmul', MatmulShape> = {
  simplest: { m: 1, ...SIMPLEST_WEIGHTS, activations: 'f32' },
  sizes: ['m', 'rows', 'cols'],
  cases: [...quantizedCases, ...dialectCases, ...denseCases],
  isValid: ({ activations, dialect, groupIndex }) =>
    (activations === 'f32' || !groupIndex) && (activations === 'int8-row' || !dialect),
  build(shape, data) {
    const { rows, cols, activations, dialect = 'executorch' } = shape;
    return [
      buildActivations(shape, data),
      shape.dense ? { rows, cols, data: data.uniform(rows * cols) } : buildWeights(shape, data),
      {
        activations,
        ...(activations === 'int8-row' && { dialect }),
        ...(shape.bias && { bias: data.uniform(rows, 4) }),
      },
    ];
  },
};
