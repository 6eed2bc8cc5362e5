// The ggml types that quantizeGgml writes: the levels of each, and where a block keeps each bit.
import { BlockField } from '../generated/kernels.js';

export { BlockField };

const { Codes: CODES, ScaleMultiples: SCALES, OffsetMultiples: OFFSETS, D } = BlockField;

/** Bits [fromBit, fromBit + width) of `count` fields go to as many bytes of the block, at `toBit`. */
export type Run = [field: number, count: number, fromBit: number, width: number, byte: number, toBit: number];

export interface Encoding {
  /** The weights of a block, its size, and the weights that share a scale. */
  values: number;
  bytes: number;
  group: number;
  /** The lowest and highest level, and what is added to one to store it. */
  levels: [number, number, number];
  isUneven?: boolean;
  hasOffset?: boolean;
  /** The same for the multiples of d that are the groups' scales. Absent where a block is one group. */
  multiples?: [number, number, number];
  runs: Run[];
}

/** ggml fills the low bits of `stride` bytes, then their next bits, and goes on to the next bytes when these are full. */
function plane(field: number, count: number, fromBit: number, width: number, byte: number, stride: number): Run[] {
  return Array.from({ length: count / stride }, (_, i) => {
    const [filled, toBit] = [Math.floor((i * width) / 8), (i * width) % 8];
    return [field + i * stride, stride, fromBit, width, byte + filled * stride, toBit];
  });
}

/** d, or d and dmin. */
const halves = (count: number, byte: number): Run => [D, 2 * count, 0, 8, byte, 0];

/** Eight scales and eight offsets of six bits, in twelve bytes. */
const SIX_BIT_PAIRS: Run[] = [SCALES, OFFSETS].flatMap((field, i): Run[] => [
  [field, 4, 0, 6, 4 + 4 * i, 0],
  [field + 4, 4, 4, 2, 4 + 4 * i, 6],
  [field + 4, 4, 0, 4, 12, 4 * i],
]);

const centred = (bits: number): Encoding['levels'] => [-(2 ** (bits - 1)), 2 ** (bits - 1) - 1, 2 ** (bits - 1)];
const withOffset = (bits: number) => ({ levels: [0, 2 ** bits - 1, 0] as Encoding['levels'], hasOffset: true });
const UNEVEN = { levels: [-127, 113, 0] as Encoding['levels'], isUneven: true };

const small = (bytes: number, ...runs: Run[]) => ({ values: 32, bytes, group: 32, runs });
const large = (bytes: number, group: number, multiples: Encoding['multiples'], ...runs: Run[]) => ({
  values: 256,
  bytes,
  group,
  multiples,
  runs,
});
const nibbles = (byte: number, count = 32, stride = 16) => plane(CODES, count, 0, 4, byte, stride);
const fifthBits = (byte: number, count = 32, stride = 1) => plane(CODES, count, 4, 1, byte, stride);

export const ENCODINGS = {
  Q4_0: { levels: centred(4), ...small(18, halves(1, 0), ...nibbles(2)) },
  Q4_1: { ...withOffset(4), ...small(20, halves(2, 0), ...nibbles(4)) },
  Q5_0: { levels: centred(5), ...small(22, halves(1, 0), ...fifthBits(2), ...nibbles(6)) },
  Q5_1: { ...withOffset(5), ...small(24, halves(2, 0), ...fifthBits(4), ...nibbles(8)) },
  Q8_0: { levels: [-127, 127, 0], ...small(34, halves(1, 0), [CODES, 32, 0, 8, 2, 0]) },
  IQ4_NL: { ...UNEVEN, ...small(18, halves(1, 0), ...nibbles(2)) },
  IQ4_XS: {
    ...UNEVEN,
    ...large(
      136,
      32,
      centred(6),
      halves(1, 0),
      ...plane(SCALES, 8, 4, 2, 2, 1),
      ...plane(SCALES, 8, 0, 4, 4, 1),
      ...nibbles(8, 256),
    ),
  },
  Q2_K: {
    ...withOffset(2),
    ...large(84, 16, [0, 15, 0], ...plane(SCALES, 32, 0, 4, 0, 16), ...plane(CODES, 256, 0, 2, 16, 32), halves(2, 80)),
  },
  Q3_K: {
    levels: centred(3),
    ...large(
      110,
      16,
      centred(6),
      ...plane(CODES, 256, 2, 1, 0, 32),
      ...plane(CODES, 256, 0, 2, 32, 32),
      ...plane(SCALES, 16, 0, 4, 96, 8),
      ...plane(SCALES, 16, 4, 2, 104, 4),
      halves(1, 108),
    ),
  },
  Q4_K: { ...withOffset(4), ...large(144, 32, [0, 63, 0], halves(2, 0), ...SIX_BIT_PAIRS, ...nibbles(16, 256, 32)) },
  Q5_K: {
    ...withOffset(5),
    ...large(176, 32, [0, 63, 0], halves(2, 0), ...SIX_BIT_PAIRS, ...fifthBits(16, 256, 32), ...nibbles(48, 256, 32)),
  },
  Q6_K: {
    levels: centred(6),
    ...large(
      210,
      16,
      [-128, 127, 0],
      ...nibbles(0, 256, 64),
      ...plane(CODES, 256, 4, 2, 128, 32),
      [SCALES, 16, 0, 8, 192, 0],
      halves(1, 208),
    ),
  },
} satisfies Record<string, Encoding>;

export type QuantizerType = keyof typeof ENCODINGS;

export const QUANTIZER_TYPES = Object.keys(ENCODINGS) as QuantizerType[];

export const encodedRowBytes = (type: QuantizerType, cols: number): number =>
  (cols / ENCODINGS[type].values) * ENCODINGS[type].bytes;
