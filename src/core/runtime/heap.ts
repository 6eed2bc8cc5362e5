import { roundUp } from '../../common/multiples.js';
import { abandon } from './collect.js';
import type { ElementArray } from './elements.js';
import { PAGE, type Store } from './store.js';

export const MAX_MEMORY_BYTES = 2 ** 32;
/** A cache line, so that no two threads' scratch shares one. */
export const ALIGNMENT = 64;
/** The compiler is told that nothing lives below this address, which lets it fold small offsets into loads. */
const FIRST_ADDRESS = 1024;
/** Kernels read whole vectors, and so up to this far past their last operand. */
const READ_AHEAD = 64;
const MOST_SPARE_PAGES = 64;

export const allocationSize = (bytes: number): number => roundUp(Math.max(bytes, 1), ALIGNMENT);

/** A first-fit allocator over wasm memory, with its books kept outside that memory. */
export class Heap {
  usedBytes = 0;
  peakBytes = 0;
  /** Views of all memory, renewed when it grows. */
  buffer!: ArrayBufferLike;
  bytes!: Uint8Array;
  words!: Uint32Array;
  /** Each tensor's view. They are kept here so that a tensor which outlives its instance does not keep the memory alive. */
  tensorViews!: WeakMap<object, ElementArray>;
  /** Every buffer that the memory has had: views of a shared memory stay valid, and ours, after it grows. */
  private buffers = new WeakSet<ArrayBufferLike>();
  /** The buffers of the memory that was left behind by `moveTo`. */
  private formerBuffers: WeakSet<ArrayBufferLike> | undefined;
  /** Free ranges below `top`, by address, none touching another or `top`. */
  private readonly gaps: { address: number; size: number }[] = [];
  private top = FIRST_ADDRESS;
  /** Memory from here on was never handed out. It is zero, and costs no physical memory until it is written. */
  private untouched = FIRST_ADDRESS;

  constructor(
    private memory: WebAssembly.Memory,
    private maxBytes: number,
  ) {
    this.renewViews();
  }

  owns(buffer: ArrayBufferLike): boolean {
    return this.buffers.has(buffer);
  }

  hasLeft(buffer: ArrayBufferLike): boolean {
    return this.formerBuffers?.has(buffer) ?? false;
  }

  allocate(bytes: number): number {
    const size = allocationSize(bytes);
    const address = this.takeGap(size) || this.takeTop(size);
    this.usedBytes += size;
    if (this.usedBytes > this.peakBytes) this.peakBytes = this.usedBytes;
    return address;
  }

  allocateZeroed(bytes: number): number {
    const { untouched } = this;
    const address = this.allocate(bytes);
    this.bytes.fill(0, address, Math.min(address + bytes, Math.max(address, untouched)));
    return address;
  }

  /** Zeroed pieces of one size, which need not lie together and are freed one by one. It takes all of them or none. */
  allocateMany(count: number, bytes: number): number[] {
    const size = allocationSize(bytes);
    const inGaps = this.gaps.reduce((sum, gap) => sum + Math.floor(gap.size / size), 0);
    const needed = this.top + (count - inGaps) * size + READ_AHEAD;
    if (needed > this.bytes.length) this.grow(needed, count * size);
    return Array.from({ length: count }, () => this.allocateZeroed(size));
  }

  free(address: number, bytes: number): void {
    const { gaps } = this;
    let size = allocationSize(bytes);
    this.usedBytes -= size;
    // The pages of KV caches can leave thousands of gaps.
    let index = 0;
    for (let end = gaps.length; index < end;) {
      const middle = (index + end) >>> 1;
      if (gaps[middle].address > address) end = middle;
      else index = middle + 1;
    }
    if (index < gaps.length && gaps[index].address === address + size) size += gaps.splice(index, 1)[0].size;

    const before = index > 0 ? gaps[index - 1] : undefined;
    const joinsBefore = before !== undefined && before.address + before.size === address;
    if (address + size === this.top) this.top = joinsBefore ? gaps.pop()!.address : address;
    else if (joinsBefore) before.size += size;
    else gaps.splice(index, 0, { address, size });
  }

  /** Goes on in another memory, with everything at the same address. Views of the old one now read as NaN. */
  moveTo({ memory, maxBytes }: Store): void {
    const { bytes, top } = this;
    memory.grow((bytes.length - memory.buffer.byteLength) / PAGE);
    new Uint8Array(memory.buffer).set(bytes.subarray(0, top));
    bytes.fill(0xff, 0, top);
    this.dispose();
    this.memory = memory;
    this.maxBytes = maxBytes;
    this.untouched = top;
    this.formerBuffers = this.buffers;
    this.buffers = new WeakSet();
    this.renewViews();
  }

  dispose(): void {
    abandon(this.memory);
  }

  /** 0 if no gap is large enough. */
  private takeGap(size: number): number {
    const { gaps } = this;
    for (let index = 0; index < gaps.length; index++) {
      const gap = gaps[index];
      if (gap.size < size) continue;
      const { address } = gap;
      gap.address += size;
      gap.size -= size;
      if (gap.size === 0) gaps.splice(index, 1);
      return address;
    }
    return 0;
  }

  private takeTop(size: number): number {
    const address = this.top;
    if (address + size + READ_AHEAD > this.bytes.length) this.grow(address + size + READ_AHEAD, size);
    this.top += size;
    if (this.top > this.untouched) this.untouched = this.top;
    return address;
  }

  private grow(needed: number, request: number): void {
    const pages = this.bytes.length / PAGE;
    const least = Math.ceil(needed / PAGE) - pages;
    const most = Math.floor(this.maxBytes / PAGE) - pages;
    // Growing is slow and empties the caller's views, so take some to spare where the engine allows.
    const spare = Math.min(MOST_SPARE_PAGES, Math.ceil(pages / 8));
    if (least > most || !(this.tryGrow(Math.min(most, least + spare)) || this.tryGrow(least))) {
      const limit = least > most ? `the limit is ${this.maxBytes}` : 'the engine grants no more';
      throw new RangeError(`out of memory: ${request} bytes are needed, ${this.usedBytes} are in use and ${limit}`);
    }
    this.renewViews();
  }

  private tryGrow(pages: number): boolean {
    try {
      this.memory.grow(pages);
      return true;
    } catch {
      return false;
    }
  }

  private renewViews(): void {
    this.buffer = this.memory.buffer;
    this.bytes = new Uint8Array(this.buffer);
    this.words = new Uint32Array(this.buffer);
    this.tensorViews = new WeakMap();
    this.buffers.add(this.buffer);
  }
}
