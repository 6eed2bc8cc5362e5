import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { createKernels } from '../../src/core/index.js';
import { loadModel } from '../../src/llm/index.js';
import { ggufBytes } from '../support/models-gguf.js';
import { serveFiles } from '../support/models-server.js';
import { asFiles, hubFiles, tinyModel } from '../support/models.js';

export const nk = await createKernels();

/** Disposed when the test ends. */
export async function load(source, options) {
  const model = await loadModel(source, { kernels: nk, ...options });
  onTestFinished(() => model.dispose());
  return model;
}

export const folderOf = (model = tinyModel(), options) => asFiles(hubFiles(model, options));
export const blobOf = (contents) => new Blob([ggufBytes(contents)]);
export const someIds = (length, from = 0) => Array.from({ length }, (_, i) => (37 * (from + i) + 11) % 256);
export const logitsOf = (model, ids = someIds(9)) => model.session().forward(ids, { logits: 'all' });

export async function collect(generator) {
  const made = { tokens: [], text: '' };
  for await (const { token, text } of generator) {
    made.tokens.push(token);
    made.text += text;
  }
  return made;
}

export const tokensOf = async (session, prompt, options) =>
  (await collect(session.generate(prompt, { stopTokens: [], ...options }))).tokens;

/** Waits for this many turns of the event loop. */
export async function turns(count) {
  for (let turn = 0; turn < count; turn++) await new Promise((resolve) => setImmediate(resolve));
}

/** Kernels on which each run of a plan seems to take `ms`. The clock otherwise moves only a little whenever it is read. */
export function slowKernels(ms, kernels = nk) {
  let now = performance.now();
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => (now += 0.01));
  onTestFinished(() => clock.mockRestore());
  function record(calls) {
    const plan = kernels.record(calls);
    return { length: plan.length, run: (...range) => ((now += ms), plan.run(...range)), dispose: () => plan.dispose() };
  }
  return { ...kernels, record };
}

/** The largest difference, as a share of the largest expected value. */
export function relativeError(got, want) {
  if (got.length !== want.length) return Infinity;
  const largest = (values) => values.reduce((max, value) => Math.max(max, Math.abs(value)), 0);
  return largest(Array.from(want, (value, i) => value - got[i])) / largest(want);
}

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'nibblekit-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

export async function serve(files, options) {
  const server = await serveFiles(files, options);
  onTestFinished(server.close);
  return server;
}
