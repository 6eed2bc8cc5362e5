import type { Cases } from '../../reference/cases/cases.js';
import { BY_ROWS, ROW_CASES, type RowShape } from '../../reference/cases/shapes.js';
import { type Args, mistakes, softmax } from './reference.js';

type SoftmaxShape = RowShape & { x?: 'large' | 'very-negative' | 'hidden' };

export const softmaxCases: Cases<SoftmaxShape, Args, typeof softmax> = {
  reference: softmax,
  mistakes,
  parameters: ['x', 'options'],
  ...BY_ROWS,
  hard: [
    ...ROW_CASES,
    ['large values', { rows: 3, cols: 36, x: 'large' }],
    ['very negative values', { rows: 3, cols: 35, x: 'very-negative' }],
    ['-Infinity', { rows: 4, cols: 36, x: 'hidden' }],
  ],
  build({ rows, cols, x }, data) {
    const middle = 1.5 * data.overflowingScore * (x === 'large' ? 1 : x === 'very-negative' ? -1 : 0);
    const isHidden = (i: number) => x === 'hidden' && i % cols !== cols - 1 && data.next() < 0.6;
    return [data.array(rows * cols, (i) => (isHidden(i) ? -Infinity : middle + data.between(-4, 4))), { cols }];
  },
  logical: ({ rows, cols }) => ({ core: 4 * rows * cols }),
};
