import {
  checkBoolean,
  checkFinite,
  checkInteger,
  checkOptions,
  checkPositive,
  outOfRange,
  wrongType,
} from '../../common/arguments.js';
import type { ModelConfig } from '../config.js';
import { checkSignal } from '../../common/signal.js';
import { checkTokens } from '../tokens.js';
import { lookaheadRows, type LookaheadShape } from './lookahead.js';
import type { Sampling } from './sampler.js';

/** Changes the logits in place, or returns others. `tokensSoFar` are all of the session's, the prompt included. */
export type LogitsProcessor = (
  logits: Float32Array,
  tokensSoFar: number[],
) => void | ArrayLike<number> | Promise<void | ArrayLike<number>>;

export interface GenerateOptions {
  /** False keeps the likes of `<|im_end|>` in a text prompt as plain text, as in `encode`. */
  parseSpecial?: boolean;
  /** By default there is no limit but the context. */
  maxTokens?: number;
  /** 0, the default, always takes the likeliest token. */
  temperature?: number;
  /** Samples among this many of the likeliest tokens. 0, the default, is all. */
  topK?: number;
  /** Samples among the likeliest tokens whose chances add up to this. 1 by default. */
  topP?: number;
  /** Samples among the tokens with at least this share of the likeliest one's chance. 0 by default. */
  minP?: number;
  /** True applies the temperature after `topP` and `minP`, as llama.cpp does, and not before, as transformers does. */
  temperatureLast?: boolean;
  /** From 0 to 2^32 - 1. Random by default. */
  seed?: number;
  /** The model's EOS ids by default. */
  stopTokens?: ArrayLike<number>;
  /** The reply ends before the first of these that it would hold. */
  stop?: readonly string[];
  /** Above 1, the default, makes every token that the session holds less likely. */
  repetitionPenalty?: number;
  /** The penalty is for only this many of the latest tokens. By default it is for all. */
  repetitionWindow?: number;
  /** Called once for each new token, after the penalty and before sampling. -Infinity rules a token out. */
  processLogits?: LogitsProcessor;
  /** Gives each token its `logprob`, and the `logprobs` of this many of the likeliest. */
  logprobs?: number;
  /** Greedy only. `true` guesses from earlier text, as far as that has been paying. A shape runs in full at every step. */
  lookahead?: boolean | Partial<LookaheadShape>;
  signal?: AbortSignal;
}

export interface Generation {
  maxTokens: number;
  stopTokens: Set<number>;
  stop: readonly string[];
  repetitionPenalty: number;
  repetitionWindow: number;
  processLogits: LogitsProcessor | undefined;
  logprobs: number | undefined;
  /** Undefined for greedy decoding. */
  sampling: Sampling | undefined;
  lookahead: LookaheadShape | 'adaptive' | undefined;
  signal: AbortSignal | undefined;
}

const MAX_SEED = 2 ** 32 - 1;
/** Each token is matched against every stop string. */
const MAX_STOP_CHARACTERS = 2 ** 22;

function checkStop(stop: readonly string[]): string[] {
  if (!Array.isArray(stop)) throw wrongType('stop', 'an array of strings', stop);
  let characters = 0;
  return Array.from(stop as unknown[], (text, i) => {
    if (typeof text !== 'string') throw wrongType(`stop[${i}]`, 'a string', text);
    if (text === '') throw outOfRange(`stop[${i}]`, 'at least one character', text);
    if ((characters += text.length) <= MAX_STOP_CHARACTERS) return text;
    throw new RangeError(`stop must have at most ${MAX_STOP_CHARACTERS} characters in all, got more`);
  });
}

function checkLookahead(options: boolean | Partial<LookaheadShape>, chunkLength: number): Generation['lookahead'] {
  if (typeof options === 'boolean') return options ? 'adaptive' : undefined;
  checkOptions(options, ['ngramSize', 'windowSize', 'verifications'], 'lookahead');
  const { ngramSize = 4, windowSize = 5, verifications = 3 } = options;
  const shape = {
    ngramSize: checkInteger('lookahead.ngramSize', ngramSize, 2),
    windowSize: checkInteger('lookahead.windowSize', windowSize, 0),
    verifications: checkInteger('lookahead.verifications', verifications, 0),
  };
  const rows = lookaheadRows(shape);
  if (rows > chunkLength) {
    throw new RangeError(`lookahead needs ${rows} rows in a pass, but the model's chunkLength is ${chunkLength}`);
  }
  return shape;
}

export const SAMPLER_KEYS = [
  ...(['temperature', 'temperatureLast', 'topK', 'topP', 'minP', 'seed'] as const),
  ...(['repetitionPenalty', 'repetitionWindow'] as const),
];

export type SamplerOptions = Pick<GenerateOptions, (typeof SAMPLER_KEYS)[number]>;

export function checkSamplerValues(options: SamplerOptions) {
  const { temperature = 0, topK = 0, topP = 1, minP = 0, seed = Math.floor(Math.random() * MAX_SEED) } = options;
  const { temperatureLast = false, repetitionPenalty = 1, repetitionWindow = Infinity } = options;
  checkBoolean('temperatureLast', temperatureLast);
  if (repetitionWindow !== Infinity) checkInteger('repetitionWindow', repetitionWindow, 1);
  checkFinite('temperature', temperature, 0);
  checkInteger('topK', topK, 0);
  checkFinite('topP', topP, 0, 1);
  checkFinite('minP', minP, 0, 1);
  checkInteger('seed', seed, 0, MAX_SEED);
  return {
    repetitionPenalty: checkPositive('repetitionPenalty', repetitionPenalty),
    repetitionWindow,
    sampling: temperature > 0 ? { temperature, temperatureLast, topK, topP, minP, seed } : undefined,
  };
}

export function checkGenerateOptions(options: GenerateOptions, config: ModelConfig): Generation {
  checkOptions(options, [
    ...([
      'maxTokens',
      'stopTokens',
      'stop',
      'signal',
      'lookahead',
      'processLogits',
      'logprobs',
      'parseSpecial',
    ] as const),
    ...SAMPLER_KEYS,
  ]);
  const { stop = [], processLogits, logprobs, temperature, parseSpecial = true } = options;
  const { maxTokens = Infinity, stopTokens = config.eosTokens, lookahead = false, signal } = options;
  checkBoolean('parseSpecial', parseSpecial);
  if (maxTokens !== Infinity) checkInteger('maxTokens', maxTokens, 0, Number.MAX_SAFE_INTEGER);
  const choosing = checkSamplerValues(options);
  if (lookahead && choosing.sampling) throw outOfRange('temperature', '0 with lookahead, which is greedy', temperature);
  if (processLogits !== undefined && typeof processLogits !== 'function') {
    throw wrongType('processLogits', 'a function', processLogits);
  }
  checkSignal(signal);
  return {
    ...choosing,
    maxTokens,
    stopTokens: new Set(checkTokens('stopTokens', stopTokens, config.vocabSize)),
    stop: checkStop(stop),
    processLogits,
    logprobs: logprobs === undefined ? undefined : checkInteger('logprobs', logprobs, 0, config.vocabSize),
    lookahead: checkLookahead(lookahead, config.chunkLength),
    signal,
  };
}
