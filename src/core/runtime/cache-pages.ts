// The memory of a KV cache: a record, a table of pages, and the pages. Their layout is in assembly/attention/layout.ts.
//
// A CPU reads ahead only in a long stream, and decoding from scattered blocks takes half as long again. So where pages are
// allocated together, as a bundle, each KV head's keys lie in one piece, and so do its values. They are still freed singly.
import { roundUp } from '../../common/multiples.js';
import { type CacheBits, cachedHeadBytes } from '../../encodings/cache-widths.js';
import {
  BLOCK_SLOTS,
  CACHE_RECORD_BYTES,
  cacheRecord,
  PAGE_RECORD_BYTES,
  pageRecord,
  STRIP,
} from '../../generated/kernels.js';
import { Allocation, type Owner } from './allocation.js';
import { ALIGNMENT } from './heap.js';

/** A page that several caches hold is never written to. */
interface Page {
  readonly address: number;
  readonly blockStep: number;
  holders: number;
}

interface Sizes {
  kvHeads: number;
  headDim: number;
  capacity: number;
  bits: CacheBits;
}

const RECORD_BYTES = roundUp(CACHE_RECORD_BYTES, ALIGNMENT);
/** A cache that grows takes single pages, and whenever it has filled up one of these numbers, moves them into a bundle. */
const BUNDLE_PAGES = [16, 4];

const tableBytesOf = (pages: number): number => roundUp(PAGE_RECORD_BYTES * pages, ALIGNMENT);
const ringPagesOf = ({ capacity }: Sizes): number => Math.ceil(capacity / BLOCK_SLOTS);
const blockBytesOf = ({ headDim, bits }: Sizes): number => BLOCK_SLOTS * cachedHeadBytes(roundUp(headDim, STRIP), bits);
const pageBytesOf = (sizes: Sizes): number => 2 * sizes.kvHeads * blockBytesOf(sizes);

export const mostBytesOf = (sizes: Sizes): number =>
  RECORD_BYTES + tableBytesOf(ringPagesOf(sizes)) + ringPagesOf(sizes) * pageBytesOf(sizes);

export class CachePages {
  /** It stays where it is while the table moves, so a command that is already described stays right. */
  readonly record: Allocation;
  private readonly ringPages: number;
  private readonly blockBytes: number;
  private readonly pageBytes: number;
  /** By their place in the ring, up to the last one that is held. */
  private readonly pages: (Page | undefined)[] = [];
  private table = 0;
  private tableBytes = 0;

  constructor(
    private readonly owner: Owner,
    private readonly sizes: Sizes,
  ) {
    this.record = new Allocation(owner, RECORD_BYTES);
    this.ringPages = ringPagesOf(sizes);
    this.blockBytes = blockBytesOf(sizes);
    this.pageBytes = pageBytesOf(sizes);
  }

  get byteLength(): number {
    return this.pages.reduce((sum, page) => sum + (page ? this.pageBytes : 0), RECORD_BYTES + this.tableBytes);
  }

  /** For a new cache: takes every page, in one bundle. */
  takeAll(): void {
    const bundle = this.newBundle(this.ringPages);
    this.makeRoomFor(bundle, this.ringPages);
    bundle.forEach((page, index) => this.replace(index, page));
  }

  /** Gives the slots from `start` up to `end` pages that no other cache holds. If memory runs out, nothing changes. */
  makeWritable(start: number, end: number): void {
    const { pages, ringPages, blockBytes } = this;
    const first = Math.floor(start / BLOCK_SLOTS);
    const stop = first + this.countPages(start, end);
    const missing = [];
    for (let i = first; i < stop; i++) if (pages[i % ringPages]?.holders !== 1) missing.push(i % ringPages);
    if (missing.length === 0) return;

    const addresses = this.owner.heap.allocateMany(missing.length, this.pageBytes);
    const singles = addresses.map((address) => ({ address, blockStep: blockBytes, holders: 1 }));
    this.makeRoomFor(singles, Math.min((first % ringPages) + stop - first, ringPages));
    missing.forEach((index, i) => this.replace(index, singles[i]));
    for (const index of missing) BUNDLE_PAGES.some((count) => this.bundle(index + 1 - count, count));
  }

