import { checkOptions } from '../../common/arguments.js';
import { type Expected, Outputs } from '../../reference/expected.js';
import { type IgnoresOut, type Numbers, readPair } from '../../reference/inputs.js';

export function sumOf([a, b]: [Float64Array, Float64Array], shape = [a.length]): Expected {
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

/** What a backend is called with. */
export type Args = [a: Float32Array, b: Float32Array];
