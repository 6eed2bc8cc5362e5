// Seeded weights in every format, made without the kernels.
import fc from 'fast-check';
import { CaseData } from '../../src/oracle/cases/data.ts';
import { buildWeights, SIMPLEST_WEIGHTS } from '../../src/oracle/weights/samples.ts';

/** `bits` of 32 gives dense weights. */
export const randomWeights = (random, format) =>
  buildWeights(
    { ...SIMPLEST_WEIGHTS, weights: 'irregular', ...format },
    new CaseData(random.integer(0, 2 ** 30), 'f32'),
  );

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

export const activationsFor = ({ bits }) => (bits === 32 ? ['f32'] : ['f32', 'int8-block', 'int8-row']);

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
