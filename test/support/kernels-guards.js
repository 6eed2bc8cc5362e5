// Runs a call, { op, args, options }, in surroundings that show a stray read or write. Weights are given as plain data.
import { expect } from 'vitest';
import { casesOf } from '../../src/reference/operations.ts';
import { arraysIn, bytesOf, mapArrays, run, runPlain } from './kernels-calls.js';
import { expectClose, expectSameBits } from './kernels.js';

export * from './kernels-calls.js';

/** Odd, so that no operand is aligned to a vector. */
const GUARD_LENGTH = 67;
const DIRTY_BYTES = 2 ** 18;
/** As floats these bytes are NaN, which spoils any sum, and 3.4e38, which wins any maximum. */
const NAN_BYTE = 0xff;
const HUGE_BYTE = 0x7f;
const TYPES = { Float32Array: 'f32', Uint16Array: 'f16', Int32Array: 'i32', Int8Array: 'i8', Uint8Array: 'u8' };

export const typeOf = (array) => TYPES[array.constructor.name];
export const takesOut = (op) => casesOf(op).takesOut !== false;

export function expectSameResult(got, want, label) {
  const [gotArrays, wanted] = [arraysIn(got), arraysIn(want)];
  if (gotArrays.length !== wanted.length) expect.fail(`${label}: ${gotArrays.length} arrays, not ${wanted.length}`);
  wanted.forEach((array, i) => expectSameBits(gotArrays[i], array, label));
}

/** Leaves `byte` all over the memory that the next allocations get. */
export function dirtyMemory(nk, byte = NAN_BYTE) {
  const dirt = nk.tensor(DIRTY_BYTES, { type: 'u8' });
  dirt.data.fill(byte);
  dirt.dispose();
}

/** The call with an `out` of the form of `result`, holding NaN. */
export function withOut(call, result) {
  if (!takesOut(call.op)) return call;
  const out = mapArrays(result, (array) => new array.constructor(array.length));
  for (const array of arraysIn(out)) bytesOf(array).fill(NAN_BYTE);
  return { ...call, options: { ...call.options, out } };
}

function placeBetweenGuards(nk, array, halfType) {
  const whole = nk.tensor(array.length + 2 * GUARD_LENGTH, { type: typeOf(array).replace('f16', halfType) });
  bytesOf(whole.data).fill(NAN_BYTE);
  whole.set(array, GUARD_LENGTH);
  return { whole, part: whole.subarray(GUARD_LENGTH, -GUARD_LENGTH), before: bytesOf(whole.data).slice() };
}

function halfTypeOf({ op, shape, options }, array) {
  const type = op === 'convert' ? options[array === options.out ? 'to' : 'from'] : shape?.type;
  return type === 'bf16' ? type : 'f16';
}

/** On tensors between NaN guards. Only `out` and `residual` may change. */
function runGuarded(nk, call, label, make) {
  const placed = new Map(
    arraysIn(call).map((array) => [array, placeBetweenGuards(nk, array, halfTypeOf(call, array))]),
  );
  const written = arraysIn([call.options?.out, call.options?.residual]);
  try {
    const resident = mapArrays(call, (array) => placed.get(array).part);
    const result = run(nk, resident, () => dirtyMemory(nk), make);
    for (const [array, { whole, part, before }] of placed) {
      if (written.includes(array)) before.set(bytesOf(part.data), GUARD_LENGTH * array.BYTES_PER_ELEMENT);
      if (Buffer.compare(bytesOf(whole.data), before) !== 0) expect.fail(`${label}: wrote outside its output`);
    }
    return result;
  } finally {
    for (const { whole } of placed.values()) whole.dispose();
  }
}

export const labelOf = (call) => JSON.stringify(mapArrays(call, (array) => `${typeOf(array)}[${array.length}]`));

/** Runs a call on plain arrays over dirty memory, and again between guards. Both must give the same bits. */
export function runTwice(nk, call) {
  const label = labelOf(call);
  const result = runPlain(nk, call, () => dirtyMemory(nk, HUGE_BYTE));
  expectSameResult(runGuarded(nk, withOut(call, result), label), result, `${label} between guards`);
  return result;
}

/** The same between guards, as a plan whose scratch another call has left full of NaN. */
export function runAsPlan(nk, call, result) {
  const dirt = nk.tensor(new Float32Array(4096).fill(NaN));
  const dirtWeights = nk.pack({
    rows: 1,
    cols: 32,
    bits: 8,
    blockSize: 32,
    data: new Uint8Array(32),
    scales: Float32Array.of(NaN),
  });
  const dirtOut = nk.tensor(dirt.length / 32);
  let plan;
  try {
    return runGuarded(nk, withOut(call, result), labelOf(call), (make) => {
      let made;
      plan = nk.record(() => {
        nk.matmul(dirt, dirtWeights, { activations: 'int8-block', out: dirtOut });
        made = make();
      });
      plan.run();
      return made;
    });
  } finally {
    for (const handle of [plan, dirt, dirtWeights, dirtOut]) handle?.dispose();
  }
}

export const expectedOf = ({ op, args = [], options }) => casesOf(op).reference(...args, options);

/** `runTwice`, and the result is that of the reference. */
export function check(nk, call) {
  const result = runTwice(nk, call);
  expectClose(result, expectedOf(call), labelOf(call));
  return result;
}
