import { type Cases, crossed } from '../../../oracle/cases/cases.js';
import { LARGE, stretched } from '../../../oracle/cases/large.js';
import { ROW_CASES, ROW_EDGES, type RowShape } from '../../../oracle/cases/shapes.js';
import { type Args, rearrange } from './reference.js';

/** Each gives the strides and the offset with which the result, [planes, rows, cols], is read out of as many elements. */
const VIEWS = {
  copy: (_: number, rows: number, cols: number) => [rows * cols, cols, 1, 0],
  transpose: (_: number, rows: number, cols: number) => [rows * cols, 1, rows, 0],
  heads: (planes: number, _: number, cols: number) => [cols, planes * cols, 1, 0],
  broadcast: (_: number, rows: number) => [rows, 1, 0, 0],
  reversal: (_: number, rows: number, cols: number) => [rows * cols, cols, -1, cols - 1],
};

type Shape = RowShape & { planes: number; view: keyof typeof VIEWS };

const EVERY_VIEW = Object.keys(VIEWS).map((view) => ({ view, planes: 3 }) as Partial<Shape>);

export const rearrangeCases: Cases<Shape, Args, typeof rearrange> = {
  reference: rearrange,
  parameters: ['x', 'options'],
  simplest: { rows: 1, cols: 1, planes: 1, view: 'copy' },
  sizes: ['rows', 'cols', 'planes'],
  hard: crossed<Shape>(ROW_CASES.slice(0, 2), EVERY_VIEW),
  edges: crossed<Shape>(ROW_EDGES, [{}, { view: 'broadcast' }]),
  large: stretched<Shape>([{ rows: 3, cols: 5, view: 'transpose' }], { rows: LARGE.tokens, cols: LARGE.width }),
  build({ planes, rows, cols, view }, data) {
    const [first, second, third, offset] = VIEWS[view](planes, rows, cols);
    return [
      data.uniform(planes * rows * cols),
      { shape: [planes, rows, cols], strides: [first, second, third], offset },
    ];
  },
  query: ({ planes, rows, cols }) => ({ length: planes * rows * cols }),
  logical: () => ({ core: 0 }),
  bench: { uses: ['m', 'k'], shape: ({ m, k }) => ({ rows: m, cols: k, view: 'transpose' }) },
};
