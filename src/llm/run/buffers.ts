import type { Kernels, Tensor } from '../../index.js';
import type { ModelConfig } from '../config.js';
import type { Resources } from '../resources.js';

/** Logits are made this many rows at a time, since a whole chunk of them can outweigh the KV cache. */
const MAX_LOGIT_ROWS = 32;

/** The floats that each scratch buffer holds for one token. */
const scratchWidths = ({ hiddenSize, feedForwardSize, heads, headDim }: ModelConfig) => ({
  residual: hiddenSize,
  /** A norm's output, and then that of the block which it feeds. */
  hidden: hiddenSize,
  query: heads * headDim,
  attended: heads * headDim,
  gate: feedForwardSize,
  up: feedForwardSize,
});

export type Scratch = Record<keyof ReturnType<typeof scratchWidths>, Tensor>;

const logitRows = ({ chunkLength }: ModelConfig): number => Math.min(chunkLength, MAX_LOGIT_ROWS);

export function sessionByteLength(config: ModelConfig): number {
  const { layers, kvHeads, headDim, vocabSize, contextLength, chunkLength } = config;
  const cache = 2 * layers * contextLength * kvHeads * headDim;
  const scratch = Object.values(scratchWidths(config)).reduce((sum, width) => sum + width * chunkLength, 0);
  const choices = logitRows(config) * (vocabSize + 1);
  return 4 * (cache + scratch + choices + chunkLength) + chunkLength * contextLength;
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
  private readonly widths: Record<keyof Scratch, number>;
  private readonly whole: Scratch;
  private readonly firstRow: Scratch;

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
    this.widths = scratchWidths(config);
    this.whole = this.mapScratch((width) => floats(chunkLength * width));
    this.firstRow = this.mapScratch((width, name) => this.whole[name].subarray(0, width));
  }

  scratch(firstRow: number, endRow: number): Scratch {
    if (endRow === 1) return this.firstRow;
    return this.mapScratch((width, name) => this.whole[name].subarray(firstRow * width, endRow * width));
  }

  private mapScratch(make: (width: number, name: keyof Scratch) => Tensor): Scratch {
    const entries = Object.entries(this.widths).map(([name, width]) => [name, make(width, name as keyof Scratch)]);
    return Object.fromEntries(entries) as Scratch;
  }
}
