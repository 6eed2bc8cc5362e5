import { checkLength } from '../../common/arguments.js';
import type { Kernels } from '../../core/index.js';
import type { Generation } from './generate-options.js';
import { logprobsOf, type Logprobs } from './logprobs.js';
import { Sampler } from './sampler.js';

/** What the model gave for one position. */
export interface Prediction {
  /** The argmax. */
  best: number;
  /** A copy, made only where the chooser needs it. */
  logits?: Float32Array;
}

export interface Choice extends Partial<Logprobs> {
  token: number;
}

/** As transformers does: once for each token that has occurred, and away from zero for a negative logit. */
export function penalize(
  logits: Float32Array,
  tokens: readonly number[],
  { repetitionPenalty, repetitionWindow }: Pick<Generation, 'repetitionPenalty' | 'repetitionWindow'>,
): void {
  const penalty = Math.fround(repetitionPenalty);
  for (const id of new Set(tokens.slice(-repetitionWindow))) {
    logits[id] = logits[id] < 0 ? logits[id] * penalty : logits[id] / penalty;
  }
}

/** The argmax. `culprit` is blamed if there is none. */
export function likeliest(logits: Float32Array, culprit: string): number {
  let best = 0;
  for (let id = 0; id < logits.length; id++) {
    if (Number.isNaN(logits[id])) throw new RangeError(`${culprit} left NaN as the logit of token ${id}`);
    if (logits[id] > logits[best]) best = id;
  }
  if (!(logits[best] > -Infinity)) throw new RangeError(`${culprit} ruled out every token`);
  return best;
}

/** From logits to a token: the repetition penalty, then the caller's processing, then sampling or the argmax. */
export class Chooser {
  /** False for plain greedy decoding, which never copies the logits. */
  readonly needsLogits: boolean;
  private readonly isAdjusting: boolean;
  private readonly sampler?: Sampler;

  constructor(
    nk: Kernels,
    private readonly generation: Generation,
  ) {
    const { sampling, repetitionPenalty, processLogits, logprobs } = generation;
    this.sampler = sampling && new Sampler(nk, sampling);
    this.isAdjusting = repetitionPenalty !== 1 || processLogits !== undefined;
    this.needsLogits = this.isAdjusting || sampling !== undefined || logprobs !== undefined;
  }

  async choose({ best, logits }: Prediction, tokens: readonly number[]): Promise<Choice> {
    if (!logits) return { token: best };
    const { logprobs: count } = this.generation;
    const scores = count === undefined ? logits : logits.slice();
    if (this.isAdjusting) await this.adjust(scores, tokens);
    const top = this.isAdjusting ? likeliest(scores, 'processLogits') : best;
    const token = this.sampler?.pick(scores, top) ?? top;
    return count === undefined ? { token } : { token, ...logprobsOf(logits, best, token, count) };
  }

  private async adjust(logits: Float32Array, tokens: readonly number[]): Promise<void> {
    const { repetitionPenalty, processLogits } = this.generation;
    if (repetitionPenalty !== 1) penalize(logits, tokens, this.generation);
    const result = await processLogits?.(logits, tokens.slice());
    // An arrow function that ends in an assignment returns a number by accident.
    if (typeof result !== 'object' || result === null || result === logits) return;
    checkLength('the result of processLogits', result.length, logits.length, 'vocabSize');
    logits.set(result);
  }
}
