import { createRequire } from 'node:module';
import * as web from 'onnxruntime-web';
import { oneNodeModel } from '../../examples/onnxruntime/model.js';

web.env.wasm.numThreads = 1;
web.env.logLevel = 'error';

export const WEB = { name: 'onnxruntime-web', ort: web, provider: 'wasm' };

/** Undefined until `npm run bench:install-native` has run. */
export function nativePeer() {
  try {
    const ort = createRequire(new URL('native/', import.meta.url))('onnxruntime-node');
    return { name: 'onnxruntime-node', ort, provider: 'cpu' };
  } catch (error) {
    if (error.code !== 'MODULE_NOT_FOUND') throw error;
  }
}

/** One operator on one thread. Inputs with `feed` are passed to each run, and those with `data` are constants. */
export async function operator({ ort, provider }, node) {
  const session = await ort.InferenceSession.create(oneNodeModel(node), {
    executionProviders: [provider],
    intraOpNumThreads: 1,
    interOpNumThreads: 1,
    logSeverityLevel: 3,
  });
  const fed = node.inputs.filter((input) => input?.feed);
  const feeds = Object.fromEntries(fed.map(({ name, type, dims, feed }) => [name, new ort.Tensor(type, feed, dims)]));
  const first = await session.run(feeds);
  return {
    answer: first[node.outputs[0].name].data,
    run: async () => session.run(feeds),
    release: () => session.release(),
  };
}
