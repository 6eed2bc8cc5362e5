// The operations of encoders and Gemma beside PyTorch, on their hard cases.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listedCases } from '../../src/tools/audit/cases.ts';
import { CaseData } from '../../src/oracle/cases/data.ts';
import { casesOf } from '../../src/reference/operations.ts';
import { expectedOf, labelOf, mapArrays, runPlain } from '../support/kernels-guards.js';
import { BUILDS, expectClose } from '../support/kernels.js';
import { tool } from '../support/models-real.js';

const windows = listedCases('attention').filter(({ shape }) => shape.window && !shape.mask && !shape.cacheBits);
const calls = [...['layerNorm', 'gelu', 'geglu', 'add', 'mul'].flatMap(listedCases), ...windows].flatMap(
  ({ op, shape }) => {
    const { build, parameters } = casesOf(op);
    const args = build(shape, new CaseData(1, 'f32'));
    return args[0].length === 0 ? [] : [{ op, options: parameters.includes('options') ? args.pop() : {}, args }];
  },
);

const answers = JSON.parse(
  execFileSync(tool('python'), [join(import.meta.dirname, 'operations-expected.py')], {
    input: JSON.stringify(mapArrays(calls, (array) => [...array])),
    maxBuffer: 2 ** 28,
  }),
);

const largestError = (got, want) => Math.max(...want.map((value, i) => Math.abs(got[i] - value)));

test("the reference is PyTorch's float64, and accepts its float32", () => {
  calls.forEach((call, i) => {
    const [[single, double], expected] = [answers[i], expectedOf(call)];
    const size = Math.max(1, ...expected.magnitude);
    expect(largestError(expected.values, double), labelOf(call)).toBeLessThan(1e-12 * size);
    expectClose(single, expected, labelOf(call));
  });
});

test.each(BUILDS)("$name is as near to PyTorch's float64 as its float32 is, but for a few roundings", ({ nk }) => {
  calls.forEach((call, i) => {
    const [single, double] = answers[i];
    // Attention's terms cancel, so its sums round at the size of those and not at that of the result.
    const sizes = call.op === 'attention' ? expectedOf(call).magnitude : double.map(Math.abs);
    const roundings = 2 ** -22 * Math.max(...sizes);
    const allowed = largestError(single, double) + roundings;
    expect(largestError(runPlain(nk, call), double), labelOf(call)).toBeLessThanOrEqual(allowed);
  });
});
