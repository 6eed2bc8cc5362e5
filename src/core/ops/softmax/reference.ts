import { checkOptions } from '../../../common/arguments.js';
import { DIVISION_ERROR, expError, Sum } from '../../../oracle/error-model.js';
import { type Expected, Outputs } from '../../../oracle/expected.js';
import { type IgnoresOut, type Numbers, readRows } from '../../../oracle/inputs.js';
import { byRow, type Mistakes, withValues } from '../../../oracle/mistake.js';

export interface RowOptions extends IgnoresOut {
  cols: number;
}

export interface Shares {
  shares: Float64Array;
  /** The relative error of each exponential, and of their sum's additions. */
  powerErrors: Float64Array;
  sumError: number;
}

/** The softmax of one row. A kernel may scale a score and the maximum before it subtracts them. */
export function sharesOf(scores: Float64Array): Shares {
  const top = scores.reduce((max, score) => Math.max(max, score), -Infinity);
  const powers = scores.map((score) => Math.exp(score - top));
  const sum = Sum.of(powers);
  return {
    shares: powers.map((power) => power / sum.value),
    powerErrors: scores.map((score, i) => (powers[i] ? expError(score - top) + Math.abs(score) + Math.abs(top) : 0)),
    sumError: sum.error / sum.value,
  };
}

export function softmax(x: Numbers, options: RowOptions): Expected {
  const { cols } = checkOptions(options, ['cols', 'out']);
  const rows = readRows('x', x, cols, 'cols');
  const outputs = new Outputs([rows.length, cols], cols);
  rows.forEach((row, r) => {
    const { shares, powerErrors, sumError } = sharesOf(row);
    const common = Sum.ofProducts(shares, powerErrors).value + DIVISION_ERROR + 1;
    shares.forEach((share, col) => {
      // An exponential is in its own denominator too, where its error cancels.
      const roundings = common + (1 - 2 * share) * powerErrors[col];
      outputs.set(r * cols + col, share, share, roundings * share, sumError * share, 2);
    });
  });
  return outputs.expected;
}

/** What a backend is called with. */
export type Args = [x: Float32Array, options: { cols: number }];

export const mistakes: Mistakes<Args> = {
  "the row's maximum is not subtracted before exp": (x, { cols }) => {
    const largestPower = byRow(x, cols, (row) => Math.fround(Math.exp(row.reduce((a, b) => Math.max(a, b)))));
    return withValues(softmax(x, { cols }), (want, i) => ([0, Infinity].includes(largestPower(i)) ? NaN : want));
  },
};
