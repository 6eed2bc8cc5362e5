/// <reference lib="esnext.disposable" preserve="true" />
export { registerBackend } from './backend.js';
export { UnsupportedGraphError } from './graph/refusals.js';
export { createSession } from './session.js';

export type { OnnxRuntime } from './backend.js';
export type { ExternalData } from './open.js';
export type { NodeProfileRow, SessionProfileReport } from './run/profile.js';
export type { RunnerOptions, Session, SessionOptions, SessionProfile, ValueMetadata } from './session.js';
export type { OnnxTensor, OutputTensor } from './tensors.js';
