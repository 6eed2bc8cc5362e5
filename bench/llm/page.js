// Both runners behind one interface. A run is a prefill, then greedy tokens; it resolves to the tokens/s of each.
import { Wllama } from '/wllama/index.js';

const CONTEXT = 512;

async function startWllama(model, threads) {
  const builds = ['single-thread', 'multi-thread'].map((build) => [
    `${build}/wllama.wasm`,
    `${location.origin}/wllama/${build}/wllama.wasm`,
  ]);
  const wllama = new Wllama(Object.fromEntries(builds), { suppressNativeLog: true });
  await wllama.loadModel([model], { n_threads: threads, n_ctx: CONTEXT, n_batch: CONTEXT });
  if (wllama.isMultithread() !== threads > 1) throw new Error(`wllama did not start ${threads} threads`);
  return async ({ ids, count }) => {
    await wllama.kvClear();
    await wllama.samplingInit({ temp: 0, top_k: 1 });
    const next = async (input) => (await wllama.decode(input, {}), (await wllama.samplingSample()).token);
    const began = performance.now();
    const tokens = [await next(ids)];
    const prefilled = performance.now();
    while (tokens.length < count) tokens.push(await next(tokens.slice(-1)));
    return {
      tokens,
      prefill: (1000 * ids.length) / (prefilled - began),
      decode: (1000 * (count - 1)) / (performance.now() - prefilled),
    };
  };
}

/** In a worker, where wllama runs too. */
async function startNibblekit(model, threads) {
  const worker = new Worker('/worker.js', { type: 'module' });
  const ask = (message) =>
    new Promise((resolve, reject) => {
      worker.onmessage = ({ data }) => (data.error ? reject(new Error(data.error)) : resolve(data));
      worker.postMessage(message);
    });
  await ask({ model, threads, contextLength: CONTEXT });
  return ask;
}

window.start = async (threads) => {
  const model = await (await fetch('/model.gguf')).blob();
  window.runners = { nibblekit: await startNibblekit(model, threads), wllama: await startWllama(model, threads) };
};
