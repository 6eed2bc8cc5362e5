// Checkpoints that the owning libraries write, against the weights that those libraries read from them.
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { inspectModel, loadModel } from '../../src/llm/index.js';
import { load, logitsOf, nk, relativeError } from '../llm/helpers.js';
import { quantizers, smollm2, tool } from '../support/models-real.js';

const out = mkdtempSync(join(tmpdir(), 'nibblekit-checkpoints-'));
const script = join(import.meta.dirname, 'checkpoints-expected.py');
beforeAll(() => promisify(execFile)(tool('python'), [script, out, smollm2(), quantizers()]));
afterAll(() => rmSync(out, { recursive: true }));

test.each([
  ...[2, 3, 4, 8].map((bits) => `gptq-${bits}`),
  ...[2, 3, 4, 5, 6, 8].map((bits) => `mlx-${bits}`),
  ...['awq', 'compressed-4', 'compressed-8', 'compressed-fp8', 'torchao-3', 'torchao-4', 'nf4', 'nf4-nested'],
  ...['smollm2-compressed', 'smollm2-torchao'],
])('%s', async (name) => {
  const [ours, theirs] = [await load(join(out, name), { activations: 'f32' }), await load(join(out, name, 'expected'))];
  ours.weights.forEach(({ name, layer, handle }, i) => {
    if (handle.data || layer === undefined) return;
    const [got, want] = [handle, theirs.weights[i].handle].map((matrix) => nk.dequantizeBlocks(matrix));
    // A library may fuse a multiplication and an addition.
    expect(relativeError(got, want), name).toBeLessThan(3e-7);
  });
  expect(relativeError(await logitsOf(ours), await logitsOf(theirs))).toBeLessThan(1e-4);
});

test("SmolLM2 streams into place at about its file's size", async () => {
  const folder = join(out, 'smollm2-compressed');
  const [{ fileBytes }, model] = [await inspectModel(folder), await loadModel(folder)];
  expect(model.kernels.memoryUsage().memoryBytes / fileBytes).toBeLessThan(1.1);
  model.dispose();
});
