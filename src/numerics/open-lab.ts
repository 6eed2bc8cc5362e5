import { checkInteger, checkOptions, wrongType } from '../common/arguments.js';
import { createKernels, type Kernels } from '../core/index.js';
import { SOURCE_OPTION_KEYS } from '../sources/source-options.js';
import type { ModelSource } from '../llm/index.js';
import { DEFAULT_CALIBRATION_TOKENS } from './calibration.js';
import { openTrials } from './float-model.js';
import { Lab } from './lab.js';
import { MEASURING_TEXT } from './texts.js';
import { checkText, type TextOptions, tokensOf } from './tokens.js';
import type { TrialOptions, Trials } from './trials.js';

export interface LabOptions extends TextOptions, TrialOptions {
  /** The most tokens to feed. The default is all of `ids`, or 256 of a text, within the model's context. */
  maxTokens?: number;
  /** The most tokens, from all over `text` or `ids`, that give the columns' importances. The default is 4096. */
  calibrationTokens?: number;
  /** By default the lab makes its own, on one thread, and disposes them. */
  kernels?: Kernels;
}

const DEFAULT_TOKENS = 256;
const KEYS = [
  'text',
  'ids',
  'maxTokens',
  'calibrationTokens',
  'kernels',
  'results',
  'onProgress',
  ...SOURCE_OPTION_KEYS,
] as const;

function countTokens(most: number, { ids, maxTokens }: LabOptions): number {
  if (maxTokens !== undefined) return checkInteger('maxTokens', maxTokens, 2, most);
  return ids ? checkInteger('the number of ids', ids.length, 2, most) : Math.min(DEFAULT_TOKENS, most);
}

/** Loads a float model, and runs it once over the text. */
export async function openLab(source: ModelSource, options: LabOptions = {}): Promise<Lab> {
  const {
    text,
    ids,
    calibrationTokens = DEFAULT_CALIBRATION_TOKENS,
    kernels,
    results,
    onProgress,
  } = checkOptions(options, KEYS);
  checkText(options);
  checkInteger('calibrationTokens', calibrationTokens, 2);
  if (onProgress !== undefined && typeof onProgress !== 'function')
    throw wrongType('onProgress', 'a function', onProgress);
  if (results !== undefined && (typeof results?.get !== 'function' || typeof results.set !== 'function'))
    throw wrongType('results', 'an object with get and set, such as a Map', results);

  const nk = kernels ?? (await createKernels());
  let trials: Trials | undefined;
  const dispose = () => (trials?.model.dispose(), kernels ? undefined : nk.dispose());
  try {
    const opened = await openTrials(source, nk, (most) => countTokens(most, options), options);
    const { maxTokens } = opened;
    trials = opened.trials;
    const baseline = await trials.runFloat(tokensOf(trials.model, options, MEASURING_TEXT, maxTokens), {
      withPeaks: true,
    });
    return new Lab(trials, baseline, { text, ids, maxTokens, calibrationTokens }, dispose);
  } catch (error) {
    dispose();
    throw error;
  }
}
