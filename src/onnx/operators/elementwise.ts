// Operators on each element. Activations go to a kernel where the row has one. Masks, shapes and the rest stay in JavaScript.
import type { Kernels, Tensor } from '../../core/index.js';
import { numbersOf } from '../graph/constants.js';
import type { Step } from '../run/step.js';
import { hostValue, isSettled, type Value } from '../run/value.js';
import { broadcast, broadcastDims } from '../run/views.js';
import { countOf, type DataType, isFloat, isInteger, type Numbers, sameItems, typeOfCode } from '../types.js';
import { NO_NUMBER, type Operator, operator, REQUIRED } from './operator.js';

type Formula = (a: number, b: number, c: number) => number | boolean;
type Kernel = (step: Step, inputs: Value[]) => Value | undefined;

export const scalar = (value: number): Value => hostValue('float32', [], Float32Array.of(value));

/** A formula of up to three values, which are broadcast. */
export function mapped(step: Step, inputs: Value[], formula: Formula, type = step.type): Value {
  const dims = broadcastDims(inputs);
  const [a, b = a, c = a] = inputs.map((value) => broadcast(step, value, dims)).map((value) => step.read(value));
  const fill = (out: Numbers) => {
    for (let i = 0; i < out.length; i++) out[i] = +formula(a[i], b[i], c[i]);
  };
  return step.host(dims, fill, type);
}

