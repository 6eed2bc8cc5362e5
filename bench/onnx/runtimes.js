// transformers.js with three runtimes under it, each on one thread.
import { createRequire } from 'node:module';
import { basename, dirname } from 'node:path';
import { existsSync, readFileSync } from 'node:fs';
import { registerBackend } from 'nibblekit/onnx';

const require = createRequire(new URL('../../test/models/onnx-tools/', import.meta.url));
export const transformers = require('@huggingface/transformers');
const [native, web] = [require('onnxruntime-node'), require('onnxruntime-web')];
web.env.wasm.numThreads = 1;

/** In Node transformers.js knows only onnxruntime-node, so onnxruntime-web comes in as a back end too. No tensor is copied. */
async function createInferenceSessionHandler(path) {
  const dataFile = `${path}_data`;
  const externalData = existsSync(dataFile) ? [{ path: basename(dataFile), data: readFileSync(dataFile) }] : [];
  const session = await web.InferenceSession.create(readFileSync(path), { externalData, logSeverityLevel: 3 });
  const { inputNames, outputNames, inputMetadata, outputMetadata } = session;
  const own = ([name, { type, data, dims }]) => [name, new web.Tensor(type, data, dims)];
  const run = (feeds) => session.run(Object.fromEntries(Object.entries(feeds).map(own)));
  return { inputNames, outputNames, inputMetadata, outputMetadata, run, dispose: () => session.release() };
}
native.registerBackend('web', { async init() {}, createInferenceSessionHandler }, -1);

export const SESSION_OPTIONS = {
  nibblekit: registerBackend(native),
  "nibblekit, 'int8-block'": registerBackend(native, { activations: 'int8-block' }),
  'onnxruntime-web': { executionProviders: ['web'] },
  'onnxruntime-node': { intraOpNumThreads: 1, interOpNumThreads: 1 },
};

export const VERSIONS = `transformers.js ${transformers.env.version}, onnxruntime-web ${web.env.versions.web}, onnxruntime-node ${native.env.versions.node}`;

export function load(AutoClass, folder, dtype, runtime) {
  Object.assign(transformers.env, { allowRemoteModels: false, localModelPath: dirname(folder) });
  return AutoClass.from_pretrained(basename(folder), { dtype, session_options: SESSION_OPTIONS[runtime] });
}
