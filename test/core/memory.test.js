import { expect, test } from 'vitest';
import { Random } from '../../src/common/random.ts';
import { createKernels } from '../../src/core/index.ts';
import { randomWeights } from '../support/kernels-weights.js';
import { expectSameBits, filled } from '../support/kernels.js';

const random = new Random(1);

test('ten thousand rounds of pack, multiply and dispose do not grow the memory', async () => {
  const nk = await createKernels();
  const products = [70, 300, 33].map((cols) => [random.floats(2 * cols), randomWeights(random, { rows: 20, cols })]);
  const before = nk.memoryUsage();
  for (let round = 0; round < 10_000; round++) {
    const [x, q] = products[round % 3];
    const w = nk.pack(q);
    nk.matmul(x, w, { activations: round % 2 ? 'f32' : 'int8-block' });
    w.dispose();
  }
  expect(nk.memoryUsage()).toMatchObject({ usedBytes: before.usedBytes, memoryBytes: before.memoryBytes });
});

test('tensors keep their values, and start as zeros, through any order of frees', async () => {
  const nk = await createKernels();
  const live = [];
  for (let step = 1; step <= 3000; step++) {
    if (live.length > 0 && random.next() < 0.45) {
      const [[tensor, mark]] = live.splice(random.integer(0, live.length - 1), 1);
      expect(tensor.data.every((value) => value === mark)).toBe(true);
      tensor.dispose();
    } else {
      const tensor = nk.tensor(random.integer(1, 3000));
      expect(tensor.data.some(Boolean)).toBe(false);
      tensor.data.fill(step);
      live.push([tensor, step]);
    }
  }
});

test('running out of memory says so, frees what the call took, and leaves the instance usable', async () => {
  const nk = await createKernels({ maxMemoryBytes: 2 ** 21 });
  const { usedBytes } = nk.memoryUsage();
  const large = filled(2 ** 18, 1);
  for (const call of [
    () => nk.tensor(2 ** 20),
    () => nk.add(large, large.slice()),
    () => nk.pack({ rows: 1, cols: 2 ** 18, data: large }),
  ]) {
    expect(call).toThrow(/out of memory: \d+ bytes are needed.*the limit is 2097152/);
    expect(nk.memoryUsage().usedBytes).toBe(usedBytes);
  }
  expect([...nk.add(filled(2, 1), filled(2, 2))]).toEqual([3, 3]);
});

test.each([{}, { zeroPoints: 'packed' }, { halfScales: true }])(
  '4-bit weights with %j pack into 1.25 times their bytes',
  async (format) => {
    const q = randomWeights(random, { rows: 64, cols: 1024, ...format });
    const bytes = Object.values(q).reduce((sum, plane) => sum + (plane.byteLength ?? 0), 0);
    expect((await createKernels()).pack(q).byteLength).toBeLessThan(1.25 * bytes);
  },
);

test('a view of wasm memory is read rightly by a call that grows it', async () => {
  const nk = await createKernels();
  const values = random.floats(2 ** 17);
  const resident = nk.tensor(values);
  const { memoryBytes } = nk.memoryUsage();
  expectSameBits(nk.add(resident.data, new Float32Array(values.length)), values);
  expect(nk.memoryUsage().memoryBytes).toBeGreaterThan(memoryBytes);
});

test('addresses above 2 GiB work', async () => {
  const nk = await createKernels();
  const [x, q] = [random.floats(13 * 64), randomWeights(random, { rows: 40, cols: 64, zeroPoints: 'packed' })];
  const results = () => [
    ...['f32', 'int8-block', 'int8-row'].flatMap((activations) =>
      [x, x.subarray(0, 64)].map((rows) => nk.matmul(rows, nk.pack(q), { activations })),
    ),
    nk.attention(x, x, x, { heads: 2, headDim: 32, causal: true }),
    nk.rmsNorm(nk.tensor(x), x.subarray(0, 64)),
    nk.gather(nk.pack(q), [39]),
  ];
  const low = results();
  for (let i = 0; i < 2; i++) nk.tensor(2 ** 28);
  // Small allocations would otherwise fill the gaps that the first calls left.
  while (nk.tensor(1).data.byteOffset < 2 ** 31);
  results().forEach((result, i) => expectSameBits(result, low[i]));
  nk.dispose();
});
