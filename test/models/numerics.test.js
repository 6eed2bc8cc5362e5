import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Random } from '../../src/common/random.ts';
import { dot, toHalf } from '../../src/numerics/half.ts';
import { openLab } from '../../src/numerics/index.ts';
import { HALF_NORM_FORMS, normalizeRow } from '../../src/numerics/norm-forms.ts';
import { attendStepwise } from '../../src/numerics/stepwise-attention.ts';
import { Watch } from '../../src/numerics/watch.ts';
import { stories260k, tool } from '../support/models-real.js';

test("the sensitivity of stories260k is within 2% of PyTorch's", async () => {
  const { ids, groups } = JSON.parse(readFileSync(join(stories260k(), 'sensitivity.json')));
  const lab = await openLab(stories260k(), { ids });
  const rows = await lab.sensitivity();
  lab.dispose();
  expect(rows.map(({ name }) => name).sort()).toEqual(Object.keys(groups).sort());
  for (const { name, meanKL, top1Agreement } of rows) {
    expect(Math.abs(meanKL / groups[name].meanKL - 1), name).toBeLessThan(0.02);
    expect(top1Agreement, name).toBe(groups[name].top1Agreement);
  }
});

test("the emulated arithmetic has the bits of NumPy's float16", () => {
  const random = new Random(1);
  const halves = (length, size) => random.floats(length, size).map(toHalf);
  const values = Array.from({ length: 5000 }, () => (random.next() - 0.5) * 2 ** random.integer(-27, 18));
  const rows = [0, 1e-6, 1e-4, 1e-2, 1, 30, 300, 9000].map((size) => halves(64, size));
  const [weight, q, k, v] = [halves(64, 2), halves(16, 3), halves(5 * 16, 3), halves(5 * 16, 1)];
  const input = JSON.stringify({ values, rows, weight, q, k, v }, (_, value) =>
    value instanceof Float32Array ? [...value] : value,
  );
  const want = JSON.parse(execFileSync(tool('python'), [join(import.meta.dirname, 'numpy-halves.py')], { input }));

  const normalized = (form, accumulate) =>
    rows.flatMap((row) => {
      const copy = row.slice();
      normalizeRow(new Watch(true), 'norm', copy, weight, { form, accumulate, eps: 1e-5 });
      return [...copy];
    });
  const attended = new Float32Array(16);
  attendStepwise(new Watch(true), true, [q, k, v], { heads: 1, headDim: 16 }, attended);
  const got = {
    rounded: values.map(toHalf),
    dots: rows.map((row) => dot(true, row, 0, weight, 0, 64)),
    ...Object.fromEntries(
      HALF_NORM_FORMS.flatMap((form) =>
        [false, true].map((accumulate) => [`${form} ${+accumulate}`, normalized(form, accumulate)]),
      ),
    ),
    attended: [...attended],
  };
  expect(Object.keys(want).sort()).toEqual(Object.keys(got).sort());
  // Adding 0 drops the sign of a zero, which the emulation does not keep.
  for (const name in got)
    expect(
      got[name].map((value) => value + 0),
      name,
    ).toEqual(want[name].map((text) => Number(text) + 0));
});
