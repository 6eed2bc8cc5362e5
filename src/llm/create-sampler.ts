import { checkOptions, tagOf, wrongType } from '../common/arguments.js';
import type { Floats, Kernels, Tensor } from '../core/index.js';
import { likeliest, penalize } from './run/chooser.js';
import { checkSamplerValues, SAMPLER_KEYS, type SamplerOptions } from './run/generate-options.js';
import { Sampler } from './run/sampler.js';
import { checkTokens } from './tokens.js';

export interface TokenSampler {
  /** The next token's id. It leaves `logits` as they are. `tokensSoFar` are needed only for a repetition penalty. */
  pick(logits: Floats, tokensSoFar?: ArrayLike<number>): number;
}

/** Picks tokens from logits as `generate` does, for an engine of one's own. */
export function createSampler(nk: Kernels, options: SamplerOptions = {}): TokenSampler {
  if (typeof nk?.softmax !== 'function') throw wrongType('nk', 'the awaited result of createKernels', nk);
  const settings = checkSamplerValues(checkOptions(options, SAMPLER_KEYS));
  const sampler = settings.sampling && new Sampler(nk, settings.sampling);
  return {
    pick(logits, tokensSoFar) {
      const values = (logits as Tensor | undefined)?.data ?? logits;
      if (tagOf(values) !== 'Float32Array') throw wrongType('logits', 'a Float32Array or a Tensor of f32', logits);
      const scores = (values as Float32Array).slice();
      if (settings.repetitionPenalty !== 1) {
        penalize(scores, checkTokens('tokensSoFar', tokensSoFar!, scores.length), settings);
      }
      const best = likeliest(scores, 'the caller of pick');
      return sampler?.pick(scores, best) ?? best;
    },
  };
}
