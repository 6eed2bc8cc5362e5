// nibblekit/reference: float64 truth for every operation, and the means to judge a kernel against it.
export type { BlockQuantized } from '../encodings/block-quantized.js';
export {
  importCheckpointLayer,
  type CheckpointLayerOptions,
  type CheckpointTensor,
} from '../formats/importers/checkpoint.js';
export {
  exportExecuTorchEmbedding,
  exportExecuTorchLinear,
  importExecuTorchEmbedding,
  importExecuTorchLinear,
  type ExecuTorchEmbedding,
  type ExecuTorchLinear,
} from '../formats/importers/executorch.js';
export { exportOnnxInt4, importOnnxInt4, type OnnxInt4 } from '../formats/importers/onnx.js';
export type { Backend } from './backend.js';
export type { Precision, Tolerance } from '../oracle/bounds.js';
export type { ModelSizes } from '../oracle/cases/cases.js';
export { checkBackend, type CheckOptions } from './check-backend.js';
export { compare, type Comparison, type Difference } from './compare.js';
export type { Expected } from '../oracle/expected.js';
export { reference } from './operations.js';
export type { Failure, Report } from './report.js';
export { compareTrace, type CompareTraceOptions } from './trace/compare.js';
export type { TraceReport } from './trace/report.js';
