import { checkOptions } from '../../../common/arguments.js';
import { exactly, type Expected } from '../../../oracle/expected.js';
import { type Numbers, readRows } from '../../../oracle/inputs.js';
import { type Mistakes, rowAround, withValues } from '../../../oracle/mistake.js';
import type { RowOptions } from '../softmax/reference.js';

export function argmax(x: Numbers, options: RowOptions): Expected {
  const { cols } = checkOptions(options, ['cols', 'out']);
  const places = Float64Array.from(readRows('x', x, cols, 'cols'), (row, r) => {
    const top = row.reduce((max, value) => Math.max(max, value));
    if (Number.isNaN(top)) throw new RangeError(`x must hold no NaN, got one in row ${r}`);
    return row.indexOf(top);
  });
  return exactly(places, [places.length]);
}

/** What a backend is called with. */
export type Args = [x: Float32Array, options: { cols: number }];

export const mistakes: Mistakes<Args> = {
  'the last of equal maxima is taken, not the first': (x, { cols }) =>
    withValues(argmax(x, { cols }), (first, row) => rowAround(x, row * cols, cols).lastIndexOf(x[row * cols + first])),
  'the search starts from 0, not from -Infinity': (x, { cols }) =>
    withValues(argmax(x, { cols }), (first, row) => (x[row * cols + first] > 0 ? first : 0)),
};
