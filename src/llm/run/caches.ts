import {
  type AttentionOptions,
  type Kernels,
  type KvCache,
  kvCacheByteLength,
  type KvCacheOptions,
  type Tensor,
} from '../../core/index.js';
import { roundUp } from '../../common/multiples.js';
import { type ModelConfig, windowOf } from '../config.js';
import type { Tree } from './tree.js';

/** A layer with a window holds what the first row of a chunk sees, and the rest of that chunk. */
function optionsOf(config: ModelConfig, layer: number): KvCacheOptions {
  const { kvHeads, headDim, contextLength, chunkLength, cacheBits } = config;
  const capacity = Math.min((windowOf(config, layer) ?? Infinity) + chunkLength - 1, contextLength);
  return { kvHeads, headDim, capacity, bits: cacheBits, sliding: capacity < contextLength, grows: true };
}

/** Of a full context. */
export function cacheByteLength(config: ModelConfig): number {
  let bytes = 0;
  for (let layer = 0; layer < config.layers; layer++) bytes += kvCacheByteLength(optionsOf(config, layer));
  return bytes;
}

/** A cache takes this many slots at once, so reserving them all costs no more memory, and spares the next steps the call. */
const PAGE_SLOTS = 64;

let made = 0;

/** One sequence's KV cache, for every layer. It takes memory as it fills. */
export class Caches {
  /** Gives the sequences of a pass a lasting order. */
  readonly id = made++;
  private readonly layers: KvCache[] = [];
  /** The slots before this can be written with no further memory. */
  private reservedEnd = 0;

  /** With a `source`, it starts with that one's slots, and shares their memory until either changes them. */
  constructor(
    private readonly nk: Kernels,
    private readonly config: ModelConfig,
    source?: Caches,
  ) {
    if (source) source.reservedEnd = 0;
    try {
      for (let layer = 0; layer < config.layers; layer++) {
        this.layers.push(source?.layers[layer].fork() ?? nk.kvCache(optionsOf(config, layer)));
      }
    } catch (error) {
      this.dispose();
      throw error;
    }
  }

  /** Keeps the slots before `slot`, and gives back the memory of the rest. */
  truncate(slot: number): void {
    this.reservedEnd = 0;
    // A layer that a watcher skips holds fewer.
    for (const cache of this.layers) cache.truncate(Math.min(slot, cache.length));
  }

  /** Makes ready to write `count` slots from `slot` on, so that doing it cannot run out of memory. */
  reserve(slot: number, count: number): void {
    if (this.layers.some(({ length }) => length > slot)) this.truncate(slot);
    if (slot + count <= this.reservedEnd) return;
    const end = Math.min(roundUp(slot + count, PAGE_SLOTS), this.config.contextLength);
    for (const cache of this.layers) cache.reserve(end - slot);
    this.reservedEnd = end;
  }

  /** Whether the layers with a window still hold all that a token at `slot` sees. */
  canResumeAt(slot: number): boolean {
    return this.layers.every(({ start }, layer) => start === 0 || start <= slot + 1 - windowOf(this.config, layer)!);
  }

  moveSlots(target: number, first: number, count: number): void {
    for (const cache of this.layers) cache.copyWithin(target, first, first + count);
  }

  /** Adds the keys and values to a layer, and attends to all that it holds. */
  attend(
    layer: number,
    [query, key, value, out]: Tensor[],
    { heads, causal, window, scale }: AttentionOptions,
    tree: Tree | undefined,
  ): void {
    const cache = this.layers[layer];
    this.nk.appendCache(cache, key, value);
    if (tree) this.nk.attention(query, cache, { heads, scale, mask: tree.mask(cache.start, window), out });
    else this.nk.attention(query, cache, { heads, causal, window, scale, out });
  }

  dispose(): void {
    for (const cache of this.layers.splice(0)) cache.dispose();
  }
}
