// GGUF's block types, decoded one element at a time.
import type { Bits } from '../../encodings/block-quantized.js';
import { fieldAt } from '../../encodings/codes.js';
import { decodeHalf } from '../floats.js';

/** Element i of block b is (code(b, i) - zeroPoint) * scale(b, i) + offset(b, i). */
export interface BlockType {
  values: number;
  bytes: number;
  /** Where its half floats are. */
  halves: number[];
  bits: Bits;
  /** How many elements share a scale. */
  group: number;
  zeroPoint: number;
  code: (b: Uint8Array, i: number) => number;
  scale: (b: Uint8Array, i: number) => number;
  offset?: (b: Uint8Array, i: number) => number;
}

const half = (b: Uint8Array, at: number): number => decodeHalf(b[at] + 256 * b[at + 1]);
const signed = (byte: number): number => (byte < 128 ? byte : byte - 256);
/** The low nibbles of `run` bytes come first, then their high nibbles, then the next `run` bytes. */
const nibble = (b: Uint8Array, at: number, i: number, run: number): number =>
  fieldAt(b, 2 * (at + run * Math.floor(i / (2 * run)) + (i % run)) + (Math.floor(i / run) % 2), 4);

/** The 6-bit scale (`which` 0) or minimum (1) of element i in Q4_K and Q5_K. */
function sixBits(b: Uint8Array, i: number, which: number): number {
  const [table, j] = [b.subarray(4), Math.floor(i / 32)];
  if (j < 4) return table[j + 4 * which] % 64;
  return fieldAt(table, 2 * (j + 4) + which, 4) + 16 * (table[j - 4 + 4 * which] >> 6);
}

const small = { values: 32, group: 32, halves: [0], scale: (b: Uint8Array) => half(b, 0) };
const smallWithMinimum = { ...small, halves: [0, 2], zeroPoint: 0, offset: (b: Uint8Array) => half(b, 2) };
const largeWithMinimum = {
  values: 256,
  group: 32,
  halves: [0, 2],
  zeroPoint: 0,
  scale: (b: Uint8Array, i: number) => half(b, 0) * sixBits(b, i, 0),
  offset: (b: Uint8Array, i: number) => -half(b, 2) * sixBits(b, i, 1),
};
const fiveBitsAt = (at: number) => (b: Uint8Array, i: number) =>
  nibble(b, at + 4, i, 16) + 16 * fieldAt(b, 8 * at + i, 1);

/** Two bits of element i, of which the 32 bytes at `at` hold the first 128 and the next 32 bytes the others. */
const twoBits = (b: Uint8Array, at: number, i: number): number =>
  fieldAt(b, 4 * (at + 32 * Math.floor(i / 128) + (i % 32)) + Math.floor((i % 128) / 32), 2);

/** The types that importGgml takes. */
export type GgmlType = 'Q4_0' | 'Q4_1' | 'Q5_0' | 'Q5_1' | 'Q8_0' | 'Q4_K' | 'Q5_K' | 'Q6_K';

export const GGML_TYPES: Record<GgmlType, BlockType> = {
  Q4_0: { ...small, bytes: 18, bits: 4, zeroPoint: 8, code: (b, i) => nibble(b, 2, i, 16) },
  Q4_1: { ...smallWithMinimum, bytes: 20, bits: 4, code: (b, i) => nibble(b, 4, i, 16) },
  Q5_0: { ...small, bytes: 22, bits: 8, zeroPoint: 16, code: fiveBitsAt(2) },
  Q5_1: { ...smallWithMinimum, bytes: 24, bits: 8, code: fiveBitsAt(4) },
  Q8_0: { ...small, bytes: 34, bits: 8, zeroPoint: 128, code: (b, i) => signed(b[2 + i]) + 128 },
  Q4_K: { ...largeWithMinimum, bytes: 144, bits: 4, code: (b, i) => nibble(b, 16, i, 32) },
  Q5_K: {
    ...largeWithMinimum,
    bytes: 176,
    bits: 8,
    code: (b, i) => nibble(b, 48, i, 32) + 16 * fieldAt(b, 8 * (16 + (i % 32)) + Math.floor(i / 32), 1),
  },
  Q6_K: {
    values: 256,
    bytes: 210,
    halves: [208],
    bits: 8,
    group: 16,
    zeroPoint: 32,
    code: (b, i) => nibble(b, 0, i, 64) + 16 * twoBits(b, 128, i),
    scale: (b, i) => half(b, 208) * signed(b[192 + Math.floor(i / 16)]),
  },
};

const IQ4_LEVELS = [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];

/** Twice the value of a float with a sign, two bits of exponent and one of fraction. */
function twiceFp4(bits: number): number {
  const [exponent, fraction] = [(bits >> 1) % 4, bits % 2];
  return (bits < 8 ? 1 : -1) * (exponent === 0 ? fraction : (2 + fraction) * 2 ** (exponent - 1));
}

/** Uneven levels are whole numbers, so they are read as 8-bit codes. */
const levelsAt = (at: number, level: (index: number) => number) => ({
  bits: 8 as const,
  zeroPoint: 128,
  code: (b: Uint8Array, i: number) => 128 + level(nibble(b, at, i, 16)),
});

export type PackableType = GgmlType | 'Q2_K' | 'Q3_K' | 'IQ4_NL' | 'IQ4_XS' | 'MXFP4';

/** The types that `pack` takes. */
export const PACKABLE_TYPES: Record<PackableType, BlockType> = {
  ...GGML_TYPES,
  Q2_K: {
    ...{ values: 256, bytes: 84, halves: [80, 82], bits: 2, group: 16, zeroPoint: 0 },
    code: (b, i) => twoBits(b, 16, i),
    scale: (b, i) => half(b, 80) * (b[i >> 4] % 16),
    offset: (b, i) => -half(b, 82) * (b[i >> 4] >> 4),
  },
  Q3_K: {
    ...{ values: 256, bytes: 110, halves: [108], bits: 4, group: 16, zeroPoint: 4 },
    code: (b, i) => twoBits(b, 32, i) + 4 * fieldAt(b, 8 * (i % 32) + (i >> 5), 1),
    scale: (b, i) =>
      half(b, 108) * (nibble(b, 96, i >> 4, 8) + 16 * fieldAt(b, 4 * (104 + ((i >> 4) % 4)) + (i >> 6), 2) - 32),
  },
  IQ4_NL: { ...small, bytes: 18, ...levelsAt(2, (index) => IQ4_LEVELS[index]) },
  IQ4_XS: {
    ...{ values: 256, bytes: 136, halves: [0], group: 32 },
    ...levelsAt(8, (index) => IQ4_LEVELS[index]),
    scale: (b, i) => half(b, 0) * (fieldAt(b, 8 + (i >> 5), 4) + 16 * fieldAt(b, 8 + (i >> 5), 2) - 32),
  },
  MXFP4: { ...small, bytes: 17, halves: [], ...levelsAt(1, twiceFp4), scale: (b) => 2 ** (b[0] - 128) },
};
