import { checkChoice, checkObject, checkOptions, wrongType } from '../common/arguments.js';
import { type Activations, createKernels, type Kernels } from '../core/index.js';
import type { ModelSource } from '../sources/locate.js';
import {
  checkSourceOptions,
  SOURCE_OPTION_KEYS,
  type SourceOptions,
  sourceOptionsOf,
} from '../sources/source-options.js';
import type { Port } from './graph/build.js';
import type { Edge } from './graph/graph.js';
import { type Bytes, checkExternalData, type ExternalData, type LoadedModel, loadModel } from './open.js';
import { Executor } from './run/executor.js';
import { Profiler, type SessionProfileReport } from './run/profile.js';
import type { Value } from './run/value.js';
import { feedOf, type OnnxTensor, outputOf, type OutputTensor } from './tensors.js';

export interface RunnerOptions {
  /** The instance to run on, as for threads. By default the session has one of its own, with one thread. */
  kernels?: Kernels;
  /** The form of every product with quantized weights. By default each node has the form that it asks for. */
  activations?: Activations;
}

export interface SessionOptions extends RunnerOptions, SourceOptions {
  /** The model's data files, where they do not lie beside it. */
  externalData?: readonly ExternalData[];
}

/** As in onnxruntime-common. */
export interface ValueMetadata {
  name: string;
  isTensor: true;
  type: string;
  /** Sizes, and the names of those that may vary. */
  shape: (number | string)[];
}

export interface SessionProfile {
  stop(): SessionProfileReport;
}

export interface Session extends Disposable {
  readonly inputNames: readonly string[];
  readonly outputNames: readonly string[];
  readonly inputMetadata: readonly ValueMetadata[];
  readonly outputMetadata: readonly ValueMetadata[];
  /** Takes a tensor for each input, and gives one for each output. */
  run(feeds: Readonly<Record<string, OnnxTensor>>): Promise<Record<string, OutputTensor>>;
  /** Counts and times each node until `stop`. Runs are slower meanwhile, since they use no plans. */
  startProfile(): SessionProfile;
  /** Frees the weights and the caches. Outputs stay readable. */
  dispose(): void;
}

const DISPOSE: typeof Symbol.dispose = Symbol.dispose ?? (Symbol.for('Symbol.dispose') as typeof Symbol.dispose);

export function checkRunnerOptions({ kernels, activations }: RunnerOptions): void {
  if (kernels !== undefined && typeof kernels?.record !== 'function')
    throw wrongType('kernels', 'the result of createKernels', kernels);
  if (activations !== undefined)
    checkChoice<Activations>('activations', activations, ['f32', 'int8-block', 'int8-row']);
}

const metadataOf = ({ name, dims = [], edge }: Port): ValueMetadata => ({
  name,
  isTensor: true,
  type: edge.type,
  shape: [...dims],
});

function feedsOf({ inputs }: LoadedModel, feeds: Readonly<Record<string, OnnxTensor>>): [Edge, Value][] {
  checkObject('feeds', feeds);
  const given = Object.keys(feeds);
  const missing = inputs.filter(({ name }) => !Object.hasOwn(feeds, name)).map(({ name }) => name);
  if (missing.length > 0 || given.length > inputs.length) {
    const unknown = given.filter((name) => !inputs.some((input) => input.name === name));
    const faults = [
      missing.length > 0 && `lacks ${missing.join(', ')}`,
      unknown.length > 0 && `has ${unknown.join(', ')}, which the model does not take`,
    ];
    throw new TypeError(`feeds ${faults.filter(Boolean).join(', and ')}`);
  }
  return inputs.map((port) => [port.edge, feedOf(port, feeds[port.name])]);
}

function sessionOf(nk: Kernels, model: LoadedModel, ownsKernels: boolean): Session {
  let live: { model: LoadedModel; executor: Executor } | undefined = { model, executor: new Executor(nk, model.graph) };
  const state = () => {
    if (!live) throw new TypeError('this session was disposed');
    return live;
  };
  function dispose(): void {
    const parts = live;
    live = undefined;
    parts?.executor.dispose();
    parts?.model.dispose();
    if (ownsKernels) nk.dispose();
  }
  return {
    inputNames: model.inputs.map(({ name }) => name),
    outputNames: model.outputs.map(({ name }) => name),
    inputMetadata: model.inputs.map(metadataOf),
    outputMetadata: model.outputs.map(metadataOf),
    run: (feeds) =>
      new Promise((resolve) => {
        const { model, executor } = state();
        executor.run(feedsOf(model, feeds));
        resolve(Object.fromEntries(model.outputs.map((port) => [port.name, outputOf(nk, port)])));
      }),
    startProfile() {
      const [{ profilers }, profiler] = [state().executor, new Profiler()];
      profilers.add(profiler);
      return { stop: () => (profilers.delete(profiler), profiler.report()) };
    },
    dispose,
    [DISPOSE]: dispose,
  };
}

/** Loads an ONNX model and packs its weights. It rejects with an UnsupportedGraphError that lists whatever it could not run. */
export async function createSession(source: ModelSource | Bytes, options: SessionOptions = {}): Promise<Session> {
  const keys = ['kernels', 'activations', 'externalData', ...SOURCE_OPTION_KEYS] as const;
  const { kernels, activations, externalData = [] } = checkOptions(options, keys);
  checkRunnerOptions(options);
  checkExternalData(externalData);
  checkSourceOptions(options);
  const nk = kernels ?? (await createKernels());
  try {
    return sessionOf(
      nk,
      await loadModel(source, { nk, activations, externalData }, sourceOptionsOf(options)),
      !kernels,
    );
  } catch (error) {
    if (!kernels) nk.dispose();
    throw error;
  }
}
