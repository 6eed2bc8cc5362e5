// nibblekit, its last release and node-llama-cpp behind one interface:
//   rewind(position)   keeps that many tokens
//   generate(ids)      appends them, and gives an async iterator of greedy tokens
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import * as core from 'nibblekit';
import * as llm from 'nibblekit/llm';
import { importRelease } from '../support/release.js';

export const CONTEXT_LENGTH = 2048;

async function start({ createKernels }, { loadModel }, file, { simd, threads = 1, ...options }) {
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

export const startOurs = (file, options = {}) => start(core, llm, file, options);

/** Its cache is always f32. */
export const startRelease = async (file, { simd } = {}) =>
  start(await importRelease('index'), await importRelease('llm'), file, { simd });

function findNative() {
  try {
    return createRequire(new URL('peer/', import.meta.url)).resolve('node-llama-cpp');
  } catch {
    return undefined;
  }
}

export const HAS_NATIVE = findNative() !== undefined;

/** On one thread, and otherwise with its defaults, among them a cache of half floats. */
export async function startNative(file) {
  const { getLlama, LlamaLogLevel } = await import(pathToFileURL(findNative()));
  const llama = await getLlama({ gpu: false, build: 'never', logLevel: LlamaLogLevel.error });
  const model = await llama.loadModel({ modelPath: file });
  const context = await model.createContext({ contextSize: CONTEXT_LENGTH, threads: 1 });
  const sequence = context.getSequence();
  return {
    rewind: (start) => sequence.eraseContextTokenRanges([{ start, end: sequence.nextTokenIndex }]),
    generate: (ids) => sequence.evaluate(ids, { temperature: 0, yieldEogToken: true }),
    dispose: () => llama.dispose(),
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
