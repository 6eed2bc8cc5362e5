// The operations on single rows and single elements.
import { checkFinite, checkLength, checkOptions } from '../../common/arguments.js';
import { DIVISION_ERROR, expError, INVERSE_SQRT_ERROR, Sum } from '../error-model.js';
import { exactly, Outputs, type Expected } from '../expected.js';
import { readNumbers, readRows, type IgnoresOut, type Numbers } from '../inputs.js';

export interface RmsNormOptions extends IgnoresOut {
  eps?: number;
  residual?: Numbers;
}

export interface RowOptions extends IgnoresOut {
  cols: number;
}

function readPair(first: string, a: Numbers, second: string, b: Numbers): [Float64Array, Float64Array] {
  const [left, right] = [readNumbers(first, a), readNumbers(second, b)];
  checkLength(second, right.length, left.length, `that of ${first}`);
  return [left, right];
}

function sumOf([a, b]: [Float64Array, Float64Array], shape = [a.length]): Expected {
  const outputs = new Outputs(shape, 2);
  a.forEach((value, i) => {
    const magnitude = Math.abs(value) + Math.abs(b[i]);
    outputs.set(i, value + b[i], magnitude, 2 * magnitude, 0, 3);
  });
  return outputs.expected;
}

export function add(a: Numbers, b: Numbers, options: IgnoresOut = {}): Expected {
  checkOptions(options, ['out']);
  return sumOf(readPair('a', a, 'b', b));
}

/** Three roundings reach the root from each square, halved; then the root, a division, two operands, two products. */
const NORM_ROUNDINGS = 2 + INVERSE_SQRT_ERROR + DIVISION_ERROR + 4;

/** With `residual`, the result's own `residual` is what a kernel writes back. */
export function rmsNorm(x: Numbers, weight: Numbers, options: RmsNormOptions = {}): Expected & { residual?: Expected } {
  const { eps = 1e-5, residual } = checkOptions(options, ['eps', 'residual', 'out']);
  checkFinite('eps', eps, 0);
  const gains = readNumbers('weight', weight);
  const cols = gains.length;
  const shape = [readRows('x', x, cols, 'weight.length').length, cols];
  const summed = residual === undefined ? undefined : sumOf(readPair('x', x, 'residual', residual), shape);

  const outputs = new Outputs(shape, cols);
  readRows('x', summed ?? x, cols, 'weight.length').forEach((row, r) => {
    const squares = Sum.ofProducts(row, row);
    const variance = squares.value / cols + eps;
    const factor = variance === 0 ? 0 : 1 / Math.sqrt(variance);
    // The root halves the relative error of what is under it.
    const relative = factor ** 2 / 2;
    row.forEach((value, col) => {
      const gain = gains[col] * factor;
      // Beside an infinity, zero and NaN are both right.
      if (variance === Infinity) return outputs.set(r * cols + col, value * gain, 0, Infinity);
      const magnitude = Math.abs((summed?.magnitude[r * cols + col] ?? value) * gain);
      const summation = (magnitude * relative * squares.error) / cols;
      const underflow = 1 + Math.abs(gains[col]) + Math.abs(gain) + 3 * magnitude * relative;
      outputs.set(r * cols + col, value * gain, magnitude, NORM_ROUNDINGS * magnitude, summation, underflow);
    });
  });
  return summed ? { ...outputs.expected, residual: summed } : outputs.expected;
}

/** The sum under the fraction, the division, two operands and two products. */
const SWIGLU_ROUNDINGS = 1 + DIVISION_ERROR + 4;

/** Below this gate exp(-gate) overflows f16, and what is left of gate * sigmoid(gate), in underflows, becomes 0. */
const F16_EXP_LIMIT = -11;
const LOST_TO_OVERFLOW = 11.1 * 512;

export function swiglu(gate: Numbers, up: Numbers, options: IgnoresOut = {}): Expected {
  checkOptions(options, ['out']);
  const [gates, ups] = readPair('gate', gate, 'up', up);
  const outputs = new Outputs([gates.length]);
  gates.forEach((g, i) => {
    const sigmoid = 1 / (1 + Math.exp(-g));
    const value = g * sigmoid * ups[i];
    const roundings = SWIGLU_ROUNDINGS + (1 - sigmoid) * (expError(g) + Math.abs(g));
    const underflow = 1 + Math.abs(ups[i]) * (2 + (g < F16_EXP_LIMIT ? LOST_TO_OVERFLOW : 0));
    outputs.set(i, value, Math.abs(value), roundings * Math.abs(value), 0, underflow);
  });
  return outputs.expected;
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

export function argmax(x: Numbers, options: RowOptions): Expected {
  const { cols } = checkOptions(options, ['cols', 'out']);
  const places = Float64Array.from(readRows('x', x, cols, 'cols'), (row, r) => {
    const top = row.reduce((max, value) => Math.max(max, value));
    if (Number.isNaN(top)) throw new RangeError(`x must hold no NaN, got one in row ${r}`);
    return row.indexOf(top);
  });
  return exactly(places, [places.length]);
}
