import { checkInteger, checkOptions, wrongType } from '../common/arguments.js';
import { createKernels, type Kernels } from '../index.js';
import { SOURCE_OPTION_KEYS, sourceOptionsOf, type SourceOptions } from '../llm/files/source-options.js';
import { inspectModel, loadModel, type Model, type ModelSource, type ModelSummary } from '../llm/index.js';
import { checkFloatModel } from './float-model.js';
import { Lab, type OnProgress } from './lab.js';
import { Rig } from './rig.js';
import { MEASURING_TEXT } from './texts.js';
import { checkText, type TextOptions, tokensOf } from './tokens.js';
import { PROMPT_TOKENS, SAMPLE_TOKENS, Trials } from './trials.js';

export interface LabOptions extends TextOptions, SourceOptions {
  /** The most tokens to feed. The default is all of `ids`, or 256 of a text, within the model's context. */
  maxTokens?: number;
  /** By default the lab makes its own, on one thread, and disposes them. */
  kernels?: Kernels;
  onProgress?: OnProgress;
}

const DEFAULT_TOKENS = 256;
const CHUNK_LENGTH = 64;
/** The float model's logits are kept, and this many take 1 GiB. */
const MAX_LOGITS = 2 ** 28;

function countTokens({ config }: ModelSummary, { ids, maxTokens }: LabOptions): number {
  const { maxContextLength, slidingWindow = Infinity, vocabSize } = config!;
  const most = Math.min(maxContextLength, slidingWindow, Math.floor(MAX_LOGITS / vocabSize));
  if (maxTokens !== undefined) return checkInteger('maxTokens', maxTokens, 2, most);
  return ids ? checkInteger('the number of ids', ids.length, 2, most) : Math.min(DEFAULT_TOKENS, most);
}

/** Loads a float model, and runs it once over the text. */
export async function openLab(source: ModelSource, options: LabOptions = {}): Promise<Lab> {
  const { kernels, onProgress, signal } = checkOptions(options, [
    'text',
    'ids',
    'maxTokens',
    'kernels',
    'onProgress',
    ...SOURCE_OPTION_KEYS,
  ]);
  checkText(options);
  if (onProgress !== undefined && typeof onProgress !== 'function')
    throw wrongType('onProgress', 'a function', onProgress);
  const maxTokens = countTokens(
    checkFloatModel(await inspectModel(source, { kernels, ...sourceOptionsOf(options) })),
    options,
  );

  const nk = kernels ?? (await createKernels());
  let model: Model | undefined;
  const dispose = () => (kernels ? model?.dispose() : (model?.dispose(), nk.dispose()));
  try {
    model = await loadModel(source, {
      kernels: nk,
      contextLength: Math.max(maxTokens, PROMPT_TOKENS + SAMPLE_TOKENS),
      chunkLength: CHUNK_LENGTH,
      onProgress: ({ loaded, total }) => onProgress?.({ name: 'loading', done: loaded, total }),
      ...sourceOptionsOf(options),
    });
    const trials = new Trials(model, new Rig(model), signal);
    onProgress?.({ name: 'float', done: 0, total: 1 });
    return new Lab(
      trials,
      await trials.runFloat(tokensOf(model, options, MEASURING_TEXT, maxTokens)),
      maxTokens,
      onProgress,
      dispose,
    );
  } catch (error) {
    dispose();
    throw error;
  }
}
