export { ContextFullError } from './context-full.js';
export { inspectModel, type ModelSummary } from './load/inspect.js';
export { loadModel } from './load/load.js';

export type { ModelConfig } from './config.js';
export type { ModelSource } from './files/locate.js';
export type { LoadOptions, LoadProgress } from './load/options.js';
export type { SamplingDefaults } from './load/sampling-defaults.js';
export type { Model } from './model.js';
export type { QuantizeOptions, QuantizeRule } from './quantize.js';
export type { Recipe } from './recipe.js';
export type { GenerateOptions, LogitsProcessor } from './run/generate-options.js';
export type { ForwardOptions, Session, SessionStats } from './session.js';
export type { ChatMessage } from './text/chat/messages.js';
export type { EncodeOptions } from './text/codec.js';
export type { GeneratedToken } from './text/reply.js';
export type { Weight, WeightGroup, WeightInfo } from './weights.js';
