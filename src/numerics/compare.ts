// Scores a quantized file against its float model: whole, and with some of its matrices in the float ones' places.
import type { Activations, Kernels, PackedMatrix } from '../core/index.js';
import { sourceOptionsOf } from '../sources/source-options.js';
import {
  inspectModel,
  loadModel,
  type Model,
  type ModelConfig,
  type ModelSource,
  type WeightInfo,
} from '../llm/index.js';
import { isMatrix } from '../llm/weights.js';
import { lengthsFor } from './float-model.js';
import { feed, sampleOf, sampleText } from './passes.js';
import type { Borrowed, Setup } from './setup.js';
import { USABLE_BYTES } from './stand-ins.js';
import type { Baseline, Measurement, TrialOptions } from './trials.js';

const SIZES = ['layers', 'hiddenSize', 'feedForwardSize', 'heads', 'kvHeads', 'headDim', 'vocabSize'] as const;

export interface FileOptions extends Omit<TrialOptions, 'results'> {
  kernels: Kernels;
  activations: Activations;
}

/** Refuses, from its headers, a file that is no form of the float model or has no room beside it. */
export async function checkComparable(
  source: ModelSource,
  float: Readonly<ModelConfig>,
  tokens: number,
  options: FileOptions,
): Promise<void> {
  const { config, unsupported, memoryBytes } = await inspectModel(source, {
    ...sourceOptionsOf(options),
    ...lengthsFor(tokens),
  });
  if (unsupported.length > 0) throw new Error(`the file cannot be loaded: ${unsupported.join('; ')}`);
  const differing = SIZES.find((size) => config![size] !== float[size]);
  if (differing) {
    const sizes = `${config![differing]} where the float model has ${float[differing]}`;
    throw new Error(`the file is of another model: its ${differing} is ${sizes}`);
  }
  const room = USABLE_BYTES - options.kernels.memoryUsage().usedBytes;
  if (memoryBytes > room) {
    const [needed, left] = [memoryBytes, room].map((bytes) => Math.round(bytes / 1e6));
    throw new Error(`the file needs ${needed} MB of WebAssembly's memory, and the float model leaves ${left} MB`);
  }
}

export const loadFile = (
  source: ModelSource,
  tokens: number,
  { onProgress, ...options }: FileOptions,
): Promise<Model> =>
  loadModel(source, {
    ...options,
    ...lengthsFor(tokens),
    onProgress: ({ loaded, total }) => onProgress?.({ name: 'loading', done: loaded, total }),
  });

export const matricesOf = ({ weights }: Model): Map<string, PackedMatrix> =>
  new Map(weights.filter(isMatrix).map(({ name, handle }) => [name, handle]));

/** The file as the runner runs it, with its own norms and settings. `fingerprint` tells it from other files. */
export async function scoreFile(
  model: Model,
  name: string,
  { logits, sample }: Baseline,
  signal: AbortSignal | undefined,
): Promise<{ measurement: Measurement; fingerprint: string }> {
  const runner = { model, session: model.session(), signal };
  const scorer = logits.scorer();
  await feed(runner, logits.ids, (row) => scorer.add(row));
  const text = sample ? sampleText(model, await sampleOf(runner, logits.ids, sample)) : '';
  runner.session.dispose();
  const bytes = [...new Set(matricesOf(model).values())].reduce((sum, { byteLength }) => sum + byteLength, 0);
  return { measurement: { name, ...scorer.scores(), bytes, sample: text }, fingerprint: scorer.fingerprint() };
}

/** GGUF files of some families pair a head's neighbouring rows for RoPE, where folders pair its two halves. */
function rowOrderOf({ group, rows }: WeightInfo, { rope, headDim }: ModelConfig, file: ModelConfig) {
  if ((group !== 'q' && group !== 'k') || rope.interleaved === file.rope.interleaved) return undefined;
  const half = headDim / 2;
  const inFile = (i: number) => (rope.interleaved ? (i % 2) * half + (i >> 1) : 2 * (i % half) + Math.floor(i / half));
  return Int32Array.from({ length: rows }, (_, row) => row - (row % headDim) + inFile(row % headDim));
}

/** The float model with the file's form of `weights`. */
export function borrowing(
  file: Model,
  fileFingerprint: string,
  float: ModelConfig,
  weights: readonly WeightInfo[],
  activations: Activations,
): Setup {
  const matrices = matricesOf(file);
  const borrowed = new Map<string, Borrowed>(
    weights.map((weight) => [
      weight.name,
      { matrix: matrices.get(weight.name)!, rowOrder: rowOrderOf(weight, float, file.config) },
    ]),
  );
  const key = `${fileFingerprint} ${activations} ${[...borrowed.keys()].join()}`;
  return { plans: new Map(), borrowed, activations, key };
}

export const typeOf = ({ ggmlType, type, bits }: PackedMatrix): string =>
  ggmlType ?? type?.toUpperCase() ?? `int${bits}`;
