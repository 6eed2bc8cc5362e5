import type { Cases } from '../../reference/cases/cases.js';
import { BY_ROWS, ROW_CASES, type RowShape } from '../../reference/cases/shapes.js';
import { argmax, type Args, mistakes } from './reference.js';

type ArgmaxShape = RowShape & { x?: 'ties' | 'negative' | 'rising' };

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
  build({ rows, cols, x }, data) {
    const value = (i: number) => {
      if (x === 'ties') return data.integer(-3, 3);
      return x === 'rising' ? i % cols : data.between(-9, x === 'negative' ? -1 : 9);
    };
    return [data.array(rows * cols, value), { cols }];
  },
  logical: ({ rows, cols }) => ({ core: rows * cols }),
};
