import { checkInteger, checkLength, checkOptions } from '../../../common/arguments.js';
import { Sum } from '../../../oracle/error-model.js';
import { type Expected, Outputs } from '../../../oracle/expected.js';
import { type IgnoresOut, type Numbers, readNumbers, readRows } from '../../../oracle/inputs.js';

export type Sizes = { m: number; k: number; n: number };

/** Two operands and their product each round once. */
const PRODUCT_ROUNDINGS = 3;

export function batchMatmul(a: Numbers, b: Numbers, options: Sizes & IgnoresOut): Expected {
  checkOptions(options, ['m', 'k', 'n', 'out']);
  const [m, k, n] = (['m', 'k', 'n'] as const).map((name) => checkInteger(name, options[name], 1));
  const [lefts, right] = [readRows('a', a, m * k, 'm × k'), readNumbers('b', b)];
  checkLength('b', right.length, lefts.length * k * n, 'batch × k × n');
  const outputs = new Outputs([lefts.length, m, n], k);
  lefts.forEach((left, product) => {
    for (let col = 0; col < n; col++) {
      const column = Float64Array.from({ length: k }, (_, i) => right[(product * k + i) * n + col]);
      for (let row = 0; row < m; row++) {
        const { value, magnitude, error } = Sum.ofProducts(left.subarray(row * k, (row + 1) * k), column);
        outputs.set((product * m + row) * n + col, value, magnitude, PRODUCT_ROUNDINGS * magnitude, error, 3 * k);
      }
    }
  });
  return outputs.expected;
}

/** What a backend is called with. */
export type Args = [a: Float32Array, b: Float32Array, options: Sizes];
