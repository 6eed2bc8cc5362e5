import { checkChoice, checkOptions } from '../../../common/arguments.js';
import { DIVISION_ERROR } from '../../../oracle/error-model.js';
import { exactly, type Expected, Outputs } from '../../../oracle/expected.js';
import type { IgnoresOut, Numbers } from '../../../oracle/inputs.js';
import { readRepeated, sumOf } from '../add/reference.js';

export const OPS = ['sub', 'div', 'min', 'max'] as const;
export type Options = { op: (typeof OPS)[number] };

export function combine(a: Numbers, b: Numbers, options: Options & IgnoresOut): Expected {
  const op = checkChoice('op', checkOptions(options, ['op', 'out']).op, OPS);
  const {
    pair: [left, right],
    shape,
  } = readRepeated(a, b);
  if (op === 'sub') return sumOf([left, right.map((value) => -value)], shape);
  if (op !== 'div')
    return exactly(
      left.map((value, i) => Math[op](value, right[i])),
      shape,
    );
  const outputs = new Outputs(shape);
  left.forEach((value, i) => {
    const size = Math.abs(value / right[i]);
    // Each operand rounds once too.
    outputs.set(i, value / right[i], size, (DIVISION_ERROR + 2) * size, 0, 1 + (1 + size) / Math.abs(right[i]));
  });
  return outputs.expected;
}

/** What a backend is called with. */
export type Args = [a: Float32Array, b: Float32Array, options: Options];
