import { describe, expect, onTestFinished, test } from 'vitest';
import { Random } from '../../src/common/random.ts';
import { randomWeights } from '../support/kernels-weights.js';
import { BUILDS, expectSameBits } from '../support/kernels.js';

const [HEADS, HEAD_DIM, VOCABULARY, STEPS] = [4, 64, 300, 290];
const WIDTH = HEADS * HEAD_DIM;
const build = BUILDS.at(-1);

async function start(options) {
  const nk = await build.start(options);
  onTestFinished(() => nk.dispose());
  return nk;
}

/** One layer of a decoder that feeds itself the token that it chooses. */
function decoderOf(nk, cacheOptions) {
  const random = new Random(1);
  const matrix = (rows) => nk.pack(randomWeights(random, { rows, cols: WIDTH, zeroPoints: 'packed' }));
  const [embedding, ...qkv] = [VOCABULARY, WIDTH, WIDTH, WIDTH].map(matrix);
  const [token, position] = [0, 1].map(() => nk.tensor(1, { type: 'i32' }));
  const [x, normed, q, k, v, attended] = Array.from({ length: 6 }, () => nk.tensor(WIDTH));
  const [gain, logits] = [nk.tensor(random.floats(WIDTH)), nk.tensor(VOCABULARY)];
  const table = nk.ropeTable({ rotaryDim: HEAD_DIM, length: STEPS });
  const cache = nk.kvCache({ kvHeads: HEADS, headDim: HEAD_DIM, capacity: STEPS, ...cacheOptions });
  function step() {
    nk.gather(embedding, token, { out: x });
    nk.rmsNorm(x, gain, { out: normed });
    nk.matmulEach(normed, qkv, { activations: 'int8-block', out: [q, k, v] });
    for (const out of [q, k]) nk.rope(out, table, { heads: HEADS, headDim: HEAD_DIM, positions: position, out });
    nk.appendCache(cache, k, v);
    nk.attention(q, cache, { heads: HEADS, window: cacheOptions?.sliding && cache.capacity, out: attended });
    nk.rmsNorm(attended, gain, { residual: x, out: normed });
    nk.matmul(normed, embedding, { out: logits });
    nk.argmax(logits, { cols: VOCABULARY, out: token });
  }
  return { step, token, position, logits, cache, gain, embedding };
}

describe.each([1, 2])('on %i threads', (threads) => {
  test.each([{}, { bits: 8, sliding: true, capacity: 40 }, { bits: 16, grows: true }])(
    'a recorded step has the bits of eager calls while the cache %j fills',
    async (options) => {
      const nk = await start({ threads });
      const [eager, planned] = [decoderOf(nk, options), decoderOf(nk, options)];
      const plan = nk.record(planned.step);
      expect([plan.length, planned.cache.length, planned.logits.data.some(Boolean)]).toEqual([10, 0, false]);
      for (let position = 0; position < STEPS; position++) {
        for (const decoder of [eager, planned]) decoder.position.set([position]);
        if (position === 5) nk.tensor(2 ** 22);
        eager.step();
        const { usedBytes } = nk.memoryUsage();
        plan.run();
        if (!options.grows) expect(nk.memoryUsage().usedBytes).toBe(usedBytes);
        expectSameBits(planned.logits.data, eager.logits.data, `position ${position}`);
      }
    },
  );
});

test('a run takes no memory, even for a moment, and dispose gives back what the plan took', async () => {
  const nk = await start();
  const { step } = decoderOf(nk);
  const before = nk.memoryUsage().usedBytes;
  const plan = nk.record(step);
  const ballast = nk.tensor(nk.memoryUsage().peakBytes);
  const usage = nk.memoryUsage();
  for (let i = 0; i < STEPS; i++) plan.run();
  expect(nk.memoryUsage()).toEqual(usage);
  for (const handle of [ballast, plan, plan]) handle.dispose();
  expect(nk.memoryUsage().usedBytes).toBe(before);
  expect(() => plan.run()).toThrow('plan must be a live handle');
});

test('ranges of calls add up to the whole, and a profile counts a run as it counts eager calls', async () => {
  const nk = await start();
  const [eager, planned] = [decoderOf(nk), decoderOf(nk)];
  const rowsOf = (action) => {
    const profile = nk.startProfile();
    action();
    return profile.stop().rows;
  };
  let plan;
  expect(rowsOf(() => (plan = nk.record(planned.step)))).toEqual([]);
  for (let cut = 0; cut <= plan.length; cut++) {
    const want = rowsOf(eager.step).map((row) => ({ ...row, ms: expect.any(Number) }));
    const inTwo = () => (plan.run(0, cut), plan.run(cut));
    expect(rowsOf(inTwo)).toEqual(want);
    eager.step();
    inTwo();
    expectSameBits(planned.logits.data, eager.logits.data);
  }
  expect(() => plan.run(3, 2)).toThrow('end must be an integer from 3 to 10');
});

