import { checkChoice } from '../common/arguments.js';

export type GgmlType = 'Q4_0' | 'Q4_1' | 'Q5_0' | 'Q5_1' | 'Q8_0' | 'Q4_K' | 'Q5_K' | 'Q6_K';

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

/** `id` is ggml's number for the type. */
export const GGML_TYPES: Record<GgmlType, { id: number; layout: GgmlLayout }> = {
  Q4_0: { id: 2, layout: { values: 32, bytes: 18, bits: 4, blockSize: 32, offsets: false } },
  Q4_1: { id: 3, layout: { values: 32, bytes: 20, bits: 4, blockSize: 32, zeroPoints: 'packed', offsets: true } },
  Q5_0: { id: 6, layout: { values: 32, bytes: 22, bits: 8, blockSize: 32, offsets: false } },
  Q5_1: { id: 7, layout: { values: 32, bytes: 24, bits: 8, blockSize: 32, offsets: true } },
  Q8_0: { id: 8, layout: { values: 32, bytes: 34, bits: 8, blockSize: 32, offsets: false } },
  Q4_K: { id: 12, layout: { values: 256, bytes: 144, bits: 4, blockSize: 32, zeroPoints: 'packed', offsets: true } },
  Q5_K: { id: 13, layout: { values: 256, bytes: 176, bits: 8, blockSize: 32, offsets: true } },
  Q6_K: { id: 14, layout: { values: 256, bytes: 210, bits: 8, blockSize: 16, offsets: false } },
};

export const ggmlLayout = (type: GgmlType): GgmlLayout => ({
  ...GGML_TYPES[checkChoice('type', type, Object.keys(GGML_TYPES) as GgmlType[])].layout,
});
