// What the operations on pairs of elements share.
import { checkInteger, checkOptions } from '../../common/arguments.js';
import { operand, Operand, output, sized } from '../runtime/operand.js';
import type { Runtime } from '../runtime/runtime.js';
import type { Floats } from '../runtime/tensor.js';

export interface PairOperands {
  a: Operand;
  b: Operand;
  out: Operand;
}

export interface LengthShape {
  length: number;
}

export const checkLengthShape = (query: LengthShape): LengthShape => ({
  length: checkInteger('length', checkOptions(query, ['length'], 'shape').length, 0),
});

/** Two inputs of one length, and an output that may be either of them. */
export function checkPair(
  runtime: Runtime,
  names: [string, string],
  first: Floats,
  second: Floats,
  result: unknown,
): PairOperands {
  const a = operand(runtime, names[0], first, 'f32');
  const formula = `${names[0]}.length`;
  const b = sized(runtime, names[1], second, 'f32', a.length, formula);
  const out = output(runtime, result, 'f32', a.length, formula);
  out.checkApart(a, true);
  out.checkApart(b, true);
  return { a, b, out };
}
