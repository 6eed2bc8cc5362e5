import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Random } from '../../src/common/random.ts';
import { kvCacheByteLength } from '../../src/core/index.ts';
import { CACHE_BITS } from '../../src/encodings/cache-widths.ts';
import { reference } from '../../src/reference/index.ts';
import {
  allFinite,
  BUILDS,
  expectClose,
  expectSameBits,
  filled,
  forAll,
  NON_FINITE,
  range,
  rowOf,
} from '../support/kernels.js';

const FORMS = BUILDS.flatMap((build) => CACHE_BITS.map((bits) => ({ ...build, bits })));

describe.each(FORMS)('a cache of $bits bits on $name', ({ nk, start, bits }) => {
  const [TOKENS, heads, kvHeads, headDim] = [600, 6, 2, 10];
  const [width, keyWidth] = [heads * headDim, kvHeads * headDim];
  const random = new Random(1);
  const [q, k, v] = [width, keyWidth, keyWidth].map((size) => random.floats(TOKENS * size, 2));
  const queries = (first, end) => q.subarray(first * width, end * width);
  const tokens = (first, end) => [k, v].map((all) => all.subarray(first * keyWidth, end * keyWidth));
  const empty = (more, on = nk) => on.kvCache({ kvHeads, headDim, bits, capacity: TOKENS, ...more });
  const full = nk.appendCache(empty(), k, v);
  const causal = { heads, causal: true };
  const whole = nk.attention(q, full, causal);

  test('agrees with the reference, and floats with plain arrays to the bit', () => {
    const expected = reference.attention(queries(590, TOKENS), k, v, { ...causal, kvHeads, headDim, cacheBits: bits });
    expectClose(whole.subarray(590 * width), expected);
    const plain = nk.attention(q, k, v, { ...causal, kvHeads, headDim });
    const error = plain.reduce((most, value, i) => Math.max(most, Math.abs(value - whole[i])), 0);
    expect(error).toBeLessThanOrEqual({ 32: 0, 16: 5e-4, 8: 0.05 }[bits]);
  });

  test.each([1, 2, 5, 23, 257])('chunks of %i give the same bits', (chunk) => {
    const cache = empty();
    for (let first = 0; first < TOKENS; first += chunk) {
      nk.appendCache(cache, ...tokens(first, first + chunk));
      const want = whole.subarray(first * width, (first + chunk) * width);
      expectSameBits(nk.attention(queries(first, first + chunk), cache, causal), want, `from ${first}`);
    }
  });

  test('threads give the same bits, also to one query', async () => {
    const threaded = await start({ threads: 3 });
    const cache = threaded.appendCache(empty({}, threaded), k, v);
    expectSameBits(threaded.attention(q, cache, causal), whole);
    for (const mask of [undefined, new Uint8Array(TOKENS).fill(1)]) {
      expectSameBits(threaded.attention(queries(599, 600), cache, { heads, mask }), rowOf(whole, 599, width));
    }
    threaded.dispose();
  });

  test('a sliding cache gives the bits of the keys in the window alone', () => {
    const arbitraries = { window: fc.integer({ min: 1, max: 400 }), chunk: fc.integer({ min: 1, max: 80 }) };
    const check = ({ window, chunk }) => {
      const all = nk.attention(q, full, { heads, window });
      const cache = empty({ capacity: window + chunk - 1, sliding: true });
      for (let first = 0; first < TOKENS; first += chunk) {
        nk.appendCache(cache, ...tokens(first, first + chunk));
        const got = nk.attention(queries(first, first + chunk), cache, { heads, window });
        expectSameBits(got, all.subarray(first * width, (first + chunk) * width), `from ${first}`);
        const held = cache.length - cache.start;
        const mask = Float32Array.from({ length: (got.length / width) * held }, (_, at) => {
          const age = first + Math.floor(at / held) - cache.start - (at % held);
          return age >= 0 && age < window ? 0 : -Infinity;
        });
        expectSameBits(nk.attention(queries(first, first + chunk), cache, { heads, mask }), got, 'as a mask');
      }
      const alone = nk.appendCache(empty(), ...tokens(TOKENS - window, TOKENS));
      expectSameBits(nk.attention(queries(599, 600), alone, { heads }), rowOf(all, 599, width));
    };
    forAll(arbitraries, check, 6);
  });

  test('the slots of the visible keys, and what the hidden ones hold, change no bit', () => {
    const cache = empty({ capacity: 2 * TOKENS });
    const slots = range(0, TOKENS - 1).map((token) => {
      const junk = filled(token % 200 < 130 ? 0 : random.integer(0, 2) * keyWidth, random.pick([...NON_FINITE, 3e38]));
      return nk.appendCache(nk.appendCache(cache, junk, junk), ...tokens(token, token + 1)).length - 1;
    });
    for (const token of [0, 1, 63, 135, 255, 256, 340, 599]) {
      const mask = new Uint8Array(cache.length);
      for (const slot of slots.slice(0, token + 1)) mask[slot] = 1;
      expectSameBits(
        nk.attention(queries(token, token + 1), cache, { heads, mask }),
        rowOf(whole, token, width),
        `${token}`,
      );
    }
  });

  test.each(NON_FINITE)('%d in a key or a value shows in just the queries that see it', (bad) => {
    for (const token of [561, 599]) {
      const spoil = (all) => all.with(token * keyWidth, bad);
      for (const pair of [
        [spoil(k), v],
        [k, spoil(v)],
      ]) {
        const y = nk.attention(q, nk.appendCache(empty(), ...pair), causal);
        expectSameBits(y.subarray(0, token * width), whole.subarray(0, token * width), `before ${token}`);
        expect(range(token, TOKENS - 1).filter((query) => allFinite(rowOf(y, query, width)))).toEqual([]);
        expectSameBits(y.subarray(-headDim), whole.subarray(-headDim), 'a head of another KV head');
      }
    }
  });

  // Equal keys share the weight evenly, and one large dimension has the largest code: the worst case of each sum.
  test.each([0, 1e-20, 1, 1e20, 3e38])('sums of elements of size %d do not overflow', (size) => {
    for (const head of [filled(256, size), filled(256, 0).with(3, -size)]) {
      const rows = Float32Array.from({ length: 300 * 256 }, (_, i) => head[i % 256]);
      const cache = nk.appendCache(empty({ kvHeads: 1, headDim: 256 }), rows, rows);
      const y = nk.attention(head, cache, { heads: 1 });
      expect(allFinite(y)).toBe(true);
      expectClose(y, reference.attention(head, rows, rows, { heads: 1, headDim: 256, cacheBits: bits }));
    }
  });

  test('truncate and copyWithin keep the bits of the slots', () => {
    for (const [target, first, end] of [
      [61, 70, 77],
      [65, 62, 69],
      [5, 5, 9],
      [80, 80, 80],
    ]) {
      const cache = nk.appendCache(empty(), ...tokens(0, 90));
      cache.truncate(80);
      const before = cache.read();
      const after = cache.copyWithin(target, first, end).read();
      for (const name of ['k', 'v']) {
        expectSameBits(after[name], before[name].copyWithin(target * keyWidth, first * keyWidth, end * keyWidth));
      }
    }
  });

  test('takes the memory that kvCacheByteLength says, and gives it back', () => {
    const options = { kvHeads: 3, headDim: 64, capacity: 2048, bits };
    const { usedBytes } = nk.memoryUsage();
    const cache = nk.kvCache(options);
    expect([cache.byteLength, nk.memoryUsage().usedBytes - usedBytes]).toEqual([
      kvCacheByteLength(options),
      cache.byteLength,
    ]);
    expect(cache.byteLength).toBe(64 + 8 * 32 + 2 * 3 * 2048 * { 32: 256, 16: 132, 8: 68 }[bits]);
    cache.dispose();
    expect(nk.memoryUsage().usedBytes).toBe(usedBytes);
  });
});

