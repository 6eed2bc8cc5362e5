import * as ort from 'onnxruntime-web';
import { expect, test } from 'vitest';
import { onnxRuntimeBackend } from '../../examples/onnxruntime/backend.js';
import { checkBackend } from '../../src/reference/index.ts';

ort.env.wasm.numThreads = 1;

test("onnxruntime-web's wasm kernels pass, but for ignoring packed zero points beside g_idx", async () => {
  const report = await checkBackend(onnxRuntimeBackend(ort), { large: false });
  expect(report.failures, String(report)).toMatchObject([
    {
      op: 'matmul',
      cause: expect.stringContaining('ignored zero points'),
      shape: { bits: 4, groupIndex: true, zeroPoints: 'packed' },
    },
  ]);
  expect(report.operations.filter(({ passed }) => passed === 0)).toEqual([]);
  expect(report.passed).toBeGreaterThan(150);
});
