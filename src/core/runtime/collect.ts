// Only the garbage collector can free a wasm memory. These make it do so before memories pile up.
import { collectGarbage, tryAllocating } from '../../common/garbage.js';

/** Less than this is not worth the pause of a full collection. */
const LEAST_COLLECTED_BYTES = 64 * 2 ** 20;

const ballast = new WeakMap<WebAssembly.Memory, ArrayBuffer | undefined>();
let abandonedBytes = 0;

/**
 * V8 does not count a shared memory when it decides whether to collect. So one that is no longer needed gets an ordinary
 * buffer of its size, which is counted and dies with it. Nothing writes to that buffer, so it takes no physical memory.
 */
export function abandon(memory: WebAssembly.Memory): void {
  const { byteLength } = memory.buffer;
  abandonedBytes += byteLength;
  if (!(memory.buffer instanceof ArrayBuffer)) ballast.set(memory, tryAllocating(byteLength));
}

/** For the moment before a new memory fills up. */
export function collectAbandoned(): void {
  if (abandonedBytes < LEAST_COLLECTED_BYTES) return;
  abandonedBytes = 0;
  collectGarbage();
}
