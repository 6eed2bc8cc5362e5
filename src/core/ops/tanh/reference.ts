import { checkOptions } from '../../../common/arguments.js';
import { type Expected, Outputs } from '../../../oracle/expected.js';
import { type IgnoresOut, type Numbers, readNumbers } from '../../../oracle/inputs.js';
import { type Mistakes, withValues } from '../../../oracle/mistake.js';

/** Most kernels take a difference of exponentials, whose error is absolute: it does not shrink with the result. */
const ABSOLUTE_ERROR = 12;

export function tanh(x: Numbers, options: IgnoresOut = {}): Expected {
  checkOptions(options, ['out']);
  const inputs = readNumbers('x', x);
  const outputs = new Outputs([inputs.length]);
  inputs.map(Math.tanh).forEach((value, i) => outputs.set(i, value, Math.abs(value), ABSOLUTE_ERROR));
  return outputs.expected;
}

/** What a backend is called with. */
export type Args = [x: Float32Array];

export const mistakes: Mistakes<Args> = {
  '2 · sigmoid(x) - 1, which is tanh(x / 2)': (x) => withValues(tanh(x), (_, i) => Math.tanh(x[i] / 2)),
};
