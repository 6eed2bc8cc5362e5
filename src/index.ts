/// <reference lib="esnext.disposable" preserve="true" />
export { createKernels } from './create-kernels.js';
export { ggmlLayout } from './formats/ggml.js';
export { packedByteLength } from './runtime/packed-layout.js';

export type { Bits, BlockQuantized } from './formats/block-quantized.js';
export type { GgmlLayout, GgmlType } from './formats/ggml.js';
export type { Kernels, MemoryUsage } from './kernels.js';
export type { AttentionOptions } from './ops/attention/op.js';
export type { GeluOptions } from './ops/gelu/op.js';
export type { LayerNormOptions } from './ops/layer-norm/op.js';
export type { MatmulOptions } from './ops/matmul/op.js';
export type { Activations } from './ops/matmul/product.js';
export type { Dialect, QParams, QParamsOptions } from './ops/qparams/op.js';
export type { QuantizeOptions } from './ops/quantize-blocks/op.js';
export type { RmsNormOptions } from './ops/rms-norm/op.js';
export type { RopeAngles, RopeOptions } from './ops/rope/op.js';
export type { RopeScaling } from './ops/rope-table/frequencies.js';
export type { RopeTable, RopeTableOptions } from './ops/rope-table/op.js';
export type { Operation, RouteInfo, Shapes } from './ops/table.js';
export type { Profile } from './profile/recorder.js';
export type { ProfileReport, ProfileRow } from './profile/report.js';
export type { RouteWork } from './profile/work.js';
export type { ElementType } from './runtime/elements.js';
export type { WeightShape } from './runtime/packed-layout.js';
export type { DenseWeights, PackedMatrix } from './runtime/packed-matrix.js';
export type { KernelInfo, KernelOptions, Simd } from './runtime/start.js';
export type { Floats, Tensor } from './runtime/tensor.js';
