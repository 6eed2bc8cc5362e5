// nibblekit/reference: float64 truth for every operation, and the means to judge a kernel against it.
export type { BlockQuantized } from '../formats/block-quantized.js';
export type { Precision, Tolerance } from './bounds.js';
export { compare, type Comparison, type Difference } from './compare.js';
export type { Expected } from './expected.js';
export { reference } from './operations/all.js';
