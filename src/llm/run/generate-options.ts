import { checkFinite, checkInteger, checkOptions, outOfRange } from '../../common/arguments.js';
import type { ModelConfig } from '../config.js';
import { checkSignal } from '../signal.js';
import { checkTokens } from '../tokens.js';
import { lookaheadRows, type LookaheadShape } from './lookahead.js';
import type { Sampling } from './sampler.js';

export interface GenerateOptions {
  /** By default there is no limit but the context. */
  maxTokens?: number;
  /** 0, the default, always takes the likeliest token. */
  temperature?: number;
  /** Samples among this many of the likeliest tokens. 0, the default, is all. */
  topK?: number;
  /** Samples among the likeliest tokens whose chances add up to this. 1 by default. */
  topP?: number;
  /** From 0 to 2^32 - 1. Random by default. */
  seed?: number;
  /** The model's EOS ids by default. */
  stopTokens?: ArrayLike<number>;
  /** Greedy only. `true` is { ngramSize: 4, windowSize: 5, verifications: 3 }. */
  lookahead?: boolean | Partial<LookaheadShape>;
  signal?: AbortSignal;
}

export interface Generation {
  maxTokens: number;
  stopTokens: Set<number>;
  /** Undefined for greedy decoding. */
  sampling: Sampling | undefined;
  lookahead: LookaheadShape | undefined;
  signal: AbortSignal | undefined;
}

const MAX_SEED = 2 ** 32 - 1;

function checkLookahead(options: Partial<LookaheadShape>, chunkLength: number): LookaheadShape {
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

export function checkGenerateOptions(options: GenerateOptions, config: ModelConfig): Generation {
  checkOptions(options, ['maxTokens', 'temperature', 'topK', 'topP', 'seed', 'stopTokens', 'lookahead', 'signal']);
  const { maxTokens = Infinity, stopTokens = config.eosTokens, lookahead = false, signal } = options;
  const { temperature = 0, topK = 0, topP = 1, seed = Math.floor(Math.random() * MAX_SEED) } = options;
  if (maxTokens !== Infinity) checkInteger('maxTokens', maxTokens, 0, Number.MAX_SAFE_INTEGER);
  checkFinite('temperature', temperature, 0);
  checkInteger('topK', topK, 0);
  checkFinite('topP', topP, 0, 1);
  checkInteger('seed', seed, 0, MAX_SEED);
  if (lookahead && temperature > 0) throw outOfRange('temperature', '0 with lookahead, which is greedy', temperature);
  checkSignal(signal);
  return {
    maxTokens,
    stopTokens: new Set(checkTokens('stopTokens', stopTokens, config.vocabSize)),
    sampling: temperature > 0 ? { temperature, topK, topP, seed } : undefined,
    lookahead:
      lookahead === false ? undefined : checkLookahead(lookahead === true ? {} : lookahead, config.chunkLength),
    signal,
  };
}