test.each([
  ['gain', "weight of the plan's call 1"],
  ['embedding', "w of the plan's call 0"],
  ['cache', "cache of the plan's call 5"],
])('a plan whose %s was disposed throws before it runs anything', async (handle, name) => {
  const nk = await start();
  const decoder = decoderOf(nk);
  const plan = nk.record(decoder.step);
  plan.run();
  decoder[handle].dispose();
  decoder.logits.data.fill(7);
  expect(() => plan.run()).toThrow(`${name} must be a live handle`);
  expect(decoder.logits.data[0]).toBe(7);
});

test('a run stops at the call that an eager program would stop at, and the plan stays usable', async () => {
  const nk = await start();
  const [eager, { step, token, position, cache, logits, gain }] = [0, 1].map(() => decoderOf(nk, { capacity: 2 }));
  const plan = nk.record(step);
  token.set([VOCABULARY]);
  expect(() => plan.run()).toThrow(`indices[0] must be an integer from 0 to 299, got 300`);
  token.set([0]);
  position.set([-1]);
  expect(() => plan.run()).toThrow(`positions[0] must be an integer from 0 to 289, got -1`);
  expect(cache.length).toBe(0);
  position.set([0]);
  plan.run();
  eager.step();
  expectSameBits(logits.data, eager.logits.data);

  gain.set([NaN]);
  expect(() => plan.run()).toThrow('x must hold no NaN, got one in row 0');
  expect(cache.length).toBe(2);
  expect(() => plan.run()).toThrow('the 0 tokens that the cache has room for');
});

test('one plan may append to a cache many times, and follow an index that it works out itself', async () => {
  const nk = await start();
  const [eager, planned] = [0, 1].map(() => decoderOf(nk, { sliding: true, grows: true, capacity: 20 }));
  const steps = ({ step }) => Array.from({ length: 50 }, step);
  nk.record(() => steps(planned)).run();
  steps(eager);
  expectSameBits(planned.logits.data, eager.logits.data);
});

test('record refuses what would not happen again in a run, and leaves nothing behind', async () => {
  const nk = await start();
  const [x, plain, cache] = [nk.tensor(8), new Float32Array(8), nk.kvCache({ kvHeads: 1, headDim: 8, capacity: 4 })];
  const w = nk.pack({ rows: 1, cols: 8, data: plain });
  const [other, out] = [nk.record(() => {}), nk.tensor(1)];
  const before = nk.memoryUsage().usedBytes;
  for (const [calls, message] of [
    [() => nk.add(plain, x, { out: x }), 'a must be a Tensor of f32 in a plan, got a Float32Array'],
    [() => nk.add(x, x.data, { out: x }), 'b must be a Tensor of f32 in a plan'],
    [() => nk.add(x, x), 'out must be a Tensor of f32 in a plan, got undefined'],
    [() => nk.gather(w, [0], { out: x }), 'indices must be a Tensor of i32 in a plan'],
    [() => x.set(plain), 'set cannot be part of a plan'],
    [() => x.copyWithin(0, 1), 'copyWithin cannot be part of a plan'],
    [() => nk.tensor(x), 'a copy of a Tensor cannot be part of a plan'],
    [() => cache.truncate(0), 'truncate cannot be part of a plan'],
    [() => other.run(), 'run cannot be part of a plan'],
    [() => nk.record(() => {}), 'record cannot be part of a plan'],
    [async () => {}, 'calls must be a synchronous function'],
  ]) {
    expect(() => nk.record(() => (nk.matmul(x, w, { out }), calls()))).toThrow(message);
  }
  expect(nk.memoryUsage().usedBytes).toBe(before);
  expect([...nk.add(Float32Array.of(1), Float32Array.of(2))]).toEqual([3]);
});

test('rows that were never set cannot be used', async () => {
  const nk = await start();
  const slab = (rows) => ({ rows, cols: 4, data: new Float32Array(4 * rows).fill(1) });
  const [w, x] = [nk.pack(slab(16), { totalRows: 40 }), new Float32Array(4).fill(1)];
  w.setRows(slab(8), 32);
  const [index, out] = [nk.tensor(1, { type: 'i32' }), nk.tensor(4)];
  for (const use of [
    () => nk.matmul(x, w),
    () => nk.matmulEach(x, [w]),
    () => nk.dequantizeBlocks(w),
    () => nk.gather(w, [0, 16]),
    () => nk.record(() => nk.gather(w, index, { out })),
  ]) {
    expect(use).toThrow('row 16 was never set');
  }
  expect([...nk.gather(w, [15, 39])]).toEqual(Array(8).fill(1));
  w.setRows(slab(16), 16);
  expect([...nk.matmul(x, w)]).toEqual(Array(40).fill(4));
});
