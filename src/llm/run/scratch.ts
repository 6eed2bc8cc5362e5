import type { Kernels, Tensor } from '../../core/index.js';
import type { Design } from '../config.js';
import type { Resources } from '../resources.js';

/** The floats that each buffer holds for one token. */
const floatWidths = ({ hiddenSize, feedForwardSize, heads, kvHeads, headDim }: Design) => ({
  residual: hiddenSize,
  /** A norm's output, and then that of the block which it feeds. */
  hidden: hiddenSize,
  query: heads * headDim,
  key: kvHeads * headDim,
  value: kvHeads * headDim,
  attended: heads * headDim,
  gate: feedForwardSize,
  up: feedForwardSize,
  /** Threads share a call best when it does not write over its input. */
  activated: feedForwardSize,
});

/** What a pass is told of each token: its id, its place in its sequence, and its type, which only an encoder has. */
const INPUTS = ['ids', 'positions', 'types'] as const;

/** The inputs and activations of one pass, each [tokens, width]. */
export type Scratch = Record<keyof ReturnType<typeof floatWidths>, Tensor> &
  Record<(typeof INPUTS)[number], Tensor<'i32'>>;

export const scratchByteLength = (design: Design, tokens: number): number =>
  4 * tokens * Object.values(floatWidths(design)).reduce((sum, width) => sum + width, INPUTS.length);

/** The memory behind every pass of up to `tokens` tokens. */
export class ScratchMemory {
  private readonly buffers: [name: string, buffer: Tensor<'f32' | 'i32'>][];
  /** Each step of a reply asks for the same. */
  private latest?: { first: number; end: number; rows: Scratch };

  constructor(
    nk: Kernels,
    design: Design,
    private readonly tokens: number,
    resources: Resources,
  ) {
    this.buffers = INPUTS.map((name) => [name, resources.add(nk.tensor(tokens, { type: 'i32' }))]);
    for (const [name, width] of Object.entries(floatWidths(design))) {
      this.buffers.push([name, resources.add(nk.tensor(tokens * width))]);
    }
  }

  rows(first: number, end: number): Scratch {
    if (this.latest?.first !== first || this.latest.end !== end) {
      const parts = this.buffers.map(([name, buffer]) => [name, rowsOf(buffer, this.tokens, first, end)]);
      this.latest = { first, end, rows: Object.fromEntries(parts) as Scratch };
    }
    return this.latest.rows;
  }
}

/** Some of the `count` rows of a tensor. */
export function rowsOf<Type extends 'f32' | 'i32'>(all: Tensor<Type>, count: number, first: number, end: number) {
  const width = all.length / count;
  return all.subarray(first * width, end * width);
}

/** Where each of several runs of rows begins, and then where the last ends. */
export function startsOf(lengths: readonly number[]): number[] {
  const starts = [0];
  for (const length of lengths) starts.push(starts.at(-1)! + length);
  return starts;
}