describe('a cache refuses', async () => {
  const { nk, start } = BUILDS[0];
  const other = await start();
  const options = { kvHeads: 2, headDim: 4, capacity: 4 };
  const holding = (count, more) =>
    nk.appendCache(nk.kvCache({ ...options, ...more }), filled(8 * count, 1), filled(8 * count, 1));
  const [cache, slid, gone] = [holding(3), holding(7, { sliding: true }), holding(1)];
  gone.dispose();
  const x = filled(16, 1);

  test.each([
    [/bits must be one of 32, 16, 8, got 4/, () => nk.kvCache({ ...options, bits: 4 })],
    [/capacity must be an integer/, () => nk.kvCache({ ...options, capacity: 0 })],
    [/out of memory/, () => nk.kvCache({ ...options, capacity: 2 ** 30 })],
    [/k must hold at most the 1 tokens that the cache has room for, got 2/, () => nk.appendCache(cache, x, x)],
    [/cache must be a KvCache/, () => nk.appendCache({}, x, x)],
    [/cache must be a live handle/, () => nk.attention(x, gone, { heads: 2 })],
    [/cache must be a live handle/, () => gone.read()],
    [/cache must belong to this instance/, () => other.attention(x, cache, { heads: 2 })],
    [/headDim must be one of 4, got 8/, () => nk.attention(x, cache, { heads: 2, headDim: 8 })],
    [/unknown key kvLayout/, () => nk.attention(x, cache, { heads: 2, kvLayout: 'head-major' })],
    [/window must be an integer from 1/, () => nk.attention(x, cache, { heads: 2, window: 0 })],
    [/causal must be true/, () => nk.attention(x, cache, { heads: 2, window: 2, causal: false })],
    [
      /window must be at most 3, as the cache has forgotten the slots before 3/,
      () => nk.attention(x, slid, { heads: 2, window: 4 }),
    ],
    [/window must be at most 3/, () => nk.attention(x, slid, { heads: 2, causal: true })],
    [/tokens must be an integer from 0 to 1, got 2/, () => cache.reserve(2)],
    [/grows must be/, () => nk.kvCache({ ...options, grows: 1 })],
    [/cache must be a live handle/, () => gone.fork()],
    [/cache must be a live handle/, () => gone.reserve(1)],
    [/length must be an integer from 0 to 3/, () => cache.truncate(4)],
    [/target must be an integer from 0 to 1/, () => cache.copyWithin(2, 1)],
    [/start must be an integer from 3 to 7/, () => slid.read(2)],
  ])('with %s', (message, call) => {
    expect(call).toThrow(message);
    expect([cache.length, slid.start, slid.length]).toEqual([3, 3, 7]);
  });
});
