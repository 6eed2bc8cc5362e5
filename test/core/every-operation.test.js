// The promises that hold for every operation, on the cases that its cases.ts lists.
import { describe, expect, test } from 'vitest';
import { listedCases } from '../../src/tools/audit/cases.ts';
import { CaseData } from '../../src/oracle/cases/data.ts';
import { casesOf, KERNEL_OPERATIONS } from '../../src/reference/operations.ts';
import {
  arraysIn,
  check,
  expectedOf,
  expectSameResult,
  labelOf,
  mapArrays,
  runAsPlan,
  runPlain,
  takesOut,
  withOut,
} from '../support/kernels-guards.js';
import { BUILDS, expectClose, expectSameBits, NON_FINITE, rowOf } from '../support/kernels.js';

const MAKES_SOMETHING = ['pack', 'quantizeBlocks', 'importGgml', 'ropeTable'];

/** Matmul has over a thousand cases and tests of its own, so a share of them does here. */
function callsOf(op) {
  const { build, parameters } = casesOf(op);
  const listed = listedCases(op);
  const chosen = op === 'matmul' ? listed.filter(({ group }, i) => i % 7 === 0 || group === 'a GGUF type') : listed;
  return chosen.map(({ shape }) => {
    const args = build(shape, new CaseData(1, 'f32'));
    return { op, shape, options: parameters.includes('options') ? args.pop() : undefined, args };
  });
}

/** A copy of a call with each array replaced. `replace` is told its path, such as 'options.bias'. */
function withArrays(call, replace) {
  const visit = (value, path) => {
    if (ArrayBuffer.isView(value)) return replace(value, path);
    if (value?.constructor !== Object) return value;
    return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, visit(part, `${path}.${key}`)]));
  };
  const { parameters } = casesOf(call.op);
  return {
    ...call,
    args: call.args.map((arg, i) => visit(arg, parameters[i])),
    options: visit(call.options, 'options'),
  };
}

/** Each path of an array, with the first call that has it. */
function arrayPathsOf(calls) {
  const paths = new Map();
  for (const call of calls) withArrays(call, (_, path) => paths.has(path) || paths.set(path, call));
  return [...paths];
}

const changing = (call, path, change) => withArrays(call, (array, at) => (at === path ? change(array) : array));

function attempt(action) {
  try {
    return { value: action() };
  } catch (error) {
    return { error };
  }
}

/** The kernel refuses what the reference refuses, and else agrees with it. */
function expectAsReference(nk, call) {
  const [got, want] = [attempt(() => runPlain(nk, call)), attempt(() => expectedOf(call))];
  if (want.error) expect(got.error, labelOf(call)).toBeInstanceOf(RangeError);
  else if (got.error) throw got.error;
  else expectClose(got.value, want.value, labelOf(call));
  return got.value;
}

/** The part of each of a result's arrays that belongs to one row. */
const rowOfResult = (result, row, rows) => arraysIn(result).map((array) => rowOf(array, row, array.length / rows));

describe.each(KERNEL_OPERATIONS)('%s', (op) => {
  const { batched = [], sizes } = casesOf(op);
  const calls = callsOf(op);
  const rowsIn = ({ shape }) => shape[sizes[0]];
  const batches = calls.filter((call) => batched.length > 0 && rowsIn(call) > 1 && arraysIn(call)[0].length < 2000);

  test('refuses unknown options, and arrays of a wrong type or length', () => {
    const { nk } = BUILDS[0];
    const [first] = calls;
    const before = runPlain(nk, first);
    expect(() => runPlain(nk, { ...first, options: { ...first.options, bogus: 1 } })).toThrow(/unknown key bogus/);
    for (const [path, call] of arrayPathsOf(calls)) {
      const name = path.split('.').at(-1);
      expect(
        () =>
          runPlain(
            nk,
            changing(call, path, () => 'text'),
          ),
        path,
      ).toThrow(new RegExp(`${name}.* must`));
      expectAsReference(
        nk,
        changing(call, path, (array) => array.slice(1)),
      );
    }
    if (takesOut(op)) {
      const tooShort = mapArrays(before, (array) => array.slice(1));
      expect(() => runPlain(nk, withOut(first, tooShort))).toThrow(/out.* must have length/);
    }
    expect(runPlain(nk, first)).toEqual(before);
  });

  describe.each(BUILDS)('$name', ({ nk }) => {
    test('agrees with the reference, and touches nothing beyond its operands', () => {
      for (const call of calls) check(nk, call);
    });

    // The cases of matmulEach have no `out`, and plans.test.js has it in a plan.
    test.skipIf(op === 'matmulEach')(
      MAKES_SOMETHING.includes(op) ? 'is refused in a plan' : 'gives the same bits in a plan',
      () => {
        for (const call of calls.filter((_, i) => i < 30 || i % 3 === 0)) {
          const eager = runPlain(nk, call);
          const planned = () => runAsPlan(nk, call, eager);
          const isUnpacked = op === 'dequantizeBlocks' && !call.shape.packed;
          if (MAKES_SOMETHING.includes(op) || isUnpacked) expect(planned).toThrow('cannot be part of a plan');
          else expectSameResult(planned(), eager, labelOf(call));
        }
      },
    );

    if (batched.length === 0) return;
    test('gives a row the same bits alone as in a batch', () => {
      let compared = 0;
      // Attention's bias has its heads first, so no one piece of it belongs to a row.
      for (const call of batches.filter(({ shape }) => !(op === 'attention' && shape.bias))) {
        const rows = rowsIn(call);
        const last = (array) => rowOf(array, rows - 1, array.length / rows);
        const alone = withArrays(call, (array, path) => (batched.includes(path) ? last(array) : array));
        // Where a row's place in the batch matters, as it does to RoPE, the row alone is another problem.
        const [inBatch, byItself] = [call, alone]
          .map(expectedOf)
          .map(({ values, scales, k }) => values ?? (scales ?? k).values);
        if (!last(inBatch).every((value, i) => Object.is(value, byItself[i]))) continue;
        const got = arraysIn(runPlain(nk, alone));
        rowOfResult(runPlain(nk, call), rows - 1, rows).forEach((row, i) => expectSameBits(got[i], row, labelOf(call)));
        compared++;
      }
      expect(compared).toBeGreaterThan(0);
    });

    const inputOf = (call) => {
      let input;
      withArrays(call, (array, path) => path === batched[0] && (input = array));
      return input;
    };
    const onFloats = batches
      .filter((call) => inputOf(call) instanceof Float32Array && inputOf(call).length > 0)
      .filter((_, i) => i < 8 || i % 5 === 0);

    if (onFloats.length === 0) return;
    test.each(NON_FINITE)('shows %d in its own row, and in no other', (bad) => {
      for (const call of onFloats) {
        const [rows, clean] = [rowsIn(call), runPlain(nk, call)];
        const width = inputOf(call).length / rows;
        for (const column of new Set([0, width >> 1, width - 1])) {
          const got = expectAsReference(
            nk,
            changing(call, batched[0], (x) => x.with(width + column, bad)),
          );
          for (const row of got && rows > 2 ? [0, 2] : []) {
            const wanted = rowOfResult(clean, row, rows);
            rowOfResult(got, row, rows).forEach((part, i) => expectSameBits(part, wanted[i], labelOf(call)));
          }
        }
      }
    });
  });
});
