import { checkOptions } from '../../../common/arguments.js';
import { type Expected, Outputs } from '../../../oracle/expected.js';
import { type IgnoresOut, type Numbers, readNumbers } from '../../../oracle/inputs.js';

export function sumOf([a, b]: [Float64Array, Float64Array], shape = [a.length]): Expected {
  const outputs = new Outputs(shape, 2);
  a.forEach((value, i) => {
    const magnitude = Math.abs(value) + Math.abs(b[i]);
    outputs.set(i, value + b[i], magnitude, 2 * magnitude, 0, 3);
  });
  return outputs.expected;
}

/** The operands of add and mul with b repeated to the length of a, and the shape of their result. */
export function readRepeated(a: Numbers, b: Numbers): { pair: [Float64Array, Float64Array]; shape: number[] } {
  const [left, row] = [readNumbers('a', a), readNumbers('b', b)];
  if (row.length === left.length) return { pair: [left, row], shape: [left.length] };
  if (left.length % row.length !== 0) {
    throw new RangeError(
      `b must have length ${left.length} (that of a), or a length that divides that, got ${row.length}`,
    );
  }
  return { pair: [left, left.map((_, i) => row[i % row.length])], shape: [left.length / row.length, row.length] };
}

export function add(a: Numbers, b: Numbers, options: IgnoresOut = {}): Expected {
  checkOptions(options, ['out']);
  const { pair, shape } = readRepeated(a, b);
  return sumOf(pair, shape);
}

/** What a backend is called with. */
export type Args = [a: Float32Array, b: Float32Array];
