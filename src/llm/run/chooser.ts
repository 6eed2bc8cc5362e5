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
function penalize(logits: Float32Array, tokens: readonly number[], penalty: number): void {
  for (const id of new Set(tokens)) logits[id] = logits[id] < 0 ? logits[id] * penalty : logits[id] / penalty;
}

function likeliest(logits: Float32Array): number {
  let best = 0;
  for (let id = 0; id < logits.length; id++) {
    if (Number.isNaN(logits[id])) throw new RangeError(`processLogits left NaN as the logit of token ${id}`);
    if (logits[id] > logits[best]) best = id;
  }
  if (logits[best] === -Infinity) throw new RangeError('processLogits ruled out every token');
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
    vocabSize: number,
  ) {
    const { sampling, repetitionPenalty, processLogits, logprobs } = generation;
    this.sampler = sampling && new Sampler(nk, sampling, vocabSize);
    this.isAdjusting = repetitionPenalty !== 1 || processLogits !== undefined;
    this.needsLogits = this.isAdjusting || sampling !== undefined || logprobs !== undefined;
  }

  async choose({ best, logits }: Prediction, tokens: readonly number[]): Promise<Choice> {
    if (!logits) return { token: best };
    const { logprobs: count } = this.generation;
    const scores = count === undefined ? logits : logits.slice();
    if (this.isAdjusting) await this.adjust(scores, tokens);
    const top = this.isAdjusting ? likeliest(scores) : best;
    const token = this.sampler && scores[top] < Infinity ? this.sampler.pick(scores, top) : top;
    return count === undefined ? { token } : { token, ...logprobsOf(logits, best, token, count) };
  }

  private async adjust(logits: Float32Array, tokens: readonly number[]): Promise<void> {
    const { repetitionPenalty, repetitionWindow, processLogits } = this.generation;
    if (repetitionPenalty !== 1) penalize(logits, tokens.slice(-repetitionWindow), Math.fround(repetitionPenalty));
    const result = await processLogits?.(logits, tokens.slice());
    // An arrow function that ends in an assignment returns a number by accident.
    if (typeof result !== 'object' || result === null || result === logits) return;
    checkLength('the result of processLogits', result.length, logits.length, 'vocabSize');
    logits.set(result);
  }
}
