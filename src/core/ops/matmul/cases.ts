import { type Cases, crossed, type Named, REST } from '../../../oracle/cases/cases.js';
import { type CaseData, type Pattern, piecesOf } from '../../../oracle/cases/data.js';
import {
  buildWeights,
  COMMON_FORMATS,
  FORMAT_CASES,
  FORMAT_EDGES,
  formatQuery,
  isValidFormat,
  SIMPLEST_WEIGHTS,
  takesInt8Activations,
  WEIGHT_SIZES,
  weightDimensions,
  type WeightShape,
  weightElements,
  weightsOfSize,
} from '../../../oracle/weights/samples.js';
import { type Dialect, DIALECTS } from '../qparams/reference.js';
import { buildSparse, LARGE_PRODUCTS, productsOfModel, ruleOfProduct, sparseProduct } from './cases-large.js';
import { ACTIVATIONS, type Activations } from './reference-activations.js';
import { type Args, matmul, mistakes } from './reference.js';

export type MatmulShape = WeightShape & {
  m: number;
  activations: Activations;
  dialect?: Dialect;
  perTensor?: boolean;
  bias?: boolean;
  x?: Pattern;
  /** The sums are exact: see cases-large.ts. */
  sparse?: number;
};

const HARD_CASES: Named<MatmulShape>[] = [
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
  [{ bits: 32 }],
);

const EVERY_KIND: Partial<MatmulShape>[] = [...ACTIVATIONS.map((activations) => ({ activations })), { bits: 32 }];

/** Each variant on each kind of product, for one row and for many unless it sets M. */
const products = (name: string, variants: Partial<MatmulShape>[]): Named<MatmulShape>[] =>
  crossed<MatmulShape>(
    variants.flatMap((variant) =>
      (variant.m === undefined ? [1, 16] : [variant.m]).map((m): Named<MatmulShape> => [
        name,
        { m, rows: 32, cols: 64, ...variant },
      ]),
    ),
    EVERY_KIND,
  );

const each = <Key extends keyof MatmulShape>(key: Key, values: MatmulShape[Key][], rest?: Partial<MatmulShape>) =>
  values.map((value): Partial<MatmulShape> => ({ ...rest, [key]: value }));

const EDGES = [
  ...products('aligned', [{}, { rows: 64, cols: 2048 }]),
  ...[...FORMAT_CASES, ...FORMAT_EDGES].flatMap(([name, format]) =>
    products(name, [
      { ...format, rows: 19, m: 13 },
      { ...format, rows: 19, m: 1 },
    ]),
  ),
  ...FORMAT_EDGES.map(([name, format]): Named<MatmulShape> => [
    name,
    { ...format, rows: 35, m: 3, activations: 'int8-block' },
  ]),
  ...products('bit widths', each('bits', [2, 8])),
  ...products('block sizes', each('blockSize', [16, 48, 128, 1024], { cols: 1024 })),
  ...products('bias and tails', [
    { m: 6, bias: true },
    { rows: 19, bias: true },
    { m: 13, rows: 33, cols: 65, bias: true },
  ]),
  ...products('partial K blocks', each('cols', [1, 33, 49, 65, 200], { blockSize: 64 })),
  ...products('zero points', each('zeroPoints', ['packed', 'float'], { cols: 300 })),
  ...products('zero points', [{ zeroPoints: 'float', offsets: true, blockSize: 48, cols: 600, bits: 8 }]),
  ...products('dialects', each('dialect', DIALECTS)),
  // Rows that share a scale do not stand alone, so these have too few or too many for the tests of that.
  ...each('m', [1, 2, 300], { rows: 19, cols: 77, activations: 'int8-row', perTensor: true }).map(
    (shape): Named<MatmulShape> => ['one scale for all rows', shape],
  ),
  ...products('zero activation blocks', [{ cols: 128, x: 'zero-rows' }]),
  ...products('tile boundaries in M', each('m', [2, 3, 4, 5, 6, 7, 8, 9, 256, 257])),
  ...products('tile boundaries in N', each('rows', [3, 4, 5, 7, 8, 9, 15, 16, 17], { bias: true })),
  ...products(
    'tile boundaries in K',
    each('cols', [7, 8, 9, 15, 16, 17, 31, 32, 33, 255, 256, 257, 512, 513, 896, 897]),
  ),
  ...products('empty outputs', [{ m: 0, bias: true }, { rows: 0 }]),
];

function buildActivations({ m, cols, blockSize, activations, x: pattern }: MatmulShape, data: CaseData): Float32Array {
  const x = data.rows(m, cols, pattern);
  for (const row of piecesOf(x, cols)) {
    if (activations === 'int8-row') data.snapAsymmetric(row, 255, pattern);
    if (activations === 'int8-block') for (const block of piecesOf(row, blockSize)) data.snapSymmetric(block, 127);
  }
  return x;
}

export const matmulCases: Cases<MatmulShape, Args, typeof matmul> = {
  reference: matmul,
  mistakes,
  parameters: ['x', 'w', 'options'],
  simplest: { m: 1, ...SIMPLEST_WEIGHTS, activations: 'f32' },
  sizes: ['m', 'rows', 'cols'],
  hard: [...quantizedCases, ...dialectCases, ...denseCases],
  edges: EDGES,
  isValid: (shape) =>
    isValidFormat(shape) &&
    !(shape.sparse && ((shape.offsets && shape.bits === 2) || shape.groupIndex)) &&
    (shape.activations === 'f32' || takesInt8Activations(shape)) &&
    (shape.activations === 'int8-row' || !(shape.dialect || shape.perTensor)),
  large: LARGE_PRODUCTS,
  ofModel: productsOfModel,
  sparse: sparseProduct,
  heldTo: ruleOfProduct,
  cost: (shape) => ({
    elements: Math.max(shape.m * shape.cols, shape.m * shape.rows, weightElements(shape)),
    terms: shape.m * shape.rows * shape.cols,
  }),
  build(shape, data) {
    const { rows, activations, dialect = 'executorch' } = shape;
    const exact = shape.sparse ? buildSparse(shape, data) : undefined;
    return [
      exact?.x ?? buildActivations(shape, data),
      exact?.w ?? buildWeights(shape, data),
      {
        activations,
        ...(activations === 'int8-row' && { dialect }),
        ...(shape.perTensor && { perTensor: true }),
        ...(shape.bias && { bias: exact?.bias ?? data.uniform(rows, 4) }),
      },
    ];
  },
  dimensions: (shape) => ({ x: [REST, shape.cols], ...weightDimensions('w', shape) }),
  batched: ['x'],
  matrix: 1,
  query(shape) {
    const { m, rows, activations, dialect, perTensor, bias } = shape;
    return { m, rows, ...formatQuery(shape), activations, dialect, perTensor, bias };
  },
  logical: ({ m, rows, cols, bias }) => ({ core: 2 * m * rows * cols, bias: bias ? m * rows : 0 }),
  bench: {
    uses: ['m', ...WEIGHT_SIZES, 'activations'],
    shape: (size) => ({ m: size.m, ...weightsOfSize(size), activations: size.activations }),
  },
};
