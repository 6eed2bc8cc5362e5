import { expect, test } from 'vitest';
import { checkBackend, reference } from '../../src/reference/index.ts';
import { bf16, f16, plainBackend } from './plain-backend.js';

const half = { precision: 'f16' };

test.each([
  ['f32, summed in order', {}, { seed: 1 }],
  ['f32, in lanes, with the zero point multiplied out', { order: 'lanes', factored: true }, { seed: 2 }],
  ['f16, summed in order', { round: f16 }, { ...half, seed: 3 }],
  [
    'f16, in lanes, with the zero point multiplied out',
    { round: f16, order: 'lanes', factored: true },
    { ...half, seed: 4 },
  ],
  ['f16 with f32 sums', { round: f16, accumulate: Math.fround }, { ...half, accumulate: 'f32', seed: 5 }],
  ['bf16, summed as a tree', { round: bf16, order: 'tree' }, { precision: 'bf16', seed: 6 }],
])('accepts right kernels: %s', async (_, style, options) => {
  const report = await checkBackend(plainBackend(style), { ...options, large: false });
  expect(report.failures, String(report)).toEqual([]);
  expect(report.ok).toBe(true);
  expect(report.passed).toBeGreaterThan(400);
});

test('the reference passes its own cases, of every operation', async () => {
  const report = await checkBackend(reference, { large: false });
  expect(report.operations.map(({ op }) => op)).toEqual(Object.keys(reference));
  expect(report).toMatchObject({ ok: true, failed: 0, skipped: 0 });
});
