import type { Expected } from '../../../oracle/expected.js';
import { type Numbers, readPair } from '../../../oracle/inputs.js';
import type { Mistakes } from '../../../oracle/mistake.js';
import { activate, type Approximation, type GeluOptions, otherForm } from '../gelu/reference.js';
import { swiglu } from '../swiglu/reference.js';

export function geglu(gate: Numbers, up: Numbers, options: GeluOptions = {}): Expected {
  const [gates, ups] = readPair('gate', gate, 'up', up);
  return activate(gates, options, ups);
}

/** What a backend is called with. */
export type Args = [gate: Float32Array, up: Float32Array, options: { approximate: Approximation }];

export const mistakes: Mistakes<Args> = {
  'the other form of GELU: erf and tanh are confused': (gate, up, options) => geglu(gate, up, otherForm(options)),
  'gate and up are swapped': (gate, up, options) => geglu(up, gate, options),
  'the activation is SiLU, as in swiglu': (gate, up) => swiglu(gate, up),
};
