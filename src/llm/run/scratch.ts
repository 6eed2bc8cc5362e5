import type { Kernels, Tensor } from '../../core/index.js';
import type { Design } from '../config.js';
import type { Resources } from '../resources.js';

/** The floats that each buffer holds for one token. */
const scratchWidths = ({ hiddenSize, feedForwardSize, heads, kvHeads, headDim }: Design) => ({
  residual: hiddenSize,
  /** A norm's output, and then that of the block which it feeds. */
  hidden: hiddenSize,
  query: heads * headDim,
  key: kvHeads * headDim,
  value: kvHeads * headDim,
  attended: heads * headDim,
  gate: feedForwardSize,
  up: feedForwardSize,
});

/** The activations of one pass, each [tokens, width]. */
export type Scratch = Record<keyof ReturnType<typeof scratchWidths>, Tensor>;

export const scratchByteLength = (design: Design, tokens: number): number =>
  Object.values(scratchWidths(design)).reduce((sum, width) => sum + 4 * width * tokens, 0);

/** The memory behind every pass of up to `tokens` tokens. */
export class ScratchMemory {
  private readonly widths: Record<keyof Scratch, number>;
  private readonly whole: Scratch;
  private readonly firstRow: Scratch;

  constructor(nk: Kernels, design: Design, tokens: number, resources: Resources) {
    this.widths = scratchWidths(design);
    this.whole = this.map((width) => resources.add(nk.tensor(tokens * width)));
    this.firstRow = this.map((width, name) => this.whole[name].subarray(0, width));
  }

  rows(firstRow: number, endRow: number): Scratch {
    if (endRow === 1) return this.firstRow;
    return this.map((width, name) => this.whole[name].subarray(firstRow * width, endRow * width));
  }

  private map(make: (width: number, name: keyof Scratch) => Tensor): Scratch {
    const entries = Object.entries(this.widths).map(([name, width]) => [name, make(width, name as keyof Scratch)]);
    return Object.fromEntries(entries) as Scratch;
  }
}
