// Seeded weights in every format, made without the kernels.
import fc from 'fast-check';
import { blocksPerRow, codeBytesPerRow, zeroPointBytesPerRow } from '../../src/formats/block-quantized.ts';

/** Half floats of either sign, from 2⁻⁷ up to 2. */
export const randomHalves = (random, length) =>
  Uint16Array.from({ length }, () => random.integer(0x2000, 0x3fff) | (random.integer(0, 1) << 15));

/** `bits` of 32 gives dense weights. Surplus codes and padding hold noise, which must be ignored. */
export function randomWeights(random, format) {
  const { rows, cols, bits = 4, blockSize = 32, zeroPoints, offsets, groupIndex, halfScales } = format;
  if (bits === 32) return { rows, cols, data: random.floats(rows * cols) };
  const q = { rows, cols, bits, blockSize };
  const count = rows * blocksPerRow(q);
  q.data = random.bytes(rows * codeBytesPerRow(q));
  q.scales = halfScales ? randomHalves(random, count) : random.floats(count, 2 ** -bits);
  if (zeroPoints === 'packed') q.zeroPoints = random.bytes(rows * zeroPointBytesPerRow(q));
  // Fractional, and some beyond each end of the codes.
  if (zeroPoints === 'float') q.zeroPoints = random.floats(count, 0.6 * 2 ** bits).map((z) => z + 2 ** (bits - 1));
  if (offsets) q.offsets = random.floats(count);
  if (groupIndex) q.groupIndex = Int32Array.from({ length: cols }, () => random.integer(0, blocksPerRow(q) - 1));
  return q;
}

/** `count` rows from `first` on, as weights of their own. */
export function sliceRows(w, first, count) {
  const slice = { ...w, rows: count };
  for (const plane of ['data', 'scales', 'zeroPoints', 'offsets'].filter((key) => w[key])) {
    const width = w[plane].length / w.rows;
    slice[plane] = w[plane].subarray(first * width, (first + count) * width);
  }
  return slice;
}

/** Each bit width with each kind of plane. */
export const QUANTIZED_FORMATS = [2, 4, 8].flatMap((bits) => [
  { bits },
  { bits, zeroPoints: 'packed', halfScales: true },
  { bits, zeroPoints: 'float' },
  { bits, zeroPoints: 'packed', offsets: true },
]);

export const ALL_FORMATS = [
  ...QUANTIZED_FORMATS,
  ...[2, 4, 8].map((bits) => ({ bits, zeroPoints: 'packed', groupIndex: true })),
  { bits: 4, zeroPoints: 'float', offsets: true, groupIndex: true },
  { bits: 32 },
];

export const activationsFor = ({ bits, groupIndex }) =>
  bits === 32 || groupIndex ? ['f32'] : ['f32', 'int8-block', 'int8-row'];

export const DIALECTS = ['executorch-cpu', 'executorch', 'pytorch', 'torchao'];

export const anyFormat = fc.record({
  rows: fc.integer({ min: 1, max: 40 }),
  cols: fc.integer({ min: 1, max: 300 }),
  bits: fc.constantFrom(4, 2, 8, 32),
  blockSize: fc.constantFrom(32, 16, 48, 64, 128, 272, 512),
  zeroPoints: fc.constantFrom(undefined, 'packed', 'float'),
  offsets: fc.boolean(),
  groupIndex: fc.constantFrom(false, false, false, true),
  halfScales: fc.boolean(),
});
