import { checkBoolean, checkInteger, checkOptions, wrongType } from '../../common/arguments.js';
import { type CacheBits, checkCacheBits, DEFAULT_CACHE_BITS } from '../../encodings/cache-widths.js';
import { Kernel, moveRecord, tokensRecord } from '../../generated/kernels.js';
import { type Allocation, checkNotRecording, DISPOSE } from './allocation.js';
import { CachePages, mostBytesOf } from './cache-pages.js';
import { MAX_LENGTH, output } from './operand.js';
import type { Runtime } from './runtime.js';

export interface KvCacheOptions {
  kvHeads: number;
  headDim: number;
  /** The most tokens that it holds. */
  capacity: number;
  /** 32 keeps floats, and is the default. 16 and 8 keep integers, with a scale for each head of each key and value. */
  bits?: CacheBits;
  /** For a layer with a window: once full, it forgets its oldest tokens. Otherwise it refuses more. */
  sliding?: boolean;
  /** Takes memory as it fills, and gives it back when it is truncated. Otherwise it takes all at once. */
  grows?: boolean;
}

/** The keys and values of one layer in wasm memory, in the order in which attention reads them. Token i has slot i. */
export interface KvCache extends Readonly<Required<KvCacheOptions>>, Disposable {
  /** It holds the slots from `start` up to `length`. Only a sliding cache has a `start` above 0. */
  readonly start: number;
  readonly length: number;
  /** The memory that it holds now, with the pages that it shares. */
  readonly byteLength: number;
  /** Takes the memory that appending `tokens` more needs. If there is too little, it throws and changes nothing. */
  reserve(tokens: number): void;
  /** Another cache with the same slots, whose memory the two share until either writes to it. A fork always `grows`. */
  fork(): KvCache;
  /** Forgets the slots from `length` on. A cache that `grows` gives their memory back, and what was reserved. */
  truncate(length: number): void;
  /** Copies the slots from `start` up to `end` over those from `target` on, with their exact bits. */
  copyWithin(target: number, start: number, end?: number): this;
  /** What attention sees in those slots, each as [slots, kvHeads, headDim]. */
  read(start?: number, end?: number): { k: Float32Array; v: Float32Array };
  dispose(): void;
}

const KEYS = ['kvHeads', 'headDim', 'capacity', 'bits', 'sliding', 'grows'] as const;
const MAX_HEAD_DIM = 65536;
/** Storing or reading an element takes about as long as this many of matmul's integer multiply-adds. */
export const ELEMENT_COST = 32;

function checkCacheOptions(options: KvCacheOptions): Required<KvCacheOptions> {
  const { bits = DEFAULT_CACHE_BITS, sliding = false, grows = false } = checkOptions(options, KEYS);
  return {
    kvHeads: checkInteger('kvHeads', options.kvHeads, 1),
    headDim: checkInteger('headDim', options.headDim, 1, MAX_HEAD_DIM),
    capacity: checkInteger('capacity', options.capacity, 1),
    bits: checkCacheBits('bits', bits),
    sliding: checkBoolean('sliding', sliding),
    grows: checkBoolean('grows', grows),
  };
}

/** The largest `byteLength` of a cache with these options. One without `grows` has it from the start. */
export const kvCacheByteLength = (options: KvCacheOptions): number => mostBytesOf(checkCacheOptions(options));

export class ResidentCache implements KvCache {
  declare readonly kvHeads: number;
  declare readonly headDim: number;
  declare readonly capacity: number;
  declare readonly bits: CacheBits;
  declare readonly sliding: boolean;
  declare readonly grows: boolean;
  readonly allocation: Allocation;
  readonly address: number;
  private readonly pages: CachePages;
  private held = { start: 0, length: 0 };

  /** With `original`, it is a fork of that. */
  constructor(
    private readonly runtime: Runtime,
    options: KvCacheOptions,
    original?: ResidentCache,
  ) {
    const checked = checkCacheOptions(options);
    Object.assign(this, checked);
    Object.assign(this.held, original?.held);
    this.pages = new CachePages(runtime, checked);
    this.allocation = this.pages.record;
    this.address = this.allocation.address;
    try {
      if (original) this.pages.share(original.pages, this.start, this.length);
      if (!this.grows) this.pages.takeAll();
    } catch (error) {
      this.dispose();
      throw error;
    }
  }

  get byteLength(): number {
    return this.pages.byteLength;
  }

  /** How many more tokens it takes. */
  get room(): number {
    return (this.sliding ? MAX_LENGTH : this.capacity) - this.length;
  }

  get start(): number {
    return this.held.start;
  }

  get length(): number {
    return this.held.length;
  }

  reserve(tokens: number): void {
    this.allocation.checkLive('cache');
    this.pages.makeWritable(this.length, this.length + checkInteger('tokens', tokens, 0, this.room));
  }

  fork(): KvCache {
    this.checkUsable('fork');
    const { kvHeads, headDim, capacity, bits, sliding } = this;
    return new ResidentCache(this.runtime, { kvHeads, headDim, capacity, bits, sliding, grows: true }, this);
  }

  /** Takes note of slots that have just been written. */
  extend(tokens: number): void {
    const { held } = this;
    held.length += tokens;
    held.start = Math.max(held.start, held.length - this.capacity);
  }

  /** Takes back an `extend` whose slots were never written after all. `start` is what it was before. */
  retract(tokens: number, start: number): void {
    this.held.start = start;
    this.truncate(this.length - tokens);
  }

  truncate(length: number): void {
    const { held } = this;
    this.checkUsable('truncate');
    held.length = checkInteger('length', length, 0, held.length);
    held.start = Math.min(held.start, length);
    if (this.grows) this.pages.keepOnly(held.start, length);
  }

  copyWithin(target: number, start: number, end = this.length): this {
    this.checkUsable('copyWithin');
    const count = this.countHeld(start, end);
    checkInteger('target', target, this.start, this.length - count);
    if (target === start) return this;
    this.pages.makeWritable(target, target + count);
    this.runtime.share(Kernel.moveSlots, moveRecord({ cache: this.address, target, source: start, count }), 1, 0, 0);
    this.runtime.commit();
    return this;
  }

  read(start = this.start, end = this.length): { k: Float32Array; v: Float32Array } {
    this.checkUsable('read');
    const { runtime } = this;
    const count = this.countHeld(start, end);
    const length = count * this.kvHeads * this.headDim;
    const [k, v] = [0, 1].map(() => output(runtime, undefined, 'f32', length, 'slots × kvHeads × headDim'));
    try {
      const job = tokensRecord({
        cache: this.address,
        firstSlot: start,
        count,
        k: runtime.write(k),
        v: runtime.write(v),
      });
      runtime.share(Kernel.readCache, job, 2 * this.kvHeads, ELEMENT_COST * count * this.headDim, 0);
      runtime.commit();
    } finally {
      runtime.release();
    }
    return { k: k.value as Float32Array, v: v.value as Float32Array };
  }

  dispose(): void {
    this.pages.free();
  }

  [DISPOSE](): void {
    this.dispose();
  }

  private checkUsable(method: string): void {
    this.allocation.checkLive('cache');
    checkNotRecording(this.runtime, method);
  }

  private countHeld(start: number, end: number): number {
    checkInteger('start', start, this.start, this.length);
    return checkInteger('end', end, start, this.length) - start;
  }
}

export function checkCache(runtime: Runtime, name: string, value: unknown): ResidentCache {
  if (!(value instanceof ResidentCache)) throw wrongType(name, 'a KvCache from kvCache', value);
  value.allocation.check(name, runtime);
  return value;
}
