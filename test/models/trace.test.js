// Traces of SmolLM2, and of a tiny model of each family, against transformers, through the example script.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { loadModel, traceModel } from '../../src/llm/index.js';
import { nibblekit } from '../support/cli.js';
import { FAMILIES, FOLDER_CASES, PROMPT_IDS } from '../support/models-cases.js';
import { smollm2, tool } from '../support/models-real.js';
import { hubFiles, writeFiles } from '../support/models.js';

const PROMPT = 'The capital of France is Paris, and the capital of Italy is';
const folder = mkdtempSync(join(tmpdir(), 'nibblekit-'));
const file = (name) => join(folder, `${name}.safetensors`);
const python = (script, ...args) =>
  execFileSync(tool('python'), [join(import.meta.dirname, script), ...args], { stdio: 'pipe' });

beforeAll(async () => {
  for (const [name, model] of Object.entries({ folder: smollm2(), gguf: smollm2('f16') })) {
    expect((await nibblekit(['trace', '--model', model, '--prompt', PROMPT, '--out', file(name)])).code).toBe(0);
  }
  python('../../examples/pytorch/dump.py', smollm2(), file('folder'), file('f32'));
  const tiny = Object.keys(FAMILIES).map((name) => writeFiles(join(folder, name), hubFiles(FOLDER_CASES[name]())));
  for (const path of tiny) {
    const model = await loadModel(path);
    writeFileSync(join(path, 'trace.safetensors'), await traceModel(model, PROMPT_IDS));
    model.dispose();
  }
  python('trace-dumps.py', smollm2(), file('folder'), folder, ...tiny);
});
afterAll(() => rmSync(folder, { recursive: true }));

async function compare(trace, dump) {
  const { code, stdout } = await nibblekit(['compare-trace', file(trace), file(dump), '--format', 'json']);
  return { code, ...JSON.parse(stdout) };
}

test.each([
  ['folder', 'f32'],
  ['folder', 'f16'],
  ['folder', 'f16-eager'],
  ['folder', 'bf16'],
  ['gguf', 'f32'],
])('the trace of the %s agrees with transformers in %s', async (trace, dump) => {
  const { steps, ...report } = await compare(trace, dump);
  expect(report).toMatchObject({
    code: 0,
    precision: dump.split('-')[0],
    queryOrder: 'transformers',
    unknownNames: [],
  });
  expect(steps.length).toBe(30 * 12 + 3);
});

test.each([
  ['f32-eps', 'layers.2.ffn_norm'],
  ['f32-one-row', 'layers.25.w3'],
  ['f16-scale', 'layers.17.attention'],
  ['f16-tail', 'layers.7.w2'],
])('the fault %s is found at %s', async (dump, name) => {
  expect(await compare('folder', dump)).toMatchObject({ code: 1, first: { name } });
});

test.each(Object.keys(FAMILIES))('the trace of a tiny %s agrees with transformers', async (name) => {
  const { steps, ...report } = await compare(`${name}/trace`, `${name}/dump`);
  expect(report).toMatchObject({ code: 0, precision: 'f32', unknownNames: [] });
  expect(steps.length).toBeGreaterThan(report.missingSteps / 2);
});
