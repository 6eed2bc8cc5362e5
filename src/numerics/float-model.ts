// Opens the float model that the experiments change, or refuses it from its headers.
import type { Kernels } from '../core/index.js';
import { sourceOptionsOf } from '../sources/source-options.js';
import { inspectModel, loadModel, type ModelConfig, type ModelSource, type ModelSummary } from '../llm/index.js';
import { WINDOW_TOKENS } from './calibration.js';
import { PROMPT_TOKENS, SAMPLE_TOKENS } from './passes.js';
import { USABLE_BYTES } from './stand-ins.js';
import { type TrialOptions, Trials } from './trials.js';

/** Longer chunks are no faster, and the logits of one are copied whole. */
const CHUNK_LENGTH = 256;
/** The float model's logits are kept, and this many take 1 GiB. */
const MAX_LOGITS = 2 ** 28;

const gibibytes = (bytes: number): string => `${(bytes / 2 ** 30).toFixed(2)} GiB`;

function checkSize({ config, tensorTypes, weightBytes, sessionBytes }: ModelSummary): void {
  // Beside the weights there must be room for one changed matrix, of which the head in halves is the largest.
  const besides = sessionBytes + 2 * config!.vocabSize * config!.hiddenSize;
  if (weightBytes + besides <= USABLE_BYTES) return;
  const fitsInHalves = !tensorTypes.F16 && !tensorTypes.BF16 && weightBytes / 2 + besides <= USABLE_BYTES;
  const advice = fitsInHalves
    ? 'they are in F32, and a copy of the model in F16 or BF16 would fit'
    : `measure a smaller model of its family, of up to ${((USABLE_BYTES - besides) / 2e9).toFixed(1)} billion weights in 16 bits`;
  throw new Error(
    `this model's float weights take ${gibibytes(weightBytes)}, and WebAssembly's memory leaves ` +
      `${gibibytes(Math.max(USABLE_BYTES - besides, 0))} for them; ${advice}`,
  );
}

export function checkFloatModel(summary: ModelSummary): ModelConfig {
  const quantized = Object.keys(summary.tensorTypes).filter((type) => /^([IT]?Q\d|[A-Z]{2}FP4)|\bint\d/.test(type));
  if (quantized.length > 0) {
    throw new Error(
      `this model is already quantized (${quantized.join(', ')}); the experiments need its float weights, in F32, F16 or BF16, and can then compare this one with them`,
    );
  }
  if (summary.config) checkSize(summary);
  if (summary.unsupported.length > 0)
    throw new Error(`cannot load this model in float: ${summary.unsupported.join('; ')}`);
  return summary.config!;
}

/** The longest text that can be scored. A change of RoPE after the first chunk would run the earlier chunks again. */
export function mostTokens({ maxContextLength, vocabSize, longRope }: ModelConfig): number {
  const untilChange = longRope && longRope.after >= CHUNK_LENGTH ? longRope.after : Infinity;
  return Math.min(maxContextLength, Math.floor(MAX_LOGITS / vocabSize), untilChange);
}

/** How to load a model for texts of up to `tokens`. */
export const lengthsFor = (tokens: number) => {
  const contextLength = Math.max(tokens, PROMPT_TOKENS + SAMPLE_TOKENS);
  return { contextLength, chunkLength: Math.min(contextLength, CHUNK_LENGTH) };
};

/** `countTokens` is told the longest text that can be scored, and says how long the longest will be. */
export async function openTrials(
  source: ModelSource,
  kernels: Kernels,
  countTokens: (most: number) => number,
  options: TrialOptions,
): Promise<{ trials: Trials; maxTokens: number }> {
  const { onProgress } = options;
  const access = sourceOptionsOf(options);
  const most = mostTokens(
    checkFloatModel(await inspectModel(source, { kernels, ...access, ...lengthsFor(CHUNK_LENGTH) })),
  );
  const maxTokens = countTokens(most);
  const model = await loadModel(source, {
    kernels,
    ...lengthsFor(Math.max(maxTokens, Math.min(WINDOW_TOKENS, most))),
    onProgress: ({ loaded, total }) => onProgress?.({ name: 'loading', done: loaded, total }),
    ...access,
  });
  try {
    return { trials: new Trials(model, options), maxTokens };
  } catch (error) {
    model.dispose();
    throw error;
  }
}
