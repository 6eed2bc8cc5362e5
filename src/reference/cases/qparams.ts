import { DIALECTS, type Dialect } from '../operations/qparams.js';
import { piecesOf, type CaseData, type Pattern } from './data.js';
import { crossed, type Family } from './family.js';

const RANGES = { int8: { qmin: -128, qmax: 127 }, uint8: { qmin: 0, qmax: 255 }, int4: { qmin: -8, qmax: 7 } };

type RowShape = { rows: number; cols: number; range: keyof typeof RANGES };

const SIMPLEST: RowShape = { rows: 1, cols: 1, range: 'int8' };
const SIZES: [string, Partial<RowShape>][] = [
  ['ordinary', { rows: 4, cols: 128 }],
  ['ragged rows', { rows: 5, cols: 67 }],
  ['more rows than columns', { rows: 70, cols: 8 }],
  ['long rows', { rows: 2, cols: 2052 }],
  ['unsigned codes', { rows: 4, cols: 64, range: 'uint8' }],
];

type ChooseShape = RowShape & { dialect: Dialect; x?: Pattern };

export const chooseQParamsPerRow: Family<'chooseQParamsPerRow', ChooseShape> = {
  simplest: { ...SIMPLEST, dialect: 'executorch' },
  sizes: ['rows', 'cols'],
  cases: crossed<ChooseShape>(
    [
      ...SIZES,
      ['4-bit codes', { rows: 4, cols: 64, range: 'int4' }],
      ['outliers', { rows: 4, cols: 64, x: 'outliers' }],
      ['zero rows', { rows: 4, cols: 64, x: 'zero-rows' }],
      ['small rows', { rows: 4, cols: 64, x: 'small' }],
      ['rows of one sign', { rows: 4, cols: 64, x: 'one-sided' }],
    ],
    DIALECTS.map((dialect) => ({ dialect })),
  ),
  build({ rows, cols, range, dialect, x: pattern }, data) {
    const { qmin, qmax } = RANGES[range];
    const x = data.rows(rows, cols, pattern);
    for (const row of piecesOf(x, cols)) data.snapAsymmetric(row, qmax - qmin, pattern);
    return [x, { cols, qmin, qmax, dialect }];
  },
};

function zeroPointsOf({ rows, range }: RowShape, data: CaseData): Int32Array {
  return Int32Array.from({ length: rows }, () => data.integer(RANGES[range].qmin, RANGES[range].qmax));
}

type QuantizeShape = RowShape & { ties?: boolean };

export const quantizePerRow: Family<'quantizePerRow', QuantizeShape> = {
  simplest: SIMPLEST,
  sizes: ['rows', 'cols'],
  cases: [...SIZES, ['4-bit codes', { rows: 4, cols: 64, range: 'int4' }], ['ties', { rows: 8, cols: 32, ties: true }]],
  build(shape, data) {
    const { qmin, qmax } = RANGES[shape.range];
    const zeroPoints = zeroPointsOf(shape, data);
    // A tie is only a tie in every precision if the scale is a power of two.
    const scales = data.array(shape.rows, () => (shape.ties ? 2 ** data.integer(-6, 1) : data.between(0.01, 0.1)));
    const x = data.array(shape.rows * shape.cols, (i) => {
      const row = Math.floor(i / shape.cols);
      const unclampedCode = data.integer(qmin - 8, qmax + 8);
      return (unclampedCode - zeroPoints[row] + (shape.ties ? 0.5 : data.between(-0.1, 0.1))) * scales[row];
    });
    return [x, { scales, zeroPoints }, { qmin, qmax }];
  },
};

export const dequantizePerRow: Family<'dequantizePerRow', RowShape> = {
  simplest: SIMPLEST,
  sizes: ['rows', 'cols'],
  cases: SIZES,
  build(shape, data) {
    const bytes = data.bytes(shape.rows * shape.cols);
    const scales = data.array(shape.rows, () => data.between(0.01, 0.1));
    return [shape.range === 'uint8' ? bytes : new Int8Array(bytes), { scales, zeroPoints: zeroPointsOf(shape, data) }];
  },
};
