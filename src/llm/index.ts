export { ContextFullError } from './context-full.js';
export { deleteCachedModel, listCachedModels, type CachedModel } from '../sources/cache/models.js';
export { SourceError, type SourceErrorCode } from '../sources/source-error.js';
export { TextTooLongError } from './embed/input.js';
export { loadEmbedder, type EmbedderOptions } from './embed/load-embedder.js';
export { loadReranker, type RerankerOptions } from './embed/load-reranker.js';
export { inspectModel, type ModelSummary } from './load/inspect.js';
export { loadModel } from './load/load.js';
export { importMatMulNBits, type ImportedMatMul, type MatMulNBitsNode } from '../formats/onnx/matmul-nbits.js';
export { openOnnx, type OnnxModel } from '../formats/onnx/open.js';
export { createSampler, type TokenSampler } from './create-sampler.js';
export { loadTokenizer } from './load/load-tokenizer.js';
export {
  readModel,
  type ModelContents,
  type ModelTensor,
  type ReadModelOptions,
} from '../formats/tensors/read-model.js';
export { traceModel } from './trace.js';

export type { ModelConfig } from './config.js';
export type { Embedder } from './embed/embedder.js';
export type { EmbedOptions, EmbedProgress } from './embed/pipeline.js';
export type { Reranker } from './embed/reranker.js';
export type { ModelSource } from '../sources/locate.js';
export type { DownloadProgress, SourceOptions } from '../sources/source-options.js';
export type { LoadOptions, LoadProgress } from './load/options.js';
export type { SamplingDefaults } from './load/sampling-defaults.js';
export type { Model } from './model.js';
export type { QuantizeOptions, QuantizeRule } from './quantize.js';
export type { Recipe } from './recipe.js';
export type { GenerateOptions, LogitsProcessor, SamplerOptions } from './run/generate-options.js';
export type { ForwardOptions, Session, SessionOptions, SessionStats } from './session.js';
export type { ChatMessage } from '../text/chat/messages.js';
export type { EncodeOptions } from '../text/codec.js';
export type { GeneratedToken } from './run/reply.js';
export type { Tokenizer } from './tokenizer.js';
export type { Weight, WeightGroup, WeightInfo } from './weights.js';
