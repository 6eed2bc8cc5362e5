import { GgmlCode } from '../../generated/kernels.js';
import type { Activations, Bits, Operation } from '../../core/index.js';

export { KERNEL_OPERATIONS as OPERATIONS } from '../../reference/operations.js';

export const ACTIVATIONS = ['int8-block', 'int8-row', 'f32'] as const satisfies readonly Activations[];

/** The types of a GGUF file's tensors that stay as they are in memory. */
export type WeightType = keyof typeof GgmlCode | 'F16' | 'BF16';
export const WEIGHT_TYPES = [...Object.keys(GgmlCode), 'F16', 'BF16'] as WeightType[];

/** What to time. Every combination is one case, and what is left out comes from the shapes of a small Llama. */
export interface Choices {
  op?: Operation[];
  m?: number[];
  n?: number[];
  k?: number[];
  bits?: (Bits | 32)[];
  blockSize?: number[];
  /** Formats beside those of `bits`, or in place of its default. */
  type?: WeightType[];
  activations?: Activations[];
}
