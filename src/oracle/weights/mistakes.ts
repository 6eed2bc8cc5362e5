// Ways to misread a BlockQuantized, each as the matrix that the misreading amounts to.
import { type BlockQuantized, blocksPerRow } from '../../encodings/block-quantized.js';
import { codeAt, fieldAt, packCodes, zeroPointAt } from '../../encodings/codes.js';
import { F16, smallestNormal } from '../floats.js';
import { type Numbers, readNumbers } from '../inputs.js';
import { mapEntries } from '../mistake.js';
import { isQuantized, type Weights } from './read.js';

type PerBlock = (row: number, block: number, at: number) => number;

function perBlock(q: BlockQuantized, value: PerBlock): Float32Array {
  const blocks = blocksPerRow(q);
  return Float32Array.from({ length: q.rows * blocks }, (_, at) => value(Math.floor(at / blocks), at % blocks, at));
}

const withColumns = (q: BlockQuantized, source: (col: number) => number): BlockQuantized => ({
  ...q,
  data: packCodes(q, (row, col) => codeAt(q, row, source(col))),
});

const withZeroPoints = (q: BlockQuantized, value: PerBlock): BlockQuantized => ({
  ...q,
  zeroPoints: perBlock(q, value),
});

function withScales(q: BlockQuantized, value: (scales: Float64Array) => PerBlock): BlockQuantized {
  return { ...q, scales: perBlock(q, value(readNumbers('scales', q.scales as Numbers))) };
}

function withoutLastBlock(q: BlockQuantized): BlockQuantized {
  const keep = (values: ArrayLike<number>) => (_: number, block: number, at: number) =>
    block === blocksPerRow(q) - 1 ? 0 : values[at];
  return { ...withScales(q, keep), offsets: q.offsets && perBlock(q, keep(q.offsets)) };
}

const packedZeroPoints = (q: BlockQuantized) => q.zeroPoints instanceof Uint8Array && q.zeroPoints;
/** The field at the other end of the same byte. */
const mirrored = (index: number, bits: number): number => index ^ (8 / bits - 1);
const swappedZeroPoints = (q: BlockQuantized) =>
  packedZeroPoints(q) && withZeroPoints(q, (row, block) => zeroPointAt(q, row, mirrored(block, q.bits)));

const MISREADINGS: Record<string, (q: BlockQuantized) => BlockQuantized | undefined | false> = {
  'swapped nibbles: the first code of a byte is in its low bits': (q) =>
    q.bits < 8 && withColumns(q, (col) => mirrored(col, q.bits)),
  'swapped nibbles, of codes and zero points alike: the first of a byte is in its low bits': (q) =>
    q.bits < 8 && withColumns(swappedZeroPoints(q) || q, (col) => mirrored(col, q.bits)),
  "GGUF's nibble order: byte j holds codes 2j and 2j + 1 here, not j and j + 16": (q) =>
    q.bits === 4 &&
    q.blockSize % 32 === 0 &&
    withColumns(q, (col) => col - (col % 32) + 2 * (col % 16) + Math.floor((col % 32) / 16)),
  "signed codes: they are unsigned, not two's complement": (q) => {
    const middle = 2 ** (q.bits - 1);
    const shifted = withZeroPoints(q, (row, block) => middle + (q.zeroPoints ? zeroPointAt(q, row, block) : 0));
    return { ...shifted, data: packCodes(q, (row, col) => codeAt(q, row, col) ^ middle) };
  },
  'ignored zero points: the default 2^(bits - 1) is used in their place': (q) =>
    q.zeroPoints && { ...q, zeroPoints: undefined },
  "zero points are one too high: 1 is added to them, as GPTQ's files need": (q) =>
    withZeroPoints(q, (row, block) => zeroPointAt(q, row, block) + 1),
  "zero points are one too high: 1 is added to them, as GPTQ's files need, and wraps around": (q) =>
    withZeroPoints(q, (row, block) => (zeroPointAt(q, row, block) + 1) % 2 ** q.bits),
  'zero points are one too low, as GPTQ stores them': (q) =>
    withZeroPoints(q, (row, block) => zeroPointAt(q, row, block) - 1),
  'unpadded zero points: each row of them starts on a whole byte': (q) => {
    const bytes = packedZeroPoints(q);
    return bytes && withZeroPoints(q, (_row, _block, at) => fieldAt(bytes, at, q.bits));
  },
  'swapped zero points: the first of a byte is in its low bits': swappedZeroPoints,
  'no zero point is subtracted: without zeroPoints it is 2^(bits - 1)': (q) => withZeroPoints(q, () => 0),
  'ignored offsets': (q) => q.offsets && { ...q, offsets: undefined },
  'ignored groupIndex': (q) => q.groupIndex && { ...q, groupIndex: undefined },
  'transposed scales: they are [rows, blocks]': (q) =>
    withScales(q, (scales) => (row, block) => scales[block * q.rows + row]),
  'subnormal half scales are flushed to zero': (q) =>
    withScales(q, (scales) => (_row, _block, at) => (Math.abs(scales[at]) < smallestNormal(F16) ? 0 : scales[at])),
  'scales lose their sign': (q) => withScales(q, (scales) => (_row, _block, at) => Math.abs(scales[at])),
  'dropped tail: the partial last block is left out': (q) => q.cols % q.blockSize !== 0 && withoutLastBlock(q),
  'dropped tail: the last of an odd number of blocks is left out': (q) =>
    blocksPerRow(q) % 2 === 1 && withoutLastBlock(q),
};

/** The misreadings as mistakes of an operation, which `run` carries out on the misread matrix. */
export const misreadings = <Args extends unknown[]>(
  weightsOf: (...args: Args) => Weights,
  run: (misread: BlockQuantized, ...args: Args) => object,
) =>
  mapEntries(MISREADINGS, (misread) => (...args: Args) => {
    const w = weightsOf(...args);
    const q = isQuantized(w) && misread(w);
    return q && run(q, ...args);
  });
