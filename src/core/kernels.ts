import type { Operations } from './ops/table.js';
import type { Profile } from './profile/recorder.js';
import type { ElementType } from './runtime/elements.js';
import type { KvCache, KvCacheOptions } from './runtime/kv-cache.js';
import type { Plan } from './runtime/plan.js';
import type { KernelInfo } from './runtime/start.js';
import type { Convertible, Floats, Tensor } from './runtime/tensor.js';

export interface MemoryUsage {
  /** Held by tensors, matrices and tables now. */
  usedBytes: number;
  /** The most that was ever held, with the temporaries of calls. */
  peakBytes: number;
  /** The size of the wasm memory, which never shrinks. */
  memoryBytes: number;
}

/**
 * Data is row-major. Every array argument may be a typed array or a Tensor. An operation fills and returns its `out`, which
 * has the exact length; without one it returns a new typed array.
 */
export interface Kernels extends Operations, Disposable {
  readonly info: KernelInfo;

  /** Zeros, or a copy, in wasm memory. */
  tensor<Type extends ElementType = 'f32'>(length: number, options?: { type?: Type }): Tensor<Type>;
  tensor(source: Floats): Tensor;
  tensor(source: Int32Array): Tensor<'i32'>;
  tensor(source: Int8Array): Tensor<'i8'>;
  tensor(source: Uint8Array): Tensor<'u8'>;
  tensor<Type extends ElementType>(source: Convertible<NoInfer<Type>>, options: { type: Type }): Tensor<Type>;

  /** An empty cache for the keys and values of one layer. */
  kvCache(options: KvCacheOptions): KvCache;

  /**
   * Checks the calls that `calls` makes, and keeps them in a plan in place of running them. Every array must be a Tensor,
   * and every call needs its `out`.
   */
  record(calls: () => unknown): Plan;

  /** Counts and times every call until `stop`. */
  startProfile(): Profile;
  memoryUsage(): MemoryUsage;
  /** Stops the threads and lets go of the memory, with every handle. */
  dispose(): void;
}
