import { describe, expect, test } from 'vitest';
import { Random } from '../../src/common/random.ts';
import { BUILDS, expectSameBits } from '../support/kernels.js';

const COLS = 512;
const random = new Random(3);

/** Several that take the same prepared activations, several that do not, and one with no rows. */
function mixedMatrices(nk) {
  const blocks = (rows, options) => nk.quantizeBlocks(random.floats(rows * COLS), { cols: COLS, ...options });
  const ggml = (rows, ggmlType) => {
    const data = nk.quantizeGgml(random.floats(rows * COLS), { cols: COLS, ggmlType });
    return { ggmlType, rows, cols: COLS, data };
  };
  return [
    ggml(211, 'Q4_0'),
    blocks(48),
    blocks(35, { symmetric: true }),
    ggml(16, 'Q8_0'),
    blocks(0),
    ggml(21, 'IQ4_NL'),
    ggml(40, 'Q5_0'),
    blocks(5, { bits: 8, symmetric: true }),
    blocks(17, { blockSize: 64 }),
    blocks(130),
    ggml(3, 'Q4_0'),
  ].map((weights) => nk.pack(weights));
}

describe.each(BUILDS)('$name', ({ nk, start }) => {
  test.each([1, 2])('gives the bits of separate matmuls on %d threads', async (threads) => {
    const own = await start({ threads });
    const matrices = mixedMatrices(own);
    const bias = matrices.map(({ rows }, i) => (i % 2 ? random.floats(rows) : undefined));
    for (const activations of ['f32', 'int8-block', 'int8-row']) {
      for (const m of [1, 4, 37]) {
        const x = random.floats(m * COLS);
        own.matmulEach(x, matrices, { activations, bias }).forEach((got, i) => {
          expectSameBits(got, own.matmul(x, matrices[i], { activations, bias: bias[i] }), `${activations} ${m} ${i}`);
        });
      }
    }
    own.dispose();
  });

  const [x, dense] = [random.floats(32), { rows: 2, cols: 32, data: random.floats(64) }];
  const w = nk.pack(nk.quantizeBlocks(dense.data, { cols: 32 }));

  test('quantizes x once, and fills and returns its outs', () => {
    const [shape, activations] = [{ rows: 2, cols: 32, zeroPoints: 'packed' }, 'int8-block'];
    const out = [nk.tensor(2), new Float32Array(2)];
    const profile = nk.startProfile();
    const results = nk.matmulEach(x, [w, w], { activations, out });
    const [{ flops }] = profile.stop().rows;
    const one = nk.estimate('matmul', { m: 1, ...shape, activations }).flops;
    expect(flops).toMatchObject({ quantize: one.quantize, dequant: 2 * one.dequant });
    results.forEach((result, i) => expect(result).toBe(out[i]));
    expect(out[0].data).toEqual(out[1]);
  });

  const out = new Float32Array(2);
  test.each([
    [/w must be an array/, () => nk.matmulEach(x, w)],
    [/w must hold at least one/, () => nk.matmulEach(x, [])],
    [/w\[1\] must be a PackedMatrix/, () => nk.matmulEach(x, [w, dense])],
    [/w\[1\].cols must be as in the first/, () => nk.matmulEach(x, [w, nk.pack({ ...dense, rows: 4, cols: 16 })])],
    [/bias must have length 2/, () => nk.matmulEach(x, [w, w], { bias: [out] })],
    [/out\[0\] must be apart from out\[1\]/, () => nk.matmulEach(x, [w, w], { out: [out, out] })],
    [/activations must be "f32"/, () => nk.matmulEach(x, [w, nk.pack(dense)], { activations: 'int8-row' })],
  ])('refuses: %s', (message, call) => expect(call).toThrow(message));
});
