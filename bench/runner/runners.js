// A model and a session of it, in the package of this process's side.
import { createKernels, importLlm } from '../support/library.js';

const { loadModel } = await importLlm();

export const CONTEXT_LENGTH = 2048;

/** `rewind` keeps that many tokens. `generate` appends ids, and gives an async iterator of greedy tokens. */
export async function startOurs(file, { simd, threads = 1, ...options } = {}) {
  const kernels = await createKernels({ simd, threads });
  if (kernels.info.threads !== threads) throw new Error(kernels.info.notes.join('; '));
  const model = await loadModel(file, { kernels, contextLength: CONTEXT_LENGTH, ...options });
  const session = model.session();
  return {
    model,
    session,
    rewind: (position) => session.rewind(position),
    async *generate(ids, more) {
      for await (const { token } of session.generate(ids, { stopTokens: [], ...more })) yield token;
    },
    dispose: () => kernels.dispose(),
  };
}

/** Makes `count` tokens after `ids` at `position`. The first belongs to the prefill, and the rest to the decode. */
export async function timeRun(runner, position, ids, count, options) {
  await runner.rewind(position);
  const began = performance.now();
  const tokens = [];
  let prefilled;
  for await (const token of runner.generate(ids, options)) {
    prefilled ??= performance.now();
    if (tokens.push(token) === count) break;
  }
  return { tokens, prefillMs: prefilled - began, decodeMs: performance.now() - prefilled };
}

/** Counting leaves no doubt about the next token, so every runner should give the same ones. */
export const countingIds = (model, length) =>
  model.hasTokenizer
    ? model.encode(Array.from({ length }, (_, i) => i + 1).join(', ')).slice(0, length)
    : Array.from({ length }, (_, i) => 10 + ((i * 37) % 200));
