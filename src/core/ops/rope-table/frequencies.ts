import {
  checkBoolean,
  checkChoice,
  checkLength,
  checkObject,
  checkOptions,
  checkPositive,
  outOfRange,
  wrongType,
} from '../../../common/arguments.js';
import { exp, log } from '../../../common/portable-math.js';
import { ResidentTensor, type Tensor } from '../../runtime/tensor.js';

interface YarnScaling {
  type: 'yarn';
  factor: number;
  originalLength: number;
  /** The defaults are 32 and 1. */
  betaFast?: number;
  betaSlow?: number;
  /** Multiplies cos and sin. The default is 1 + 0.1 · ln(factor). */
  attentionFactor?: number;
  /** Rounds the ends of the ramp outwards. The default is true. */
  truncate?: boolean;
}

interface Llama3Scaling {
  type: 'llama3';
  factor: number;
  originalLength: number;
  lowFreqFactor: number;
  highFreqFactor: number;
}

export type RopeScaling =
  | { type: 'linear'; factor: number }
  | YarnScaling
  | Llama3Scaling
  | { type: 'divisors'; divisors: ArrayLike<number> | Tensor };

interface Scaled {
  /** The new frequency of a pair. */
  scale: (frequency: number, pair: number) => number;
  gain?: number;
}

const clampShare = (share: number): number => Math.min(Math.max(share, 0), 1);

function yarn(scaling: YarnScaling, rotaryDim: number, base: number): Scaled {
  const keys = ['type', 'factor', 'originalLength', 'betaFast', 'betaSlow', 'attentionFactor', 'truncate'] as const;
  const { betaFast = 32, betaSlow = 1, attentionFactor, truncate = true } = checkOptions(scaling, keys, 'scaling');
  const factor = checkPositive('scaling.factor', scaling.factor);
  const originalLength = checkPositive('scaling.originalLength', scaling.originalLength);
  if (base <= 1) throw outOfRange('base', 'above 1 for yarn', base);
  const pairWithTurns = (turns: number) =>
    (rotaryDim * (log(originalLength) - log(turns) - log(2 * Math.PI))) / (2 * log(base));
  const fast = pairWithTurns(checkPositive('scaling.betaFast', betaFast));
  const slow = pairWithTurns(checkPositive('scaling.betaSlow', betaSlow));
  const first = Math.max(checkBoolean('scaling.truncate', truncate) ? Math.floor(fast) : fast, 0);
  const last = Math.min(truncate ? Math.ceil(slow) : slow, rotaryDim - 1);
  return {
    scale(frequency, pair) {
      const share = clampShare((pair - first) / Math.max(last - first, 0.001));
      return frequency * (1 - share + share / factor);
    },
    gain: checkPositive('scaling.attentionFactor', attentionFactor ?? 1 + 0.1 * log(Math.max(factor, 1))),
  };
}

function llama3(scaling: Llama3Scaling): Scaled {
  const keys = ['factor', 'originalLength', 'lowFreqFactor', 'highFreqFactor'] as const;
  checkOptions(scaling, ['type', ...keys], 'scaling');
  const [factor, originalLength, low, high] = keys.map((key) => checkPositive(`scaling.${key}`, scaling[key]));
  if (high < low) throw outOfRange('scaling.highFreqFactor', `at least lowFreqFactor (${low})`, high);
  return {
    scale(frequency) {
      const kept = clampShare(((originalLength * frequency) / (2 * Math.PI) - low) / (high - low) || 0);
      return frequency * (kept + (1 - kept) / factor);
    },
  };
}

function scaledBy(scaling: RopeScaling, rotaryDim: number, base: number): Scaled {
  checkObject('scaling', scaling);
  checkChoice('scaling.type', scaling.type, ['linear', 'yarn', 'llama3', 'divisors']);
  if (scaling.type === 'yarn') return yarn(scaling, rotaryDim, base);
  if (scaling.type === 'llama3') return llama3(scaling);
  if (scaling.type === 'linear') {
    const factor = checkPositive('scaling.factor', checkOptions(scaling, ['type', 'factor'], 'scaling').factor);
    return { scale: (frequency) => frequency / factor };
  }
  const given = checkOptions(scaling, ['type', 'divisors'], 'scaling').divisors;
  const divisors = (given instanceof ResidentTensor ? given.data : given) as ArrayLike<number>;
  if (typeof divisors?.length !== 'number') throw wrongType('scaling.divisors', 'an array of numbers', divisors);
  checkLength('scaling.divisors', divisors.length, rotaryDim / 2, 'rotaryDim / 2');
  return { scale: (frequency, pair) => frequency / checkPositive(`scaling.divisors[${pair}]`, divisors[pair]) };
}

/** Radians for each position, for each pair; and the factor on cos and sin. */
export function ropeFrequencies(rotaryDim: number, base: number, scaling: RopeScaling | undefined) {
  const logBase = log(checkPositive('base', base));
  const { scale, gain = 1 }: Scaled =
    scaling === undefined ? { scale: (same) => same } : scaledBy(scaling, rotaryDim, base);
  const frequencies = Float64Array.from({ length: rotaryDim / 2 }, (_, pair) =>
    scale(exp((-2 * pair * logBase) / rotaryDim), pair),
  );
  return { frequencies, gain };
}
