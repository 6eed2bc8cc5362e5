import type { Kernels, KvCache, Tensor } from '../../core/index.js';
import type { ModelConfig } from '../config.js';
import type { Resources } from '../resources.js';
import { cacheByteLength, makeCaches } from './caches.js';
import { scratchByteLength, ScratchMemory } from './scratch.js';

/** Logits are made this many rows at a time, since a whole chunk of them can outweigh the KV cache. */
const MAX_LOGIT_ROWS = 32;

const logitRows = ({ chunkLength }: ModelConfig): number => Math.min(chunkLength, MAX_LOGIT_ROWS);

export function sessionByteLength(config: ModelConfig): number {
  const { vocabSize, contextLength, chunkLength } = config;
  const choices = logitRows(config) * (vocabSize + 1);
  return (
    cacheByteLength(config) +
    4 * (choices + chunkLength) +
    scratchByteLength(config, chunkLength) +
    chunkLength * contextLength
  );
}

/** All of a session's memory, allocated once. */
export class Buffers {
  readonly caches: KvCache[];
  /** [logitRows, vocabSize], and each row's argmax. */
  readonly logits: Tensor;
  readonly best: Tensor<'i32'>;
  readonly logitRows: number;
  /** For a pass whose rows are not one sequence: [rows] and [rows, keys]. */
  readonly positions: Tensor<'i32'>;
  readonly mask: Tensor<'u8'>;
  readonly scratch: ScratchMemory;

  constructor(nk: Kernels, config: ModelConfig, resources: Resources) {
    const { vocabSize, contextLength, chunkLength } = config;
    this.caches = makeCaches(nk, config, resources);
    this.logitRows = logitRows(config);
    this.logits = resources.add(nk.tensor(this.logitRows * vocabSize));
    this.best = resources.add(nk.tensor(this.logitRows, { type: 'i32' }));
    this.positions = resources.add(nk.tensor(chunkLength, { type: 'i32' }));
    this.mask = resources.add(nk.tensor(chunkLength * contextLength, { type: 'u8' }));
    this.scratch = new ScratchMemory(nk, config, chunkLength, resources);
  }
}
