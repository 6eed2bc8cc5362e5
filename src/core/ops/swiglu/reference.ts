import { checkOptions } from '../../../common/arguments.js';
import { DIVISION_ERROR, expError } from '../../../oracle/error-model.js';
import { type Expected, Outputs } from '../../../oracle/expected.js';
import { type IgnoresOut, type Numbers, readPair } from '../../../oracle/inputs.js';
import type { Mistakes } from '../../../oracle/mistake.js';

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

/** What a backend is called with. */
export type Args = [gate: Float32Array, up: Float32Array];

export const mistakes: Mistakes<Args> = {
  'gate and up are swapped': (gate, up) => swiglu(up, gate),
};
