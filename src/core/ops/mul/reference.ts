import { checkOptions } from '../../../common/arguments.js';
import { type Expected, Outputs } from '../../../oracle/expected.js';
import type { IgnoresOut, Numbers } from '../../../oracle/inputs.js';
import { readRepeated } from '../add/reference.js';

/** Two operands and their product each round once. */
const PRODUCT_ROUNDINGS = 3;

export function mul(a: Numbers, b: Numbers, options: IgnoresOut = {}): Expected {
  checkOptions(options, ['out']);
  const {
    pair: [left, right],
    shape,
  } = readRepeated(a, b);
  const outputs = new Outputs(shape);
  left.forEach((value, i) => {
    const size = Math.abs(value * right[i]);
    outputs.set(i, value * right[i], size, PRODUCT_ROUNDINGS * size, 0, 1 + Math.abs(value) + Math.abs(right[i]));
  });
  return outputs.expected;
}
