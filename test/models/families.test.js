// Tiny random models of each family, with each config key, against transformers and llama.cpp themselves.
// With UPDATE_KEPT_LOGITS=1 it also rewrites the values that npm test compares with.
import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { openWeights } from '../../src/formats/tensors/weight-file.js';
import { load, logitsOf, relativeError } from '../llm/helpers.js';
import {
  CONTEXT_LENGTH,
  FAMILIES,
  FOLDER_CASES,
  GGUF_CASES,
  PROMPT,
  PROMPT_IDS,
  sampleOf,
} from '../support/models-cases.js';
import { ggufBytes } from '../support/models-gguf.js';
import { llamaCppSource, tool } from '../support/models-real.js';
import { hubFiles, writeFiles } from '../support/models.js';

const KEPT = new URL('../llm/kept-logits.json', import.meta.url);
const root = mkdtempSync(join(tmpdir(), 'nibblekit-'));
const folderOf = (name) => join(root, String(Object.keys(FOLDER_CASES).indexOf(name)));
const run = (name, args) => promisify(execFile)(tool(name), args, { maxBuffer: 2 ** 26 });
const floatsOf = (bytes) => new Float32Array(Uint8Array.from(bytes).buffer);
const samples = { transformers: {}, 'llama.cpp': {} };

async function errorOf(source, want) {
  const model = await load(source, { chunkLength: 5, contextLength: CONTEXT_LENGTH });
  return relativeError(await logitsOf(model, PROMPT_IDS), want);
}

/** With an f32 cache and no flash attention, so that only its GELU is in half floats. */
async function llamaCppLogits(path) {
  const out = join(root, 'results.gguf');
  const exact = ['-ctk', 'f32', '-ctv', 'f32', '-fa', 'off', '-t', '1', '-fit', 'off'];
  await run('llama-results', ['-m', path, '-p', PROMPT, '-c', String(CONTEXT_LENGTH), '-o', out, ...exact]);
  const file = await openWeights(out);
  file.close();
  const { offset, rows, rowBytes } = file.tensors.find(({ name }) => name === 'logits');
  return floatsOf(readFileSync(out).subarray(offset, offset + rows * rowBytes));
}
const llamaCppLimit = (name) => (name.startsWith('gemma3') ? 5e-3 : 5e-5);

beforeAll(async () => {
  const folders = Object.entries(FOLDER_CASES).map(([name, make]) => writeFiles(folderOf(name), hubFiles(make())));
  const task = { ids: PROMPT_IDS, folders, convert: Object.keys(FAMILIES).map(folderOf) };
  const script = fileURLToPath(new URL('families-expected.py', import.meta.url));
  await run('python', [script, llamaCppSource(), JSON.stringify(task)]);
});
afterAll(() => rmSync(root, { recursive: true }));

it.each(Object.keys(FOLDER_CASES))('a folder has the logits of transformers: %s', async (name) => {
  const want = floatsOf(readFileSync(join(folderOf(name), 'logits.f32')));
  samples.transformers[name] = sampleOf(want);
  expect(await errorOf(folderOf(name), want)).toBeLessThan(5e-5);
});

it.each(Object.keys(FAMILIES))("%s, from llama.cpp's converter, has the logits of llama.cpp", async (name) => {
  const path = join(folderOf(name), 'converted.gguf');
  expect(await errorOf(path, await llamaCppLogits(path))).toBeLessThan(llamaCppLimit(name));
});

it.each(Object.keys(GGUF_CASES))('a GGUF file has the logits of llama.cpp: %s', async (name) => {
  const path = join(root, 'case.gguf');
  writeFileSync(path, ggufBytes(GGUF_CASES[name]()));
  const want = await llamaCppLogits(path);
  samples['llama.cpp'][name] = sampleOf(want);
  expect(await errorOf(path, want)).toBeLessThan(llamaCppLimit(name));
});

it('the kept logits are theirs', () => {
  if (process.env.UPDATE_KEPT_LOGITS) {
    writeFileSync(
      KEPT,
      JSON.stringify(samples, (_, value) => (typeof value === 'number' ? +value.toFixed(5) : value)),
    );
  }
  const kept = JSON.parse(readFileSync(KEPT));
  for (const [peer, cases] of Object.entries(samples)) {
    expect(Object.keys(kept[peer])).toEqual(Object.keys(cases));
    for (const name in cases)
      expect(relativeError(kept[peer][name], cases[name]), name).toBeLessThan(llamaCppLimit(name));
  }
});
