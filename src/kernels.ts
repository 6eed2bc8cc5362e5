import type { BlockQuantized, HalfFloats } from './formats/block-quantized.js';
import type { GgmlType } from './formats/ggml.js';
import type { AttentionOptions } from './ops/attention/op.js';
import type { Indices } from './ops/indices.js';
import type { MatmulOptions } from './ops/matmul/op.js';
import type { PackOptions } from './ops/pack/op.js';
import type { Codes } from './ops/per-row/op.js';
import type { CodeRange, QParams, QParamsLike, QParamsOptions } from './ops/qparams/op.js';
import type { QuantizeOptions } from './ops/quantize-blocks/op.js';
import type { RmsNormOptions } from './ops/rms-norm/op.js';
import type { RopeAngles, RopeOptions } from './ops/rope/op.js';
import type { RopeTable, RopeTableOptions } from './ops/rope-table/op.js';
import type { Operation, RouteInfo, Shapes } from './ops/table.js';
import type { Profile } from './profile/recorder.js';
import type { RouteWork } from './profile/work.js';
import type { ArrayOf, ElementType } from './runtime/elements.js';
import type { PackedMatrix, Weights } from './runtime/packed-matrix.js';
import type { KernelInfo } from './runtime/start.js';
import type { Elements, Floats, Tensor } from './runtime/tensor.js';

export interface MemoryUsage {
  /** Held by tensors, matrices and tables now. */
  usedBytes: number;
  /** The most that was ever held, with the temporaries of calls. */
  peakBytes: number;
  /** The size of the wasm memory, which never shrinks. */
  memoryBytes: number;
}

type Convertible<Type extends ElementType> = Elements<Type> | (Type extends 'f16' ? HalfFloats : never);

/**
 * Data is row-major. Every array argument may be a typed array or a Tensor. An operation fills and returns its `out`, which
 * has the exact length; without one it returns a new typed array.
 */
export interface Kernels extends Disposable {
  readonly info: KernelInfo;

  /** Zeros, or a copy, in wasm memory. */
  tensor<Type extends ElementType = 'f32'>(length: number, options?: { type?: Type }): Tensor<Type>;
  tensor(source: Floats): Tensor;
  tensor(source: Int32Array): Tensor<'i32'>;
  tensor(source: Int8Array): Tensor<'i8'>;
  tensor(source: Uint8Array): Tensor<'u8'>;
  tensor<Type extends ElementType>(source: Convertible<NoInfer<Type>>, options: { type: Type }): Tensor<Type>;

  /** Quantizes [rows, cols] weights by ONNX Runtime's rule. */
  quantizeBlocks(w: Floats, options: QuantizeOptions): BlockQuantized;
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

  chooseQParamsPerRow<Out extends QParamsLike = QParams>(
    x: Floats,
    options: QParamsOptions & { out?: Out },
  ): NoInfer<Out>;
  /** clamp(rne(x · (1 / scale)) + zeroPoint). The codes are unsigned where qmin is at least 0. */
  quantizePerRow<Out extends Codes = Int8Array | Uint8Array>(
    x: Floats,
    p: QParamsLike,
    options?: CodeRange & { out?: Out },
  ): NoInfer<Out>;
  dequantizePerRow<Out extends Floats = Float32Array>(
    codes: Codes,
    p: QParamsLike,
    options?: { out?: Out },
  ): NoInfer<Out>;

  /** x / sqrt(mean(x²) + eps) · weight, on rows of weight.length. */
  rmsNorm<Out extends Floats = Float32Array>(
    x: Floats,
    weight: Floats,
    options?: RmsNormOptions & { out?: Out },
  ): NoInfer<Out>;
  ropeTable(options: RopeTableOptions): RopeTable;
  /** Rotates x[tokens, heads, headDim]. Elements from table.rotaryDim on are copied. */
  rope<Out extends Floats = Float32Array>(
    x: Floats,
    table: RopeAngles,
    options: RopeOptions & { out?: Out },
  ): NoInfer<Out>;
  /** q is [queries, heads, headDim], and so is the result. A query that sees no key gives zeros. */
  attention<Out extends Floats = Float32Array>(
    q: Floats,
    k: Floats,
    v: Floats,
    options: AttentionOptions & { out?: Out },
  ): NoInfer<Out>;
  add<Out extends Floats = Float32Array>(a: Floats, b: Floats, options?: { out?: Out }): NoInfer<Out>;
  /** gate · sigmoid(gate) · up. */
  swiglu<Out extends Floats = Float32Array>(gate: Floats, up: Floats, options?: { out?: Out }): NoInfer<Out>;
  softmax<Out extends Floats = Float32Array>(x: Floats, options: { cols: number; out?: Out }): NoInfer<Out>;
  /** The first maximum of each row. Throws on NaN. */
  argmax<Out extends Elements<'i32'> = Int32Array>(x: Floats, options: { cols: number; out?: Out }): NoInfer<Out>;
  /** To a float type: ties to even. To an integer type: truncates and saturates, and NaN gives 0. */
  convert<From extends ElementType, To extends ElementType, Out extends Convertible<To> = ArrayOf[To]>(
    x: Convertible<NoInfer<From>>,
    options: { from: From; to: To; out?: Out },
  ): NoInfer<Out>;

  /** Counts and times every call until `stop`. */
  startProfile(): Profile;
  /** The route that a call of this shape takes here, and its work. Nothing runs. */
  estimate<Op extends Operation>(op: Op, shape: Shapes[Op]): RouteWork;
  routes(): RouteInfo[];
  memoryUsage(): MemoryUsage;
  /** Stops the threads and lets go of the memory, with every handle. */
  dispose(): void;
}