  /** For a new cache: holds the pages of `other` that have the slots from `start` up to `end`. */
  share(other: CachePages, start: number, end: number): void {
    this.widenTable(other.pages.length);
    other.pages.forEach((page, index) => {
      if (!this.covers(index, start, end)) return;
      page!.holders++;
      this.replace(index, page!);
    });
  }

  /** Lets go of the pages that have none of the slots from `start` up to `end`. It needs no memory. */
  keepOnly(start: number, end: number): void {
    const { pages } = this;
    const { heap } = this.owner;
    pages.forEach((page, index) => {
      if (!page || this.covers(index, start, end)) return;
      this.release(page);
      pages[index] = undefined;
    });
    while (pages.length > 0 && !pages.at(-1)) pages.pop();
    const kept = tableBytesOf(pages.length);
    if (kept < this.tableBytes) heap.free(this.table + kept, this.tableBytes - kept);
    this.tableBytes = kept;
  }

  free(): void {
    if (!this.owner.disposed) this.keepOnly(0, 0);
    this.record.free();
  }

  private countPages(start: number, end: number): number {
    return end > start ? Math.min(Math.ceil(end / BLOCK_SLOTS) - Math.floor(start / BLOCK_SLOTS), this.ringPages) : 0;
  }

  private covers(index: number, start: number, end: number): boolean {
    const { ringPages } = this;
    const first = Math.floor(start / BLOCK_SLOTS) % ringPages;
    return (index + ringPages - first) % ringPages < this.countPages(start, end);
  }

  private newBundle(count: number): Page[] {
    const { blockBytes } = this;
    const address = this.owner.heap.allocateZeroed(count * this.pageBytes);
    const blockStep = count * blockBytes;
    return Array.from({ length: count }, (_, i) => ({ address: address + i * blockBytes, blockStep, holders: 1 }));
  }

  /** This is only for speed. So it leaves shared pages where they are, and does nothing where memory is short. */
  private bundle(first: number, count: number): boolean {
    if (first % count !== 0) return false;
    for (let i = 0; i < count; i++) if (this.pages[first + i]?.holders !== 1) return false;
    try {
      this.newBundle(count).forEach((page, i) => this.replace(first + i, page));
      return true;
    } catch (error) {
      if (error instanceof RangeError) return false;
      throw error;
    }
  }

  /** `page` takes over the contents of any page that was there. */
  private replace(index: number, page: Page): void {
    const { bytes, words } = this.owner.heap;
    const old = this.pages[index];
    for (let block = 0; old && block < 2 * this.sizes.kvHeads; block++) {
      const source = old.address + block * old.blockStep;
      bytes.copyWithin(page.address + block * page.blockStep, source, source + this.blockBytes);
    }
    if (old) this.release(old);
    this.pages[index] = page;
    words.set(pageRecord(page), (this.table + index * PAGE_RECORD_BYTES) / 4);
  }

  private release(page: Page): void {
    if (--page.holders > 0) return;
    for (let block = 0; block < 2 * this.sizes.kvHeads; block++) {
      this.owner.heap.free(page.address + block * page.blockStep, this.blockBytes);
    }
  }

  /** Widens the table, or else frees the new pages that needed it. */
  private makeRoomFor(newPages: Page[], entries: number): void {
    try {
      this.widenTable(entries);
    } catch (error) {
      for (const page of newPages) this.release(page);
      throw error;
    }
  }

  private widenTable(pages: number): void {
    const bytes = tableBytesOf(pages);
    if (bytes <= this.tableBytes) return;
    const { heap } = this.owner;
    const table = heap.allocate(bytes);
    if (this.tableBytes > 0) {
      heap.bytes.copyWithin(table, this.table, this.table + this.tableBytes);
      heap.free(this.table, this.tableBytes);
    }
    [this.table, this.tableBytes] = [table, bytes];
    const { kvHeads, headDim, bits } = this.sizes;
    const record = cacheRecord({ table, ringPages: this.ringPages, width: bits / 8, kvHeads, headDim });
    heap.words.set(record, this.record.address / 4);
  }
}
