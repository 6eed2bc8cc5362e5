// Keeps keys and values in wasm memory from run to run, behind tensors that look like any other.
//
// A `present` output is a span of slots in a KvCache for each row of the batch. Slots are never overwritten: a run that goes on
// from the end of a cache appends to it, and one that goes on from an earlier point forks it. So every `present` stays true.
// Nothing tells us in time when a caller has dropped one. So a cache that is not fed back moves out to JavaScript's memory,
// where the garbage collector can free it.
import type { Kernels, KvCache } from '../../core/index.js';
import { countOf, type DataType, sameItems } from '../types.js';
import type { Step } from './step.js';
import { reshaped, type Value, valueIn } from './value.js';
import { sliced, swapTokensAndHeads } from './views.js';

const CAPACITY = 2 ** 30;
/** The most runs that may come between two that use a cache, if it is to stay in wasm memory. */
const MOST_PATIENCE = 8;

/** The keys and values of one row of a batch in one layer. */
interface Sequence {
  cache: KvCache | undefined;
  /** In place of `cache`, once it has moved out. */
  saved?: ReturnType<KvCache['read']>;
  lastRun: number;
  readonly owner: Caches;
}

export interface Span {
  sequence: Sequence;
  start: number;
  end: number;
}

/** What a pair of `present` outputs holds. Where a span is shorter than `dims` says, zeros follow it. */
export interface Snapshot {
  spans: Span[];
  /** [batch, kvHeads, slots, headDim]. */
  dims: number[];
}

/** The keys or the values of a snapshot, as the storage of a Value. */
export class CacheSide {
  readonly kind = 'cache';

  constructor(
    readonly snapshot: Snapshot,
    readonly side: 'k' | 'v',
  ) {}

  /** A new copy. */
  get data(): Float32Array {
    const { spans, dims } = this.snapshot;
    const [, heads, slots, headDim] = dims;
    const data = new Float32Array(countOf(dims));
    spans.forEach(({ sequence: { cache, saved }, start, end }, row) => {
      const tokens = cache?.read(start, end)[this.side] ?? saved![this.side].subarray(start * heads * headDim);
      for (let slot = 0, from = 0; slot < end - start; slot++) {
        for (let head = 0; head < heads; head++, from += headDim) {
          data.set(tokens.subarray(from, from + headDim), ((row * heads + head) * slots + slot) * headDim);
        }
      }
    });
    return data;
  }
}

export const sidesOf = (snapshot: Snapshot, type: DataType): Value[] =>
  (['k', 'v'] as const).map((side) => valueIn(new CacheSide(snapshot, side), type, snapshot.dims));

/** Whether a value is all of one side of a snapshot, as it is. */
export const isWholeSide = (value: Value): value is Value & { storage: CacheSide } =>
  value.storage.kind === 'cache' && !value.walk && sameItems(value.dims, value.storage.snapshot.dims);

export class Caches {
  private readonly resident = new Set<Sequence>();
  private run = 0;
  /** It rises when a caller turns out to take turns between conversations. */
  private patience = 0;

  constructor(private readonly nk: Kernels) {}

  startRun(feeds: Value[]): void {
    this.run++;
    for (const { storage } of feeds) {
      if (storage.kind !== 'cache') continue;
      for (const { sequence } of storage.snapshot.spans) {
        if (sequence.owner !== this) continue;
        const gap = this.run - sequence.lastRun - 1;
        if (gap <= MOST_PATIENCE) this.patience = Math.max(this.patience, gap);
        sequence.lastRun = this.run;
      }
    }
    for (const sequence of this.resident) if (sequence.lastRun < this.run - this.patience) this.moveOut(sequence);
  }

  /** The spans of a pair of values, if they are a snapshot that is in wasm memory. */
  spansOf(k: Value, v: Value): Span[] | undefined {
    if (!isWholeSide(k) || !isWholeSide(v) || k.storage.side !== 'k' || v.storage.side !== 'v') return undefined;
    const { snapshot } = k.storage;
    const isResident = snapshot.spans.every(({ sequence }) => this.resident.has(sequence));
    return isResident && snapshot === v.storage.snapshot ? snapshot.spans : undefined;
  }

  /** For each row of `past`, a span of its first `kept[row]` slots that ends where its cache does, ready to be appended to. */
  resume(step: Step, past: Value[], kept: number[], kvHeads: number, headDim: number): Span[] {
    step.isVolatile = true;
    const spans = past[0] && this.spansOf(past[0], past[1]);
    let copies: Value[] | undefined;
    return kept.map((count, row) => {
      const span = spans?.[row];
      if (span && count <= span.end - span.start) {
        const { sequence, start } = span;
        if (sequence.cache!.length === start + count) return { sequence, start, end: start + count };
        const fork = this.adopt(sequence.cache!.fork());
        fork.cache!.truncate(start + count);
        return { sequence: fork, start, end: start + count };
      }
      const sequence = this.adopt(this.nk.kvCache({ kvHeads, headDim, capacity: CAPACITY, grows: true }));
      if (count > 0) {
        copies ??= past.map((side) => step.host(side.dims, (out) => out.set(step.read(side)), side.type));
        const [k, v] = copies.map((side) => {
          const slots = sliced(step, sliced(step, side, 0, row, 1), 2, 0, count);
          return step.read(reshaped(swapTokensAndHeads(step, slots), [count, kvHeads, headDim])) as Float32Array;
        });
        this.nk.appendCache(sequence.cache!, k, v);
      }
      return { sequence, start: 0, end: count };
    });
  }

  /** `k` and `v` are [tokens, kvHeads, headDim]. */
  append(step: Step, span: Span, k: Value, v: Value): void {
    const [cache, keys, values] = [span.sequence.cache!, step.tensor(k), step.tensor(v)];
    step.emit(() => this.nk.appendCache(cache, keys, values));
    span.end = cache.length;
  }

  /** What callers still hold stays readable. */
  dispose(): void {
    try {
      for (const sequence of this.resident) this.moveOut(sequence);
    } catch (error) {
      // The kernels were disposed first, and took the caches with them.
      if (!(error instanceof TypeError)) throw error;
    }
  }

  private adopt(cache: KvCache): Sequence {
    const sequence = { cache, lastRun: this.run, owner: this };
    this.resident.add(sequence);
    return sequence;
  }

  private moveOut(sequence: Sequence): void {
    sequence.saved = sequence.cache!.read();
    sequence.cache!.dispose();
    sequence.cache = undefined;
    this.resident.delete(sequence);
  }
}
