import { checkChoice } from '../../../common/arguments.js';
import { ggmlBlock, ggmlFormat } from '../../weights/ggml.js';

const TYPES = ['Q4_0', 'Q4_1', 'Q5_0', 'Q5_1', 'Q8_0', 'Q4_K', 'Q5_K', 'Q6_K'] as const;

/** The types that importGgml takes. `pack` takes more. */
export type GgmlType = (typeof TYPES)[number];

export interface GgmlLayout {
  /** The weights in one of ggml's blocks, and its size. */
  values: number;
  bytes: number;
  /** The format of the BlockQuantized that importGgml makes. */
  bits: 4 | 8;
  blockSize: number;
  zeroPoints?: 'packed';
  offsets: boolean;
}

export function ggmlLayout(type: GgmlType): GgmlLayout {
  const { values, bytes, bits, blockSize } = ggmlBlock(checkChoice('type', type, TYPES))!;
  const offsets = ggmlFormat(type).offsetCoding !== undefined;
  // Wider codes are shifted to the default zero point.
  if (bits > 4) return { values, bytes, bits: 8, blockSize, offsets };
  return { values, bytes, bits: 4, blockSize, ...(offsets && { zeroPoints: 'packed' }), offsets };
}
