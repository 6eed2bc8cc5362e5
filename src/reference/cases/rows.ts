// The cases of the operations on single rows and single elements.
import { crossed, type Family } from './family.js';
import type { Pattern } from './data.js';

type RowShape = { rows: number; cols: number };

const ROW_SIZES: [string, RowShape][] = [
  ['ordinary', { rows: 4, cols: 64 }],
  ['ragged rows', { rows: 3, cols: 67 }],
  ['more rows than columns', { rows: 70, cols: 4 }],
  ['long rows', { rows: 2, cols: 1028 }],
];
const byRows = { simplest: { rows: 1, cols: 1 }, sizes: ['rows', 'cols'] };

type NormShape = RowShape & { eps: number; residual?: boolean; x?: Pattern };

export const rmsNorm: Family<'rmsNorm', NormShape> = {
  ...byRows,
  simplest: { ...byRows.simplest, eps: 1e-5 },
  cases: crossed<NormShape>(
    [
      ...ROW_SIZES,
      ['outliers', { rows: 4, cols: 128, x: 'outliers' }],
      ['zero rows', { rows: 4, cols: 64, x: 'zero-rows' }],
      ['rows of one sign', { rows: 4, cols: 64, x: 'one-sided' }],
      ['rows near eps', { rows: 4, cols: 64, x: 'small', eps: 1e-6 }],
      ['a large eps', { rows: 4, cols: 64, eps: 0.25 }],
    ],
    [{}, { residual: true }],
  ),
  build: ({ rows, cols, eps, residual, x }, data) => [
    data.rows(rows, cols, x),
    data.uniform(cols, 2),
    { eps, ...(residual && { residual: data.rows(rows, cols, x) }) },
  ],
};

type SoftmaxShape = RowShape & { x?: 'large' | 'very-negative' | 'hidden' };

export const softmax: Family<'softmax', SoftmaxShape> = {
  ...byRows,
  cases: [
    ...ROW_SIZES,
    ['large values', { rows: 3, cols: 36, x: 'large' }],
    ['very negative values', { rows: 3, cols: 35, x: 'very-negative' }],
    ['-Infinity', { rows: 4, cols: 36, x: 'hidden' }],
  ],
  build({ rows, cols, x }, data) {
    const middle = 1.5 * data.overflowingScore * (x === 'large' ? 1 : x === 'very-negative' ? -1 : 0);
    const isHidden = (i: number) => x === 'hidden' && i % cols !== cols - 1 && data.next() < 0.6;
    return [data.array(rows * cols, (i) => (isHidden(i) ? -Infinity : middle + data.between(-4, 4))), { cols }];
  },
};

type ArgmaxShape = RowShape & { x?: 'ties' | 'negative' | 'rising' };

export const argmax: Family<'argmax', ArgmaxShape> = {
  ...byRows,
  cases: [
    ...ROW_SIZES,
    ['equal maxima', { rows: 6, cols: 68, x: 'ties' }],
    ['negative rows', { rows: 4, cols: 35, x: 'negative' }],
    ['maximum at the end', { rows: 2, cols: 259, x: 'rising' }],
  ],
  build({ rows, cols, x }, data) {
    const value = (i: number) => {
      if (x === 'ties') return data.integer(-3, 3);
      return x === 'rising' ? i % cols : data.between(-9, x === 'negative' ? -1 : 9);
    };
    return [data.array(rows * cols, value), { cols }];
  },
};

type LengthShape = { length: number; large?: boolean };

const byLength: Omit<Family<'add', LengthShape>, 'build'> = {
  simplest: { length: 1 },
  sizes: ['length'],
  cases: [
    ['ordinary', { length: 256 }],
    ['one element', { length: 1 }],
    ['ragged length', { length: 1031 }],
    ['large values', { length: 64, large: true }],
  ],
};

export const add: Family<'add', LengthShape> = {
  ...byLength,
  build: ({ length, large }, data) => [data.uniform(length, large ? 1000 : 1), data.uniform(length)],
};

export const swiglu: Family<'swiglu', LengthShape> = {
  ...byLength,
  build: ({ length, large }, data) => [
    data.uniform(length, large ? 2 * data.overflowingScore : 6),
    data.uniform(length, 2),
  ],
};
