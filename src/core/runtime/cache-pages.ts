// The memory of a KV cache: a record, a table of pages, and the pages. Their layout is in assembly/attention/layout.ts.
import { roundUp } from '../../common/multiples.js';
import { type CacheBits, cachedHeadBytes } from '../../encodings/cache-widths.js';
import { BLOCK_SLOTS, CACHE_RECORD_BYTES, cacheRecord, STRIP } from '../../generated/kernels.js';
import { Allocation, type Owner } from './allocation.js';
import { ALIGNMENT } from './heap.js';

/** A page that several caches hold is never written to. */
interface Page {
  readonly address: number;
  holders: number;
}

interface Sizes {
  kvHeads: number;
  headDim: number;
  capacity: number;
  bits: CacheBits;
}

const RECORD_BYTES = roundUp(CACHE_RECORD_BYTES, ALIGNMENT);

const tableBytesOf = (pages: number): number => roundUp(4 * pages, ALIGNMENT);
const ringPagesOf = ({ capacity }: Sizes): number => Math.ceil(capacity / BLOCK_SLOTS);
const pageBytesOf = ({ kvHeads, headDim, bits }: Sizes): number =>
  2 * kvHeads * BLOCK_SLOTS * cachedHeadBytes(roundUp(headDim, STRIP), bits);

export const mostBytesOf = (sizes: Sizes): number =>
  RECORD_BYTES + tableBytesOf(ringPagesOf(sizes)) + ringPagesOf(sizes) * pageBytesOf(sizes);

export class CachePages {
  /** It stays where it is while the table moves, so a command that is already described stays right. */
  readonly record: Allocation;
  private readonly ringPages: number;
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
    this.pageBytes = pageBytesOf(sizes);
  }

  get byteLength(): number {
    return this.pages.reduce((sum, page) => sum + (page ? this.pageBytes : 0), RECORD_BYTES + this.tableBytes);
  }

  /** Gives the slots from `start` up to `end` pages that no other cache holds. If memory runs out, nothing changes. */
  makeWritable(start: number, end: number): void {
    const { pages, ringPages, pageBytes } = this;
    const first = Math.floor(start / BLOCK_SLOTS);
    const stop = first + this.countPages(start, end);
    let missing = 0;
    for (let i = first; i < stop; i++) if (pages[i % ringPages]?.holders !== 1) missing++;
    if (missing === 0) return;

    const { heap } = this.owner;
    const addresses = heap.allocateMany(missing, pageBytes);
    try {
      this.widenTable(Math.min((first % ringPages) + stop - first, ringPages));
    } catch (error) {
      for (const address of addresses) heap.free(address, pageBytes);
      throw error;
    }
    for (let i = first, taken = 0; i < stop; i++) {
      const shared = pages[i % ringPages];
      if (shared?.holders === 1) continue;
      const address = addresses[taken++];
      if (shared) {
        heap.bytes.copyWithin(address, shared.address, shared.address + pageBytes);
        shared.holders--;
      }
      this.hold(i % ringPages, { address, holders: 0 });
    }
  }

  /** For a new cache: holds the pages of `other` that have the slots from `start` up to `end`. */
  share(other: CachePages, start: number, end: number): void {
    this.widenTable(other.pages.length);
    other.pages.forEach((page, index) => this.covers(index, start, end) && this.hold(index, page!));
  }

  /** Lets go of the pages that have none of the slots from `start` up to `end`. It needs no memory. */
  keepOnly(start: number, end: number): void {
    const { pages } = this;
    const { heap } = this.owner;
    pages.forEach((page, index) => {
      if (!page || this.covers(index, start, end)) return;
      if (--page.holders === 0) heap.free(page.address, this.pageBytes);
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

  private hold(index: number, page: Page): void {
    page.holders++;
    this.pages[index] = page;
    this.owner.heap.words[this.table / 4 + index] = page.address;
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
