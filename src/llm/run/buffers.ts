import type { Kernels, Tensor } from '../../index.js';
import type { ModelConfig } from '../config.js';
import type { Resources } from '../resources.js';
import { scratchByteLength, ScratchMemory } from './scratch.js';

/** Logits are made this many rows at a time, since a whole chunk of them can outweigh the KV cache. */
const MAX_LOGIT_ROWS = 32;

const logitRows = ({ chunkLength }: ModelConfig): number => Math.min(chunkLength, MAX_LOGIT_ROWS);

export function sessionByteLength(config: ModelConfig): number {
  const { layers, kvHeads, headDim, vocabSize, contextLength, chunkLength } = config;
  const cache = 2 * layers * contextLength * kvHeads * headDim;
  const choices = logitRows(config) * (vocabSize + 1);
  return 4 * (cache + choices + chunkLength) + scratchByteLength(config, chunkLength) + chunkLength * contextLength;
}

/** All of a session's memory, allocated once. */
export class Buffers {
  /** For each layer, [contextLength, kvHeads, headDim]. */
  readonly keys: Tensor[];
  readonly values: Tensor[];
  /** [logitRows, vocabSize], and each row's argmax. */
  readonly logits: Tensor;
  readonly best: Tensor<'i32'>;
  readonly logitRows: number;
  /** For a pass whose rows are not one sequence: [rows] and [rows, keys]. */
  readonly positions: Tensor<'i32'>;
  readonly mask: Tensor<'u8'>;
  readonly scratch: ScratchMemory;

  constructor(nk: Kernels, config: ModelConfig, resources: Resources) {
    const { layers, kvHeads, headDim, vocabSize, contextLength, chunkLength } = config;
    const floats = (length: number) => resources.add(nk.tensor(length));
    const cache = () => Array.from({ length: layers }, () => floats(contextLength * kvHeads * headDim));
    this.keys = cache();
    this.values = cache();
    this.logitRows = logitRows(config);
    this.logits = floats(this.logitRows * vocabSize);
    this.best = resources.add(nk.tensor(this.logitRows, { type: 'i32' }));
    this.positions = resources.add(nk.tensor(chunkLength, { type: 'i32' }));
    this.mask = resources.add(nk.tensor(chunkLength * contextLength, { type: 'u8' }));
    this.scratch = new ScratchMemory(nk, config, chunkLength, resources);
  }
}
