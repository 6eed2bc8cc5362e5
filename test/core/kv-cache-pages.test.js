import { describe, expect, test } from 'vitest';
import { Random } from '../../src/common/random.ts';
import { createKernels, kvCacheByteLength } from '../../src/core/index.ts';
import { expectSameBits, filled } from '../support/kernels.js';

const SIZES = { kvHeads: 2, headDim: 16 };
const WIDTH = 32;
/** Keys and values of 64 slots. */
const PAGE_BYTES = 2 * 64 * WIDTH * 4;

const used = (nk) => nk.memoryUsage().usedBytes;
const append = (nk, cache, tokens, value = 1) =>
  nk.appendCache(cache, filled(tokens * WIDTH, value), filled(tokens * WIDTH, -value));

test('a cache that grows takes a page for each 64 slots, and gives it back', async () => {
  const nk = await createKernels();
  const before = used(nk);
  const options = { ...SIZES, capacity: 2000, grows: true };
  const cache = nk.kvCache(options);
  const expectPages = (pages) => {
    expect(Math.floor(cache.byteLength / PAGE_BYTES)).toBe(pages);
    expect(used(nk) - before).toBe(cache.byteLength);
  };
  for (const [tokens, pages] of [
    [0, 0],
    [1, 1],
    [63, 1],
    [1, 2],
    [1935, 32],
  ]) {
    append(nk, cache, tokens);
    expectPages(pages);
  }
  expect(cache.byteLength).toBe(kvCacheByteLength(options));
  cache.truncate(128);
  expectPages(2);
  cache.reserve(65);
  expectPages(4);
  cache.truncate(0);
  expect([cache.byteLength, used(nk) - before]).toEqual([64, 64]);
  expect(nk.kvCache({ ...options, capacity: 2 ** 31 - 1 }).byteLength).toBe(64);
});

test('a fork copies only the pages that it writes to, and outlives its original', async () => {
  const nk = await createKernels();
  const empty = used(nk);
  const cache = append(nk, nk.kvCache({ ...SIZES, capacity: 2000 }), 1000);
  const before = used(nk);
  const fork = cache.fork();
  const newPages = () => Math.floor((used(nk) - before) / PAGE_BYTES);
  expect([fork.length, fork.grows, newPages()]).toEqual([1000, true, 0]);
  append(nk, fork, 1, 2);
  append(nk, cache, 1, 3);
  expect(newPages()).toBe(1);
  fork.copyWithin(0, 1000);
  expect(newPages()).toBe(2);
  expect([cache.read(0, 1).k[0], cache.read(1000).k[0]]).toEqual([1, 3]);
  cache.dispose();
  cache.dispose();
  expect([0, 500, 1000].map((slot) => fork.read(slot).v[0])).toEqual([-2, -1, -2]);
  fork.dispose();
  expect(used(nk)).toBe(empty);
});

test('caches that grow side by side reuse the memory that their pages move out of', async () => {
  const nk = await createKernels();
  const caches = Array.from({ length: 30 }, () => nk.kvCache({ ...SIZES, capacity: 2048, grows: true }));
  for (let page = 0; page < 32; page++) for (const cache of caches) append(nk, cache, 64, page);
  const { usedBytes, memoryBytes } = nk.memoryUsage();
  expect(memoryBytes / usedBytes).toBeLessThan(1.25);
  expect(caches[7].read().k.every((x, i) => x === Math.floor(i / (64 * WIDTH)))).toBe(true);
});

describe('when memory runs out', () => {
  test.each([
    ['reserve', (nk, cache) => cache.reserve(100_000)],
    ['appendCache', (nk, cache) => append(nk, cache, 200)],
    ['copyWithin', (nk, cache) => cache.copyWithin(1, 0, 199)],
    ['kvCache', (nk) => nk.kvCache({ ...SIZES, capacity: 200 })],
  ])('%s throws and changes nothing', async (_, call) => {
    const nk = await createKernels({ maxMemoryBytes: 2 ** 20 });
    const cache = append(nk, nk.kvCache({ ...SIZES, capacity: 2 ** 20, grows: true }), 200);
    const fork = cache.fork();
    const ballast = [];
    expect(() => {
      for (;;) ballast.push(nk.tensor(PAGE_BYTES / 4));
    }).toThrow(/out of memory/);
    for (const tensor of ballast.splice(-3)) tensor.dispose();
    const state = () => [used(nk), cache.length, cache.byteLength, fork.byteLength];
    const before = state();
    expect(() => call(nk, cache)).toThrow(/out of memory/);
    expect(state()).toEqual(before);
    for (const tensor of ballast) tensor.dispose();
    for (const each of [cache, fork]) expectSameBits(each.read().k, filled(200 * WIDTH, 1));
  });

  test('what was reserved can still be appended, and the holes of other caches are used', async () => {
    const nk = await createKernels({ maxMemoryBytes: 2 ** 20 });
    const x = nk.tensor(filled(640 * WIDTH, 1));
    const caches = [0, 1, 2].map(() => nk.kvCache({ ...SIZES, capacity: 2 ** 20, grows: true }));
    expect(() => {
      for (let tokens = 64; ; tokens += 64) for (const cache of caches.slice(0, 2)) cache.reserve(tokens);
    }).toThrow(/out of memory/);
    caches[1].dispose();
    caches[2].reserve(1280);
    expect(nk.appendCache(nk.appendCache(caches[2], x, x), x, x).length).toBe(1280);
  });
});

