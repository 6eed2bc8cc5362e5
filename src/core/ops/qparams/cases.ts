import { type Cases, crossed, type Named } from '../../../oracle/cases/cases.js';
import { type Pattern, piecesOf } from '../../../oracle/cases/data.js';
import { LARGE, stretched } from '../../../oracle/cases/large.js';
import { BY_ROWS, ROW_EDGES } from '../../../oracle/cases/shapes.js';
import { type Args, chooseQParamsPerRow, type Dialect, DIALECTS, mistakes } from './reference.js';

export const RANGES = { int8: { qmin: -128, qmax: 127 }, uint8: { qmin: 0, qmax: 255 }, int4: { qmin: -8, qmax: 7 } };

export type CodesShape = { rows: number; cols: number; range: keyof typeof RANGES };

export const SIMPLEST_CODES: CodesShape = { rows: 1, cols: 1, range: 'int8' };
export const CODE_CASES: Named<CodesShape>[] = [
  ['ordinary', { rows: 4, cols: 128 }],
  ['ragged rows', { rows: 5, cols: 67 }],
  ['more rows than columns', { rows: 70, cols: 8 }],
  ['long rows', { rows: 2, cols: 2052 }],
  ['unsigned codes', { rows: 4, cols: 64, range: 'uint8' }],
];

export const LARGE_CODES = stretched<CodesShape>(
  [
    { rows: 6, cols: 8 },
    { rows: 6, cols: 8, range: 'uint8' },
  ],
  { rows: LARGE.tokens, cols: LARGE.width },
);

type ChooseShape = CodesShape & { dialect: Dialect; x?: Pattern };

export const chooseQParamsPerRowCases: Cases<ChooseShape, Args, typeof chooseQParamsPerRow> = {
  reference: chooseQParamsPerRow,
  mistakes,
  parameters: ['x', 'options'],
  ...BY_ROWS,
  simplest: { ...SIMPLEST_CODES, dialect: 'executorch' },
  hard: crossed<ChooseShape>(
    [
      ...CODE_CASES,
      ['4-bit codes', { rows: 4, cols: 64, range: 'int4' }],
      ['outliers', { rows: 4, cols: 64, x: 'outliers' }],
      ['zero rows', { rows: 4, cols: 64, x: 'zero-rows' }],
      ['small rows', { rows: 4, cols: 64, x: 'small' }],
      ['rows of one sign', { rows: 4, cols: 64, x: 'one-sided' }],
    ],
    DIALECTS.map((dialect) => ({ dialect })),
  ),
  edges: crossed<ChooseShape>(
    ROW_EDGES,
    DIALECTS.map((dialect) => ({ dialect })),
  ),
  large: crossed<ChooseShape>(LARGE_CODES, [{ x: 'peaks' }]),
  build({ rows, cols, range, dialect, x: pattern }, data) {
    const { qmin, qmax } = RANGES[range];
    const x = data.rows(rows, cols, pattern);
    for (const row of piecesOf(x, cols)) data.snapAsymmetric(row, qmax - qmin, pattern);
    return [x, { cols, qmin, qmax, dialect }];
  },
  query: ({ rows, cols, dialect }) => ({ rows, cols, dialect }),
  logical: ({ rows, cols }) => ({ core: 2 * rows * cols }),
};
