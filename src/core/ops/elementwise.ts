// What the operations that go element by element share.
import { checkInteger, checkOptions } from '../../common/arguments.js';
import { activationRecord, type Curve, Kernel, STRETCH } from '../../generated/kernels.js';
import { operand, type Operand, output, sized } from '../runtime/operand.js';
import type { Runtime } from '../runtime/runtime.js';
import type { Floats } from '../runtime/tensor.js';
import { stretchesOf } from './shapes.js';

export interface SingleOperands {
  x: Operand;
  out: Operand;
}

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

/** One input, and an output that may be the same. */
export function checkSingle(runtime: Runtime, input: Floats, result: unknown): SingleOperands {
  const x = operand(runtime, 'x', input, 'f32');
  const out = output(runtime, result, 'f32', x.length, 'x.length');
  out.checkApart(x, true);
  return { x, out };
}

/** An exponential takes about as long as this many multiply-adds. */
export const EXP_COST = 16;

/** The command of assembly/activation.ts: curve(x), times `up` if there is one. */
export function activate(runtime: Runtime, curve: Curve, x: Operand, up: Operand | undefined, out: Operand): void {
  const { length } = x;
  const job = activationRecord({ curve, length, x: runtime.read(x), up: runtime.read(up), out: runtime.write(out) });
  runtime.share(
    Kernel.activate,
    job,
    stretchesOf(length),
    out.coincides(x) || out.coincides(up) ? 0 : EXP_COST * STRETCH,
  );
}