/** Integers are held as doubles, so arithmetic past 2⁵³ would round in silence. */
export function exactly(value: number): number {
  if (Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
  throw new RangeError(`integers must be finite and within ±2^53, got ${value}`);
}

const forIntegers =
  (formula: Formula): Formula =>
  (a, b, c) =>
    Math.trunc(exactly(+formula(exactly(a), exactly(b), c))) + 0;

const takesKernel = (inputs: Value[]): boolean => isFloat(inputs[0].type) && !inputs.every(isSettled);

const ARITHMETIC = {
  add: (a, b) => a + b,
  mul: (a, b) => a * b,
  sub: (a, b) => a - b,
  div: (a, b) => a / b,
  max: (a, b) => Math.max(a, b),
  min: (a, b) => Math.min(a, b),
} satisfies Record<string, Formula>;

/** Whether a value broadcasts to `dims` by being repeated whole, which the kernels do themselves. */
function isRowOf(value: Value, dims: number[]): boolean {
  const first = value.dims.findIndex((size) => size !== 1);
  return first < 0 || sameItems(value.dims.slice(first), dims.slice(first - value.dims.length));
}

export function arithmetic(step: Step, op: keyof typeof ARITHMETIC, a: Value, b: Value): Value {
  if (!takesKernel([a, b])) {
    const canRound = isInteger(a.type) && op !== 'max' && op !== 'min';
    return mapped(step, [a, b], canRound ? forIntegers(ARITHMETIC[op]) : ARITHMETIC[op]);
  }
  const dims = broadcastDims([a, b]);
  if (op !== 'sub' && op !== 'div' && countOf(a.dims) < countOf(b.dims)) [a, b] = [b, a];
  const [x, y] = [broadcast(step, a, dims), isRowOf(b, dims) ? b : broadcast(step, b, dims)].map((value) =>
    step.tensor(value),
  );
  const { nk } = step;
  return step.compute(dims, (out) =>
    op === 'add' || op === 'mul' ? nk[op](x, y, { out }) : nk.combine(x, y, { op, out }),
  );
}

export function onEach(step: Step, x: Value, call: (nk: Kernels, x: Tensor, out: Tensor) => unknown): Value {
  const input = step.tensor(x);
  return step.compute(x.dims, (out) => call(step.nk, input, out));
}

const row = (inputs: string, formula: Formula, kernel?: Kernel, type?: DataType): Operator =>
  operator({
    inputs,
    type: type && (() => type),
    run: (step, values) => (takesKernel(values) && kernel?.(step, values)) || mapped(step, values, formula),
  });

const unary = (formula: Formula, kernel?: Kernel) => row('x', formula, kernel);
const test = (inputs: string, formula: Formula) => row(inputs, formula, undefined, 'bool');

const folding = (op: keyof typeof ARITHMETIC, inputs = 'a b') =>
  operator({ inputs, run: (step, values) => values.reduce((a, b) => arithmetic(step, op, a, b)) });

/** From the series of erf(x) · exp(x²), whose terms all have one sign. */
function erf(x: number): number {
  if (Math.abs(x) > 6) return Math.sign(x);
  let sum = 0;
  for (let n = 1, term = x; sum + term !== sum && n < 400; n += 2, term *= (2 * x * x) / n) sum += term;
  return (2 / Math.sqrt(Math.PI)) * Math.exp(-x * x) * sum;
}

/** To nearest, with ties to even. */
export const roundEven = (x: number): number => (Math.abs(x % 1) === 0.5 ? 2 * Math.round(x / 2) : Math.round(x));

const gelu = (step: Step, x: Value, bias: Value | undefined, approximate: 'none' | 'tanh') =>
  onEach(step, bias ? arithmetic(step, 'add', x, bias) : x, (nk, x, out) => nk.gelu(x, { approximate, out }));

const geluOf = (inputs: string, approximate: 'none' | 'tanh') =>
  operator({ inputs, needsFloats: true, run: (step, [x, bias]) => gelu(step, x, bias, approximate) });

const sigmoid: Kernel = (step, [x]) => onEach(step, x, (nk, x, out) => nk.sigmoid(x, { out }));

/** Half floats are held as floats, so only a cast to them rounds. */
function toHalves(step: Step, x: Value): Value {
  const { nk } = step;
  // A cache is rounded when a caller reads it.
  if (x.storage.kind === 'cache' || countOf(x.dims) === 0) return { ...x, type: 'float16' };
  const floats = Float32Array.from(step.read(x));
  const halves = nk.convert(floats, { from: 'f32', to: 'f16' });
  return step.host(x.dims, (out) => nk.convert(halves, { from: 'f16', to: 'f32', out: out as Float32Array }));
}

function cast(step: Step, x: Value): Value {
  const { type } = step;
  if (type === x.type || (type === 'float32' && x.type === 'float16')) return { ...x, type };
  if (type === 'float16') return toHalves(step, x);
  if (type === 'bool') return mapped(step, [x], (value) => value !== 0);
  // ONNX leaves open what an infinity becomes. MPNet casts log(0), and then drops the result.
  if (type === 'int64') return mapped(step, [x], (value) => (Number.isFinite(value) ? Math.trunc(value) + 0 : 0));
  // The arrays of narrower integers truncate and wrap by themselves.
  return mapped(step, [x], x.type === 'int64' && isInteger(type) ? exactly : (value) => value);
}

/** These two concern only the 8-bit floats. */
const CAST_ATTRIBUTES = { saturate: 1, round_mode: 'up' };

export const ELEMENTWISE: Record<string, Operator> = {
  Add: folding('add'),
  Sub: folding('sub'),
  Mul: folding('mul'),
  Div: folding('div'),
  Sum: folding('add', 'x...'),
  Max: folding('max', 'x...'),
  Min: folding('min', 'x...'),
  Pow: operator({
    inputs: 'x exponent',
    run(step, [x, exponent]) {
      const isSquare = isSettled(exponent) && exponent.dims.length === 0 && step.scalar(exponent) === 2;
      if (isSquare) return arithmetic(step, 'mul', x, x);
      const power: Formula = (a, b) => (a === 1 || (a === -1 && Math.abs(b) === Infinity) ? 1 : a ** b);
      return mapped(step, [x, exponent], isInteger(x.type) ? forIntegers(power) : power);
    },
  }),
  Mod: operator({
    inputs: 'a b',
    attributes: { fmod: 0 },
    run(step, inputs, { fmod }) {
      const withDivisorsSign = (rest: number, b: number) =>
        rest === 0 ? 0 * Math.sign(b) : rest * b < 0 ? rest + b : rest;
      const modulo: Formula = (a, b) => (fmod ? a % b : withDivisorsSign(a % b, b));
      return mapped(step, inputs, isInteger(step.type) ? forIntegers(modulo) : modulo);
    },
  }),
  Clip: operator({
    inputs: 'x min? max?',
    attributes: { min: NO_NUMBER, max: NO_NUMBER },
    run: (step, [x, min, max], attributes) =>
      (['max', 'min'] as const).reduce((value, op, i) => {
        const given = [attributes.min, attributes.max][i];
        const limit = given === undefined ? [min, max][i] : scalar(given);
        return limit ? arithmetic(step, op, value, limit) : value;
      }, x),
  }),
  Where: operator({
    inputs: 'condition a b',
    type: ({ inputs }) => inputs[1]!.type,
    run(step, inputs) {
      // Each layer of a decoder may turn the same mask into floats.
      const last = step.machine.lastChoice;
      if (last && sameItems(last.inputs, inputs)) return last.result;
      const result = mapped(step, inputs, (condition, a, b) => (condition ? a : b));
      if (inputs.every(isSettled) && isFloat(result.type)) step.machine.lastChoice = { inputs, result };
      return result;
    },
  }),

  Equal: test('a b', (a, b) => a === b),
  Greater: test('a b', (a, b) => a > b),
  GreaterOrEqual: test('a b', (a, b) => a >= b),
  Less: test('a b', (a, b) => a < b),
  LessOrEqual: test('a b', (a, b) => a <= b),
  And: test('a b', (a, b) => a && b),
  Or: test('a b', (a, b) => a || b),
  Xor: test('a b', (a, b) => !a !== !b),
  Not: test('x', (x) => !x),
  IsNaN: test('x', (x) => x !== x),
  IsInf: operator({
    inputs: 'x',
    attributes: { detect_negative: 1, detect_positive: 1 },
    type: () => 'bool',
    run: (step, inputs, { detect_negative: below, detect_positive: above }) =>
      mapped(step, inputs, (x) => (x === Infinity ? !!above : x === -Infinity && !!below)),
  }),

  Abs: unary(Math.abs),
  Sign: unary(Math.sign),
  Floor: unary(Math.floor),
  Ceil: unary(Math.ceil),
  Round: unary(roundEven),
  Sqrt: unary(Math.sqrt),
  Exp: unary(Math.exp),
  Log: unary(Math.log),
  Sin: unary(Math.sin),
  Cos: unary(Math.cos),
  Erf: unary((x) => (x === x ? erf(x) : x)),
  Neg: operator({ inputs: 'x', run: (step, [x]) => arithmetic(step, 'mul', x, scalar(-1)) }),
  Relu: operator({ inputs: 'x', run: (step, [x]) => arithmetic(step, 'max', x, scalar(0)) }),
  Reciprocal: unary(
    (x) => 1 / x,
    (step, [x]) => arithmetic(step, 'div', scalar(1), x),
  ),
  Sigmoid: unary((x) => 1 / (1 + Math.exp(-x)), sigmoid),
  Tanh: unary(Math.tanh, (step, [x]) => onEach(step, x, (nk, x, out) => nk.tanh(x, { out }))),
  Gelu: operator({
    inputs: 'x',
    attributes: { approximate: 'none' as 'none' | 'tanh' },
    only: { approximate: ['none', 'tanh'] },
    needsFloats: true,
    run: (step, [x], { approximate }) => gelu(step, x, undefined, approximate),
  }),
  'com.microsoft.Gelu': geluOf('x', 'none'),
  'com.microsoft.BiasGelu': geluOf('x bias', 'none'),
  'com.microsoft.FastGelu': geluOf('x bias?', 'tanh'),
  'com.microsoft.QuickGelu': operator({
    inputs: 'x',
    attributes: { alpha: 1.702 },
    needsFloats: true,
    run: (step, [x], { alpha }) =>
      arithmetic(step, 'mul', x, sigmoid(step, [arithmetic(step, 'mul', x, scalar(alpha))])!),
  }),

  Cast: operator({
    inputs: 'x',
    attributes: { to: REQUIRED, ...CAST_ATTRIBUTES },
    type: (_, { to }) => typeOfCode(to),
    run: (step, [x]) => cast(step, x),
  }),
  CastLike: operator({
    inputs: 'x like',
    attributes: CAST_ATTRIBUTES,
    type: ({ inputs }) => inputs[1]!.type,
    run: (step, [x]) => cast(step, x),
  }),
  Dropout: operator({
    inputs: 'x ratio? training_mode?',
    outputs: 'y !mask',
    attributes: { ratio: 0.5, seed: 0 },
    prepare: ({ inputs: [, , training] }) => (training && numbersOf(training)?.[0] !== 0 ? 'training' : undefined),
    run: (_, [x]) => x,
  }),
};
