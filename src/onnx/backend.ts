// A back end for ONNX Runtime's JavaScript API, and so for transformers.js.
import { checkOptions, wrongType } from '../common/arguments.js';
import { hasDisk } from '../sources/disk.js';
import type { ExternalData } from './open.js';
import { checkRunnerOptions, createSession, type RunnerOptions } from './session.js';
import { isUnread, type OnnxTensor, type OutputTensor } from './tensors.js';

/** The module 'onnxruntime-node' or 'onnxruntime-web/webgpu'. */
export interface OnnxRuntime {
  registerBackend(name: string, backend: never, priority: number): void;
  Tensor: unknown;
}

type TensorClass = new (type: string, data: unknown, dims: number[]) => object;

/** With a priority below 0, a back end serves only the sessions that name it. */
const ON_REQUEST = -1;
let registered = 0;

/** What each of the runtime's tensors stands for, if it is a part of a KV cache. */
const outputs = new WeakMap<object, OutputTensor>();

/** The runtime would read the data of anything but its own tensors, and so copy the whole cache for each token. */
function deferringClass(Tensor: TensorClass) {
  return class extends Tensor {
    constructor(output: OutputTensor) {
      super(output.type, new (output.type === 'float16' ? Uint16Array : Float32Array)(0), [0]);
      Object.assign(this, { dims: output.dims, size: output.dims.reduce((a, b) => a * b) });
      outputs.set(this, output);
    }

    get data() {
      return outputs.get(this)!.data;
    }
  };
}

function unwrapped(feed: OnnxTensor): OnnxTensor {
  const output = outputs.get(feed);
  return output?.dims === feed.dims ? output : feed;
}

/** The runtime also takes a data file as a path or URL. */
async function externalDataOf(
  files: readonly (string | { path: string; data: unknown })[] = [],
): Promise<ExternalData[]> {
  const given = files.map((file) => (typeof file === 'string' ? { path: file, data: file } : file));
  // In Node such a file lies beside the model, where it is found anyway.
  const wanted = given.filter(({ data }) => typeof data !== 'string' || !hasDisk());
  return Promise.all(
    wanted.map(async ({ path, data }) => ({
      path,
      data: typeof data === 'string' ? await download(data) : (data as Blob),
    })),
  );
}

async function download(url: string): Promise<Blob> {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`could not download the model's data file: the server answered ${response.status}`);
  return response.blob();
}

/**
 * Adds nibblekit to an ONNX Runtime module, and returns the session options that choose it. Sessions without those options
 * run as before.
 */
export function registerBackend(ort: OnnxRuntime, options: RunnerOptions = {}): { executionProviders: string[] } {
  if (typeof ort?.registerBackend !== 'function')
    throw wrongType('ort', 'the module onnxruntime-node or onnxruntime-web/webgpu', ort);
  const { kernels, activations } = checkOptions(options, ['kernels', 'activations']);
  checkRunnerOptions(options);
  const DeferringTensor = deferringClass(ort.Tensor as TensorClass);

  async function createInferenceSessionHandler(source: string | Uint8Array, settings: { externalData?: [] } = {}) {
    const session = await createSession(source, {
      kernels,
      activations,
      externalData: await externalDataOf(settings.externalData),
    });
    const { inputNames, outputNames, inputMetadata, outputMetadata } = session;
    return {
      ...{ inputNames, outputNames, inputMetadata, outputMetadata },
      async run(feeds: Record<string, OnnxTensor>, fetches: Record<string, unknown>) {
        const names = Object.keys(fetches);
        const filled = names.find((name) => fetches[name]);
        if (filled) throw new TypeError(`fetches.${filled} must be null, as nibblekit fills no tensor of the caller's`);
        const results = await session.run(
          Object.fromEntries(Object.entries(feeds).map(([name, feed]) => [name, unwrapped(feed)])),
        );
        return Object.fromEntries(
          names.map((name) => [name, isUnread(results[name]) ? new DeferringTensor(results[name]) : results[name]]),
        );
      },
      dispose: () => Promise.resolve(session.dispose()),
      startProfiling() {},
      endProfiling() {},
    };
  }
  const name = registered++ === 0 ? 'nibblekit' : `nibblekit-${registered}`;
  ort.registerBackend(name, { init: () => Promise.resolve(), createInferenceSessionHandler } as never, ON_REQUEST);
  return { executionProviders: [name] };
}
