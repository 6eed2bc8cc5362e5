import { packedByteLength } from '../../core/index.js';
import { DEFAULT_CACHE_BITS } from '../../encodings/cache-widths.js';
import type { Architecture, ModelConfig } from '../config.js';
import { blockOf, readsAsFloats, storedShapeOf, type StoredTensor } from '../../formats/tensors/stored-tensor.js';
import { codeBits, quantizationOf, type Quantization, quantizedByteLength } from '../quantize.js';
import { ruleOf } from '../quantize-setting.js';
import { cacheByteLength } from '../run/caches.js';
import { passByteLength } from '../run/shared-pass.js';
import type { WeightInfo } from '../weights.js';
import type { MatchedTensors } from './match-tensors.js';
import type { OpenModel } from './open.js';
import type { LoadOptions } from './options.js';
import { tablesByteLength } from './tables.js';

/** One matrix to make resident. It serves two weights where they are tied and quantized alike. */
export interface PlannedMatrix {
  tensor: StoredTensor;
  /** Undefined where it stays as the file has it. */
  quantization: Quantization | undefined;
  weights: WeightInfo[];
}

export interface Plan {
  config: ModelConfig;
  matrices: PlannedMatrix[];
  weightBytes: number;
  sessionBytes: number;
  /** Why the model cannot be loaded; empty if it can. */
  problems: string[];
}

const DEFAULT_CONTEXT_LENGTH = 2048;
const DEFAULT_CHUNK_LENGTH = 128;
const WASM_MEMORY_BYTES = 2 ** 32;

function configure(architecture: Architecture, options: LoadOptions): ModelConfig {
  const { maxContextLength } = architecture;
  const { contextLength = Math.min(DEFAULT_CONTEXT_LENGTH, maxContextLength), chunkLength = DEFAULT_CHUNK_LENGTH } =
    options;
  return { ...architecture, contextLength, chunkLength, cacheBits: options.cacheBits ?? DEFAULT_CACHE_BITS };
}

function planMatrices({ matrices }: MatchedTensors, quantize: LoadOptions['quantize']): PlannedMatrix[] {
  const infos = matrices.map(({ info }) => info);
  const rule = ruleOf(quantize, infos);
  const planned = new Map<string, PlannedMatrix>();
  for (const { info, tensor } of matrices) {
    const asked = quantizationOf(info, rule);
    // Quantizing again without saving bits would only add error, and a checkpoint's codes are always kept.
    const storedBits = tensor.joined && !readsAsFloats(tensor) ? 0 : (blockOf(tensor.type)?.bits ?? 32);
    const quantization = asked && codeBits(asked) < storedBits ? asked : undefined;
    const key = JSON.stringify([tensor.name, tensor.offset, tensor.joined?.firstRow, quantization]);
    if (!planned.has(key)) planned.set(key, { tensor, quantization, weights: [] });
    planned.get(key)!.weights.push(info);
  }
  return [...planned.values()];
}

function residentBytes({ tensor, quantization }: PlannedMatrix): number {
  const { rows, cols, rowBytes } = tensor;
  // A type that cannot be read is among the problems already.
  if (rowBytes === undefined) return 0;
  if (quantization) return quantizedByteLength(rows, cols, quantization);
  return packedByteLength(storedShapeOf(tensor));
}

const gibibytes = (bytes: number): string => `${(bytes / 2 ** 30).toFixed(2)} GiB`;

export function planModel({ architecture, tensors }: OpenModel, options: LoadOptions): Plan {
  const config = configure(architecture, options);
  const { problems } = tensors;
  const matrices = planMatrices(tensors, problems.length > 0 ? undefined : options.quantize);
  const vectorBytes = tensors.vectors.reduce((sum, { info }) => sum + 4 * info.cols, tablesByteLength(config));
  const weightBytes = matrices.reduce((sum, matrix) => sum + residentBytes(matrix), vectorBytes);
  const sessionBytes = cacheByteLength(config) + passByteLength(config);
  if (weightBytes + sessionBytes >= WASM_MEMORY_BYTES) {
    problems.push(
      `its weights need ${gibibytes(weightBytes)} and a session ${gibibytes(sessionBytes)}, but WebAssembly has ` +
        `4 GiB of memory; quantize it, shorten the context, or lower cacheBits`,
    );
  }
  return { config, matrices, weightBytes, sessionBytes, problems };
}
