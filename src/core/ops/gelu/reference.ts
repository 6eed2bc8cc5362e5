import { checkChoice, checkOptions } from '../../../common/arguments.js';
import { type Expected, Outputs } from '../../../oracle/expected.js';
import { type IgnoresOut, type Numbers, readNumbers } from '../../../oracle/inputs.js';
import { type Mistakes, withValues } from '../../../oracle/mistake.js';

export type Approximation = 'none' | 'tanh';

export interface GeluOptions extends IgnoresOut {
  approximate?: Approximation;
}

/** Up to here the series converges quickly, and from here on the continued fraction does. */
const SERIES_LIMIT = 3;
const FRACTION_DEPTH = 60;

/** The standard normal distribution function, right to 12 digits also far out in its lower tail. */
function normalDistribution(x: number): number {
  const density = Math.exp((-x * x) / 2) / Math.sqrt(2 * Math.PI);
  const size = Math.abs(x);
  if (size < SERIES_LIMIT) {
    let sum = x;
    for (let term = x, odd = 3; Math.abs(term) > 1e-17 * size; odd += 2) sum += term *= (x * x) / odd;
    return 0.5 + density * sum;
  }
  // Laplace's continued fraction.
  let fraction = size;
  for (let depth = FRACTION_DEPTH; depth > 0; depth--) fraction = size + depth / fraction;
  return x < 0 ? density / fraction : 1 - density / fraction;
}

const SHARES: Record<Approximation, (x: number) => number> = {
  none: normalDistribution,
  // (1 + tanh(u)) / 2, in a form that does not cancel.
  tanh: (x) => 1 / (1 + Math.exp(-2 * Math.sqrt(2 / Math.PI) * (x + 0.044715 * x ** 3))),
};

/** Most kernels compute 1 + erf or 1 + tanh, whose error is absolute: it does not shrink with the result. */
const SHARE_ERROR = 12;
/** Two operands and three products. */
const PRODUCT_ROUNDINGS = 5;

/** gelu(x), times `factors` if there are any. */
export function activate(x: Float64Array, options: GeluOptions, factors?: Float64Array): Expected {
  const { approximate = 'none' } = checkOptions(options, ['approximate', 'out']);
  const share = SHARES[checkChoice('approximate', approximate, ['none', 'tanh'] as const)];
  const outputs = new Outputs([x.length]);
  x.forEach((input, i) => {
    const factor = factors?.[i] ?? 1;
    const value = input * share(input) * factor;
    const rounding = SHARE_ERROR * Math.abs(input * factor) + PRODUCT_ROUNDINGS * Math.abs(value);
    outputs.set(i, value, Math.abs(value), rounding, 0, 1 + 3 * Math.abs(factor));
  });
  return outputs.expected;
}

export const gelu = (x: Numbers, options: GeluOptions = {}): Expected => activate(readNumbers('x', x), options);

/** What a backend is called with. */
export type Args = [x: Float32Array, options: { approximate: Approximation }];

export const otherForm = ({ approximate }: Args[1]): Args[1] => ({
  approximate: approximate === 'tanh' ? 'none' : 'tanh',
});

export const mistakes: Mistakes<Args> = {
  'the other form of GELU: erf and tanh are confused': (x, options) => gelu(x, otherForm(options)),
  'the sigmoid approximation, x · sigmoid(1.702 · x)': (x, options) =>
    withValues(gelu(x, options), (_, i) => x[i] / (1 + Math.exp(-1.702 * x[i]))),
};
