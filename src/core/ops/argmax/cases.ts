import type { Cases } from '../../../oracle/cases/cases.js';
import { piecesOf } from '../../../oracle/cases/data.js';
import { LARGE, stretched } from '../../../oracle/cases/large.js';
import { BY_ROWS, ROW_CASES, type RowShape } from '../../../oracle/cases/shapes.js';
import { argmax, type Args, mistakes } from './reference.js';

type ArgmaxShape = RowShape & { x?: 'ties' | 'negative' | 'rising' | 'peaks' };

export const argmaxCases: Cases<ArgmaxShape, Args, typeof argmax> = {
  reference: argmax,
  mistakes,
  parameters: ['x', 'options'],
  ...BY_ROWS,
  hard: [
    ...ROW_CASES,
    ['equal maxima', { rows: 6, cols: 68, x: 'ties' }],
    ['negative rows', { rows: 4, cols: 35, x: 'negative' }],
    ['maximum at the end', { rows: 2, cols: 259, x: 'rising' }],
  ],
  large: [
    ...stretched<ArgmaxShape>([{ cols: 8 }], { rows: LARGE.width }),
    ...stretched<ArgmaxShape>(
      [
        { rows: 6, x: 'peaks' },
        { rows: 3, x: 'ties' },
      ],
      { cols: LARGE.vocabulary },
    ),
  ],
  ofModel: ({ vocabSize }) => [{ rows: 4, cols: vocabSize, x: 'peaks' }],
  build({ rows, cols, x }, data) {
    const value = (i: number) => {
      if (x === 'ties') return data.integer(-3, 3);
      return x === 'rising' ? i % cols : data.between(-9, x === 'negative' ? -1 : 9);
    };
    const values = data.array(rows * cols, value);
    if (x === 'peaks') piecesOf(values, cols).forEach((row, index) => (row[data.places(1, cols, index)[0]] = 10));
    return [values, { cols }];
  },
  logical: ({ rows, cols }) => ({ core: rows * cols }),
};
