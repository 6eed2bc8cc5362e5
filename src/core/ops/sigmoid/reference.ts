import { checkOptions } from '../../../common/arguments.js';
import { DIVISION_ERROR, expError } from '../../../oracle/error-model.js';
import { type Expected, Outputs } from '../../../oracle/expected.js';
import { type IgnoresOut, type Numbers, readNumbers } from '../../../oracle/inputs.js';
import { type Mistakes, withValues } from '../../../oracle/mistake.js';

/** Below this, exp(-x) overflows f16, and a result of up to this many underflows becomes 0. */
const F16_EXP_LIMIT = -11;
const LOST_TO_OVERFLOW = 562;

export function sigmoid(x: Numbers, options: IgnoresOut = {}): Expected {
  checkOptions(options, ['out']);
  const inputs = readNumbers('x', x);
  const outputs = new Outputs([inputs.length]);
  inputs.forEach((input, i) => {
    const value = 1 / (1 + Math.exp(-input));
    const roundings =
      2 + DIVISION_ERROR + (Number.isFinite(input) ? (1 - value) * (expError(input) + Math.abs(input)) : 0);
    outputs.set(i, value, value, roundings * value, 0, 2 + (input < F16_EXP_LIMIT ? LOST_TO_OVERFLOW : 0));
  });
  return outputs.expected;
}

/** What a backend is called with. */
export type Args = [x: Float32Array];

export const mistakes: Mistakes<Args> = {
  'the exponent has the wrong sign': (x) => sigmoid(x.map((value) => -value)),
  'SiLU, x · sigmoid(x)': (x) => withValues(sigmoid(x), (value, i) => value * x[i]),
};
