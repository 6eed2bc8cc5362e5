import { createKernels } from '/nibblekit/index.js';
import { loadModel } from '/nibblekit/llm.js';

let session;

async function load({ model, threads, contextLength }) {
  const kernels = await createKernels({ threads });
  if (kernels.info.threads !== threads) throw new Error(kernels.info.notes.join('; '));
  session = (await loadModel(model, { kernels, contextLength })).session();
  return {};
}

async function run({ ids, count }) {
  session.rewind(0);
  const tokens = [];
  for await (const { token } of session.generate(ids, { maxTokens: count, stopTokens: [] })) tokens.push(token);
  return { tokens, prefill: session.stats.prefillTokensPerSecond, decode: session.stats.decodeTokensPerSecond };
}

onmessage = ({ data }) =>
  (data.model ? load(data) : run(data)).then(postMessage, ({ message }) => postMessage({ error: message }));
