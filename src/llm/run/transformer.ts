import type { AttentionOptions, Tensor } from '../../core/index.js';
import { windowOf } from '../config.js';
import { Pacer } from '../pacer.js';
import type { Resources } from '../resources.js';
import type { Batch, Blocks } from './blocks.js';
import { Buffers } from './buffers.js';
import { nonFiniteError } from './damage.js';
import { forward } from './forward.js';
import type { Network } from './network.js';
import { Tree } from './tree.js';

/** One pass through the model. Row r writes its key and value to cache slot `slot + r`. */
export interface Pass {
  ids: ArrayLike<number>;
  slot: number;
  /** How many rows, counted from the last, need logits. */
  outputs: number;
  /**
   * The row that each row continues, or -1 for row 0. All rows must then be outputs. Without it, each row continues the
   * one before it.
   */
  parents?: readonly number[];
  signal: AbortSignal | undefined;
}

/** A decoder's forward pass on one KV cache. */
export class Transformer {
  readonly buffers: Buffers;
  /** Passes so far. */
  steps = 0;
  /** Whether the cached keys, and so the next passes, have the long RoPE. */
  isLong = false;
  private readonly pacer = new Pacer();
  /** The last pass: its output rows after the final norm, and the position of the first. */
  private last!: { blocks: Blocks; output: Tensor; position: number };

  constructor(
    readonly network: Network,
    private readonly resources: Resources,
  ) {
    this.buffers = new Buffers(network.nk, network.config, resources);
  }

  async run(pass: Pass): Promise<void> {
    const { ids, slot, outputs, parents, signal } = pass;
    const tree = parents && new Tree(this.buffers, slot, parents);
    const { scratch } = this.buffers;
    // A pass with no output still takes one row to the end, which spares every block the case of none.
    const skipped = ids.length - Math.max(outputs, 1);
    const rows = scratch.rows(0, ids.length);
    const outputRows = skipped > 0 ? scratch.rows(skipped, ids.length) : undefined;
    const batch: Batch = {
      ids,
      rows,
      outputRows,
      position: slot,
      isLong: this.isLong,
      positions: tree?.positions,
      attend: (layer, query, key, value, options, out) =>
        this.attend(slot, tree, layer, query, key, value, options, out),
    };
    this.steps++;
    const blocks = await forward(this.network, batch, this.pacer, () => this.pause(signal));
    this.last = { blocks, output: (outputRows ?? rows).hidden, position: slot + skipped };
  }

  /** Hands over the last pass's logits some rows at a time, in a buffer that the next rows overwrite. */
  readLogits(use: (logits: Tensor, firstRow: number) => void): void {
    const { hiddenSize, vocabSize } = this.network.config;
    const { logits, logitRows } = this.buffers;
    const { blocks, output, position } = this.last;
    const count = output.length / hiddenSize;
    for (let row = 0; row < count; row += logitRows) {
      const end = Math.min(row + logitRows, count);
      const out = logits.subarray(0, (end - row) * vocabSize);
      blocks.position = position + row;
      blocks.linear(output.subarray(row * hiddenSize, end * hiddenSize), this.network.outer.lm_head, out);
      use(out, row);
    }
  }

  /** The likeliest token after each row of `logits`, in a view that is valid until the next call of a kernel. */
  argmax(logits: Tensor): Int32Array {
    const { nk, config } = this.network;
    const out = this.buffers.best.subarray(0, logits.length / config.vocabSize);
    try {
      nk.argmax(logits, { cols: config.vocabSize, out });
    } catch (error) {
      throw logits.data.some(Number.isNaN) ? nonFiniteError(this.network, 'logits') : error;
    }
    const { data } = logits;
    if (out.data.some((best, row) => !Number.isFinite(data[row * config.vocabSize + best]))) {
      throw nonFiniteError(this.network, 'logits');
    }
    return out.data;
  }

  moveSlots(target: number, first: number, count: number): void {
    for (const cache of this.buffers.caches) cache.copyWithin(target, first, first + count);
  }

  /** Whether the layers with a window still hold all that a token at `slot` sees. */
  canResumeAt(slot: number): boolean {
    const { config } = this.network;
    return this.buffers.caches.every(({ start }, layer) => start === 0 || start <= slot + 1 - windowOf(config, layer)!);
  }

  private async pause(signal: AbortSignal | undefined): Promise<void> {
    await this.pacer.pause();
    signal?.throwIfAborted();
    if (this.resources.disposed) throw new TypeError('the session was disposed while it was running');
  }

  private attend(
    slot: number,
    tree: Tree | undefined,
    layer: number,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    { heads, causal, window, scale }: AttentionOptions,
    out: Tensor,
  ): void {
    const { nk } = this.network;
    const cache = this.buffers.caches[layer];
    cache.truncate(slot);
    nk.appendCache(cache, key, value);
    if (tree) nk.attention(query, cache, { heads, scale, mask: tree.mask(cache.start, window), out });
    else nk.attention(query, cache, { heads, causal, window, scale, out });
  }
}
