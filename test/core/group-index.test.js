// Weights with a groupIndex are stored sorted by group, and take every route.
import { describe, expect, test } from 'vitest';
import { Random } from '../../src/common/random.ts';
import { packedByteLength } from '../../src/core/index.ts';
import { packCodes } from '../../src/encodings/codes.ts';
import { matmul as reference } from '../../src/core/ops/matmul/reference.ts';
import { BUILDS } from '../support/kernels.js';

const [ROWS, COLS] = [35, 384];

function shuffled(length, random) {
  return Array.from({ length }, (_, i) => [random.next(), i])
    .sort(([a], [b]) => a - b)
    .map(([, i]) => i);
}

function weightsOf(bits, blockSize, random, codeAt = () => random.integer(0, 2 ** bits - 1)) {
  const [shape, blocks] = [{ rows: ROWS, cols: COLS, bits, blockSize }, COLS / blockSize];
  const zeroPoints = random.bytes(ROWS * Math.ceil((blocks * bits) / 8));
  return { ...shape, data: packCodes(shape, codeAt), scales: random.floats(ROWS * blocks), zeroPoints };
}

const UNEVEN = {
  'one group has every column': () => 1,
  'the first group has one column': (col) => (col === 200 ? 0 : 1 + (col % 2)),
  'a group is empty and another twice as large': (col) => (col % 3 === 0 ? 0 : 2),
  'the groups differ a little': (col) => (col < 5 ? 0 : col % 3),
};

describe.each(BUILDS)('$name', ({ nk }) => {
  test.each([
    [2, 16],
    [4, 32],
    [4, 128],
    [8, 48],
  ])('act-order at %i bits in groups of %i gives the bits of the same weights in order', (bits, blockSize) => {
    const random = new Random(bits * blockSize);
    const order = shuffled(COLS, random);
    const codes = Array.from({ length: ROWS * COLS }, () => random.integer(0, 2 ** bits - 1));
    const plain = weightsOf(bits, blockSize, random, (row, col) => codes[row * COLS + col]);
    const data = packCodes(plain, (row, col) => codes[row * COLS + order[col]]);
    const groupIndex = Int32Array.from(order, (col) => Math.floor(col / blockSize));
    const [inOrder, actOrder] = [plain, { ...plain, data, groupIndex }].map((weights) => nk.pack(weights));
    const format = { rows: ROWS, cols: COLS, bits, blockSize, zeroPoints: 'packed' };
    expect(actOrder.byteLength).toBe(packedByteLength({ ...format, groupIndex: true }));
    for (const m of [1, 3, 14]) {
      const x = random.floats(m * COLS);
      const permuted = x.map((_, i) => x[i - (i % COLS) + order[i % COLS]]);
      for (const activations of ['int8-block', 'int8-row']) {
        expect(nk.matmul(permuted, actOrder, { activations })).toEqual(nk.matmul(x, inOrder, { activations }));
      }
    }
  });

  test.each(Object.entries(UNEVEN))('%s', (_, groupOf) => {
    const random = new Random(7);
    const groupIndex = Int32Array.from({ length: COLS }, (_, col) => groupOf(col));
    const weights = { ...weightsOf(4, 128, random), groupIndex };
    const w = nk.pack(weights);
    const format = { rows: ROWS, cols: COLS, blockSize: 128, zeroPoints: 'packed', groupIndex };
    expect(w.byteLength).toBe(packedByteLength(format));
    for (const m of [1, 3, 14]) {
      // Later columns are larger, so a scale for each part of a group would round differently.
      const x = random.floats(m * COLS).map((value, i) => value * (1 + (i % COLS) / 16));
      for (const activations of ['f32', 'int8-block', 'int8-row']) {
        const { values } = reference(x, weights, { activations });
        const reach = Math.max(...values.map(Math.abs));
        const errors = nk.matmul(x, w, { activations }).map((value, i) => Math.abs(value - values[i]));
        expect(Math.max(...errors)).toBeLessThan(1e-5 * reach);
      }
    }
  });

  test('matmulEach sorts the activations for each matrix', () => {
    const random = new Random(3);
    const matrices = [0, 1].map(() =>
      nk.pack({ ...weightsOf(4, 32, random), groupIndex: Int32Array.from(shuffled(COLS, random), (col) => col >> 5) }),
    );
    const [x, options] = [random.floats(2 * COLS), { activations: 'int8-block' }];
    expect(nk.matmulEach(x, matrices, options)).toEqual(matrices.map((w) => nk.matmul(x, w, options)));
  });
});
