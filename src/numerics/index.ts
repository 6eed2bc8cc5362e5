// nibblekit/numerics: which layers survive quantization, and what half floats break.
export { type AttentionBuffer, type AttentionBufferOptions, planAttentionBuffer } from './attention-buffer.js';
export { type NormSweepOptions, type NormSweepRow, sweepNormForms } from './norm-forms.js';
export { type LabOptions, openLab } from './open-lab.js';
export { type HalfOptions, PRESETS, type Variant } from './variant.js';

export type { Headroom } from './headroom.js';
export type { CompareOptions, FileScore, Lab, RecipeOptions, Sensitivity, SensitivityOptions } from './lab.js';
export type { LabProgress } from './progress.js';
export type { RecipeResult } from './recipe/choose.js';
export type { AxisSplit, Split } from './split.js';
export type { Measurement, ResultCache } from './trials.js';
export type { Place } from './watch.js';
