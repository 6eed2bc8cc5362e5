import type { Cases } from '../../../oracle/cases/cases.js';
import { piecesOf } from '../../../oracle/cases/data.js';
import { LARGE, sparseRows, stretched } from '../../../oracle/cases/large.js';
import { BY_ROWS, ROW_CASES, type RowShape } from '../../../oracle/cases/shapes.js';
import { type Args, mistakes, softmax } from './reference.js';

type SoftmaxShape = RowShape & { x?: 'large' | 'very-negative' | 'hidden'; sparse?: number };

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
  large: [
    ...stretched<SoftmaxShape>([{ cols: 8 }], { rows: LARGE.width }),
    ...stretched<SoftmaxShape>([{ rows: 3 }], { cols: LARGE.vocabulary }),
    ['large cols', { rows: 4, cols: LARGE.keys[1] }],
  ],
  ofModel: ({ vocabSize }) => [{ cols: vocabSize }],
  sparse: sparseRows,
  build({ rows, cols, x, sparse }, data) {
    if (sparse) {
      // The exponentials of all but a few are exactly 0.
      const values = data.array(rows * cols, () => data.between(-2000, -1000));
      piecesOf(values, cols).forEach((row, index) => {
        for (const at of data.places(sparse, cols, index)) row[at] = data.round(data.between(-0.5, 0.5));
      });
      return [values, { cols }];
    }
    const middle = 1.5 * data.overflowingScore * (x === 'large' ? 1 : x === 'very-negative' ? -1 : 0);
    const isHidden = (i: number) => x === 'hidden' && i % cols !== cols - 1 && data.next() < 0.6;
    return [data.array(rows * cols, (i) => (isHidden(i) ? -Infinity : middle + data.between(-4, 4))), { cols }];
  },
  logical: ({ rows, cols }) => ({ core: 4 * rows * cols }),
};
