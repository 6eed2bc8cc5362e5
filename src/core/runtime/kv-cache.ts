import { checkBoolean, checkChoice, checkInteger, checkOptions, wrongType } from '../../common/arguments.js';
import { roundUp } from '../../common/multiples.js';
import {
  BLOCK_SLOTS,
  CACHE_RECORD_BYTES,
  cacheRecord,
  moveRecord,
  STRIP,
  tokensRecord,
} from '../../generated/kernels.js';
import { Allocation, DISPOSE } from './allocation.js';
import { ALIGNMENT } from './heap.js';
import { output } from './operand.js';
import type { Runtime } from './runtime.js';

export type CacheBits = 32 | 16 | 8;

export interface KvCacheOptions {
  kvHeads: number;
  headDim: number;
  /** How many tokens it holds. */
  capacity: number;
  /** 32 keeps floats, and is the default. 16 and 8 keep integers, with a scale for each head of each key and value. */
  bits?: CacheBits;
  /** For a layer with a window: once full, it forgets its oldest tokens. Otherwise it refuses more. */
  sliding?: boolean;
}

/** The keys and values of one layer in wasm memory, in the order in which attention reads them. Token i has slot i. */
export interface KvCache extends Readonly<Required<KvCacheOptions>>, Disposable {
  /** It holds the slots from `start` up to `length`. Only a sliding cache has a `start` above 0. */
  readonly start: number;
  readonly length: number;
  readonly byteLength: number;
  /** Forgets the slots from `length` on. */
  truncate(length: number): void;
  /** Copies the slots from `start` up to `end` over those from `target` on, with their exact bits. */
  copyWithin(target: number, start: number, end?: number): this;
  /** What attention sees in those slots, each as [slots, kvHeads, headDim]. */
  read(start?: number, end?: number): { k: Float32Array; v: Float32Array };
  dispose(): void;
}

const MAX_HEAD_DIM = 65536;
/** Storing or reading an element takes about as long as this many of matmul's integer multiply-adds. */
export const ELEMENT_COST = 32;

export const checkCacheBits = (name: string, bits: unknown): CacheBits =>
  checkChoice<CacheBits>(name, bits, [32, 16, 8]);

function checkCacheOptions(options: KvCacheOptions): Required<KvCacheOptions> {
  const { bits = 32, sliding = false } = checkOptions(options, ['kvHeads', 'headDim', 'capacity', 'bits', 'sliding']);
  return {
    kvHeads: checkInteger('kvHeads', options.kvHeads, 1),
    headDim: checkInteger('headDim', options.headDim, 1, MAX_HEAD_DIM),
    capacity: checkInteger('capacity', options.capacity, 1),
    bits: checkCacheBits('bits', bits),
    sliding: checkBoolean('sliding', sliding),
  };
}

const HEADER_BYTES = roundUp(CACHE_RECORD_BYTES, ALIGNMENT);

/** The `byteLength` that a cache with these options has. The layout is in assembly/attention/layout.ts. */
export function kvCacheByteLength(options: KvCacheOptions): number {
  const { kvHeads, headDim, capacity, bits } = checkCacheOptions(options);
  const headBytes = (roundUp(headDim, STRIP) * bits) / 8 + (bits === 32 ? 0 : 4);
  return HEADER_BYTES + 2 * kvHeads * roundUp(capacity, BLOCK_SLOTS) * headBytes;
}

export class ResidentCache implements KvCache {
  declare readonly kvHeads: number;
  declare readonly headDim: number;
  declare readonly capacity: number;
  declare readonly bits: CacheBits;
  declare readonly sliding: boolean;
  readonly byteLength: number;
  readonly allocation: Allocation;
  readonly address: number;
  private held = { start: 0, length: 0 };

  constructor(
    private readonly runtime: Runtime,
    options: KvCacheOptions,
  ) {
    Object.assign(this, checkCacheOptions(options));
    this.byteLength = kvCacheByteLength(options);
    this.allocation = new Allocation(runtime, this.byteLength);
    this.address = this.allocation.address;
    const keys = this.address + HEADER_BYTES;
    const record = cacheRecord({
      keys,
      values: keys + (this.byteLength - HEADER_BYTES) / 2,
      width: this.bits / 8,
      kvHeads: this.kvHeads,
      headDim: this.headDim,
      blocks: Math.ceil(this.capacity / BLOCK_SLOTS),
    });
    runtime.heap.words.set(record, this.address / 4);
  }

  get start(): number {
    return this.held.start;
  }

  get length(): number {
    return this.held.length;
  }

  /** Takes note of slots that have just been written. */
  extend(tokens: number): void {
    const { held } = this;
    held.length += tokens;
    held.start = Math.max(held.start, held.length - this.capacity);
  }

  truncate(length: number): void {
    const { held } = this;
    this.allocation.check('cache', this.runtime);
    held.length = checkInteger('length', length, 0, held.length);
    held.start = Math.min(held.start, length);
  }

  copyWithin(target: number, start: number, end = this.length): this {
    const count = this.countHeld(start, end);
    checkInteger('target', target, this.start, this.length - count);
    this.runtime.share('moveSlots', moveRecord({ cache: this.address, target, source: start, count }), 1, 0, 0);
    return this;
  }

  read(start = this.start, end = this.length): { k: Float32Array; v: Float32Array } {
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
      runtime.share('readCache', job, 2 * this.kvHeads, ELEMENT_COST * count * this.headDim, 0);
      runtime.commit();
    } finally {
      runtime.release();
    }
    return { k: k.value as Float32Array, v: v.value as Float32Array };
  }

  dispose(): void {
    this.allocation.free();
  }

  [DISPOSE](): void {
    this.dispose();
  }

  private countHeld(start: number, end: number): number {
    this.allocation.check('cache', this.runtime);
    checkInteger('start', start, this.start, this.length);
    return checkInteger('end', end, start, this.length) - start;
  }
}

export function checkCache(runtime: Runtime, name: string, value: unknown): ResidentCache {
  if (!(value instanceof ResidentCache)) throw wrongType(name, 'a KvCache from kvCache', value);
  value.allocation.check(name, runtime);
  return value;
}