// Each cache is followed by a list of its tokens, and must equal a new cache that was given just those.
test.each([
  { bits: 32, grows: true },
  { bits: 16, grows: false },
  { bits: 8, grows: true, sliding: true },
  { bits: 32, grows: false, sliding: true },
  { bits: 16, grows: true, sliding: true, capacity: 1100 },
])('forks of a cache with %j stay apart through random changes', async (more) => {
  const nk = await createKernels();
  const before = used(nk);
  const random = new Random(7);
  const options = { ...SIZES, capacity: 150, ...more };
  const table = random.floats(2 * 999 * WIDTH);
  const add = (cache, tokens) => {
    const [k, v] = [0, 999].map((offset) => {
      const rows = new Float32Array(tokens.length * WIDTH);
      tokens.forEach((id, i) => rows.set(table.subarray((offset + id) * WIDTH, (offset + id + 1) * WIDTH), i * WIDTH));
      return rows;
    });
    return nk.appendCache(cache, k, v);
  };
  const live = [{ cache: nk.kvCache(options), tokens: [] }];
  const appendSome = ({ cache, tokens }) => {
    const count = random.integer(0, options.sliding ? options.capacity + 50 : options.capacity - tokens.length);
    const ids = Array.from({ length: count >> random.integer(0, 4) }, () => random.integer(0, 998));
    add(cache, ids);
    tokens.push(...ids);
  };
  const changes = [
    appendSome,
    appendSome,
    ({ cache }) => cache.reserve(random.integer(0, options.capacity - (cache.length - cache.start))),
    ({ cache, tokens }) => cache.truncate((tokens.length -= random.integer(0, tokens.length) >> random.integer(0, 3))),
    ({ cache, tokens }) => {
      const start = random.integer(cache.start, cache.length);
      const end = random.integer(start, cache.length);
      const target = random.integer(cache.start, cache.length - (end - start));
      cache.copyWithin(target, start, end);
      tokens.copyWithin(target, start, end);
    },
    ({ cache, tokens }) => {
      live.push({ cache: cache.fork(), tokens: [...tokens] });
      if (live.length > 3) live.splice(random.integer(0, 3), 1)[0].cache.dispose();
    },
  ];
  const q = random.floats(WIDTH);
  for (let step = 0; step < 120; step++) {
    random.pick(changes)(random.pick(live));
    for (const { cache, tokens } of live) {
      const fresh = add(nk.kvCache(options), tokens.slice(cache.start));
      const attend = (each) => nk.attention(q, each, { heads: 2, mask: new Uint8Array(fresh.length).fill(1) });
      expectSameBits(attend(cache), attend(fresh), `step ${step}`);
      expect(cache.byteLength).toBeLessThanOrEqual(kvCacheByteLength(options));
      fresh.dispose();
    }
  }
  for (const { cache } of live) cache.dispose();
  expect(used(nk)).toBe(before);
});

test('a run of a plan that is refused before its append leaves a sliding cache as it was', async () => {
  const nk = await createKernels();
  const cache = append(nk, nk.kvCache({ ...SIZES, capacity: 100, sliding: true, grows: true }), 130);
  const [x, best] = [nk.tensor(filled(40 * WIDTH, NaN)), nk.tensor(Int32Array.of(0))];
  const plan = nk.record(() => {
    nk.argmax(x, { cols: x.length, out: best });
    nk.appendCache(cache, x, x);
  });
  expect(() => plan.run()).toThrow(/NaN/);
  expect([cache.start, cache.length]).toEqual([30, 130]);
  expectSameBits(cache.read().k, filled(100 * WIDTH, 1));
});
