// Models from onnxruntime's own quantizer, against onnxruntime's outputs.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { importMatMulNBits, openOnnx } from '../../src/llm/index.js';
import { nk, relativeError } from '../llm/helpers.js';
import { nibblekit } from '../support/cli.js';
import { tool } from '../support/models-real.js';

const folder = mkdtempSync(join(tmpdir(), 'nibblekit-'));
afterAll(() => rmSync(folder, { recursive: true }));
execFileSync(tool('python'), [join(import.meta.dirname, 'onnx-expected.py'), folder], { stdio: 'pipe' });

test.each([
  ['symmetric', { bits: 4, zeroPoints: undefined, activations: 'f32' }, 2e-6],
  ['asymmetric-external', { bits: 4, zeroPoints: 'packed', activations: 'f32' }, 2e-6],
  ['8-bit', { bits: 8, blockSize: 64 }, 2e-6],
  ['2-bit', { bits: 2, blockSize: 16 }, 2e-6],
  ['float-zero-points', { zeroPoints: 'float' }, 2e-6],
  // The outputs are rounded to f16.
  ['half', { halfScales: true }, 1e-3],
  // Only x64 rounds activations as we do. Float activations would be off by 3e-3.
  ['level-4', { activations: 'int8-block' }, process.arch === 'x64' ? 1e-5 : 2e-2],
])('each node of the %s model gives the outputs of onnxruntime', async (name, facts, tolerance) => {
  const { nodes } = await openOnnx(join(folder, `${name}.onnx`));
  const expected = JSON.parse(readFileSync(join(folder, `${name}.json`), 'utf8'));
  expect(nodes).toMatchObject(expected.map(() => ({ ...facts, bias: true })));
  for (const [i, { x, y }] of expected.entries()) {
    const { weights, activations, bias } = await importMatMulNBits(nodes[i]);
    const packed = nk.pack(weights);
    expect(relativeError(nk.matmul(Float32Array.from(x), packed, { activations, bias }), y)).toBeLessThan(tolerance);
    packed.dispose();
  }
});

test('the commands take such a model', async () => {
  const model = join(folder, 'half.onnx');
  const { totals } = JSON.parse((await nibblekit(['estimate', model, '--m', '3', '--format', 'json'])).stdout);
  expect(totals[0].logical.core).toBe(2 * 3 * (256 * 64 + 96 * 37 + 200 * 17));
  const { rows } = JSON.parse((await nibblekit(['bench', '--model', model, '--m', '1', '--format', 'json'])).stdout);
  expect(rows.map(({ kernelError }) => kernelError < 1e-6)).toEqual([true, true, true]);
});
