import type { Activations, Bits, Operation } from '../index.js';

export { KERNEL_OPERATIONS as OPERATIONS } from '../reference/operations.js';

export const ACTIVATIONS = ['int8-block', 'int8-row', 'f32'] as const satisfies readonly Activations[];

/** What to time. Every combination is one case, and what is left out comes from the shapes of a small Llama. */
export interface Choices {
  op?: Operation[];
  m?: number[];
  n?: number[];
  k?: number[];
  bits?: (Bits | 32)[];
  blockSize?: number[];
  activations?: Activations[];
}
