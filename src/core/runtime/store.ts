// A wasm memory, and the kernels that run on it.
import { instantiateSync } from '@assemblyscript/loader';
import type { KernelExports } from '../../generated/kernels.js';

export const PAGE = 65536;
const INITIAL_PAGES = 16;
/** A shared memory is reserved whole, and one smaller than this (256 MiB) would hold few models. */
const LEAST_SHARED_PAGES = 4096;

export interface Store {
  memory: WebAssembly.Memory;
  maxBytes: number;
}

/** Phones refuse a large maximum, so ask for less until one is granted. */
export function createStore(maxBytes: number, shared: boolean, notes: string[]): Store {
  const wanted = Math.floor(maxBytes / PAGE);
  for (let maximum = wanted; ; maximum >>= 1) {
    try {
      const memory = new WebAssembly.Memory({ initial: Math.min(INITIAL_PAGES, maximum), maximum, shared });
      if (maximum === wanted) return { memory, maxBytes };
      notes.push(`memory is limited to ${maximum * PAGE} bytes: the engine refused more`);
      return { memory, maxBytes: maximum * PAGE };
    } catch (error) {
      if (maximum >> 1 < (shared ? LEAST_SHARED_PAGES : INITIAL_PAGES)) throw error;
    }
  }
}

/**
 * The loader's asynchronous form looks at `Response`, which makes Node load its HTTP client for some 80 ms. Its own exports
 * wrap each function; the instance's cost less to call.
 */
export const instantiate = (module: WebAssembly.Module, memory: WebAssembly.Memory): KernelExports =>
  instantiateSync(module, { env: { memory } }).instance.exports as unknown as KernelExports;
