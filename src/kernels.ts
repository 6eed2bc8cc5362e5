import type { BlockQuantized } from './formats/block-quantized.js';
import type { GgmlType } from './formats/ggml.js';
import type { Indices } from './ops/indices.js';
import type { MatmulOptions } from './ops/matmul/op.js';
import type { PackOptions } from './ops/pack/op.js';
import type { Operations } from './ops/table.js';
import type { Profile } from './profile/recorder.js';
import type { ElementType } from './runtime/elements.js';
import type { KvCache, KvCacheOptions } from './runtime/kv-cache.js';
import type { PackedMatrix, Weights } from './runtime/packed-matrix.js';
import type { KernelInfo } from './runtime/start.js';
import type { Convertible, Elements, Floats, Tensor } from './runtime/tensor.js';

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

  dequantizeBlocks<Out extends Floats = Float32Array>(
    q: BlockQuantized | PackedMatrix,
    options?: { out?: Out },
  ): NoInfer<Out>;
  /** Reads ggml's blocks, keeping every weight exactly. */
  importGgml(type: GgmlType, bytes: Elements<'u8'>, shape: { rows: number; cols: number }): BlockQuantized;
  /** Copies weights into wasm memory for matmul and gather. */
  pack(w: Weights, options?: PackOptions): PackedMatrix;
  /** The chosen rows of w, as floats. */
  gather<Out extends Floats = Float32Array>(w: PackedMatrix, indices: Indices, options?: { out?: Out }): NoInfer<Out>;
  /** x[M, w.cols] · wᵀ + bias, as [M, w.rows]. */
  matmul<Out extends Floats = Float32Array>(
    x: Floats,
    w: PackedMatrix,
    options?: MatmulOptions & { out?: Out },
  ): NoInfer<Out>;

  /** An empty cache for the keys and values of one layer. */
  kvCache(options: KvCacheOptions): KvCache;

  /** Counts and times every call until `stop`. */
  startProfile(): Profile;
  memoryUsage(): MemoryUsage;
  /** Stops the threads and lets go of the memory, with every handle. */
  dispose(): void;
}
