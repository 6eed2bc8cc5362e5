import { describe, expect, test } from 'vitest';
import { Random } from '../../src/common/random.ts';
import { reference } from '../../src/reference/index.ts';
import { check } from '../support/kernels-guards.js';
import {
  allFinite,
  BUILDS,
  expectClose,
  expectSameBits,
  filled,
  NON_FINITE,
  range,
  rowOf,
} from '../support/kernels.js';

describe.each(BUILDS)('attention on $name', ({ nk, start }) => {
  describe.each([
    { heads: 6, kvHeads: 2, headDim: 64 },
    { heads: 2, kvHeads: 2, headDim: 22 },
  ])('%j', (shape) => {
    const TOKENS = 70;
    const [width, keyWidth] = [shape.heads * shape.headDim, shape.kvHeads * shape.headDim];
    const random = new Random(1);
    const [q, k, v] = [width, keyWidth, keyWidth].map((size) => random.floats(TOKENS * size, 2));
    const causal = { ...shape, causal: true };
    const whole = nk.attention(q, k, v, causal);

    test.each([1, 2, 3, 4, 7, 16, 33])('prefill in chunks of %i gives the same bits', (chunk) => {
      for (let first = 0; first < TOKENS; first += chunk) {
        const end = Math.min(first + chunk, TOKENS);
        const [keys, values] = [k, v].map((all) => all.subarray(0, end * keyWidth));
        const part = nk.attention(q.subarray(first * width, end * width), keys, values, causal);
        expectSameBits(part, whole.subarray(first * width, end * width), `from token ${first}`);
      }
    });

    test('the slots of the visible keys, and what the hidden ones hold, change no bit', () => {
      const slots = range(0, TOKENS - 1).map((token) => 3 * token + random.integer(0, 2));
      const [keys, values] = [k, v].map((all) => {
        const spread = Float32Array.from({ length: 3 * all.length }, () => random.pick([...NON_FINITE, 3e38]));
        slots.forEach((slot, token) => spread.set(rowOf(all, token, keyWidth), slot * keyWidth));
        return spread;
      });
      const mask = new Uint8Array(TOKENS * 3 * TOKENS);
      slots.forEach((slot, token) =>
        range(token, TOKENS - 1).forEach((query) => (mask[query * 3 * TOKENS + slot] = 1)),
      );
      expectSameBits(nk.attention(q, keys, values, { ...shape, mask }), whole, 'bytes');
      const terms = Float32Array.from(mask, (visible) => (visible ? 0 : -Infinity));
      expectSameBits(nk.attention(q, keys, values, { ...shape, mask: terms }), whole, 'additive');
    });

    test.each([1, 2, 7, 33, 70, 1000])('a window of %i gives the bits of its keys alone', (window) => {
      const y = nk.attention(q, k, v, { ...shape, window });
      for (const token of range(0, TOKENS - 1)) {
        const first = Math.max(token + 1 - window, 0);
        const [keys, values] = [k, v].map((all) => all.subarray(first * keyWidth, (token + 1) * keyWidth));
        expectSameBits(rowOf(y, token, width), nk.attention(rowOf(q, token, width), keys, values, shape), `${token}`);
      }
    });

    test('a mask that spells out padding and a window gives the bits of each query alone', () => {
      for (const [padding, window, stride] of [
        [0, 70, 1],
        [5, 70, 1],
        [3, 9, 1],
        [0, 9, 2],
      ]) {
        const mask = Float32Array.from({ length: TOKENS * TOKENS }, (_, at) => {
          const [own, key] = [stride * Math.floor(at / TOKENS), at % TOKENS];
          return key >= padding && key <= own && key > own - window ? (key - own) / 8 : -Infinity;
        });
        const y = nk.attention(q, k, v, { ...shape, mask });
        expectClose(y, reference.attention(q, k, v, { ...shape, mask }));
        for (const token of [0, 7, 33, 69]) {
          const alone = nk.attention(rowOf(q, token, width), k, v, { ...shape, mask: rowOf(mask, token, TOKENS) });
          expectSameBits(rowOf(y, token, width), alone, `${token}`);
        }
      }
    });

    test('a bias that hides keys gives each head the bits that it has under that mask', () => {
      const { heads } = shape;
      const size = TOKENS * TOKENS;
      for (const hides of [
        () => false,
        (head, key) => key < 3,
        (head, key) => key < head,
        (head, key) => key === 0 || (key + head) % 3 === 0,
      ]) {
        const bias = random
          .floats(heads * size)
          .map((x, i) => (hides(Math.floor(i / size), i % TOKENS) ? -Infinity : x));
        const [keys, values] = [k, v].map((all) => (hides(0, 0) ? all.slice().fill(NaN, 0, keyWidth) : all));
        const y = nk.attention(q, keys, values, { ...causal, bias, softcap: 3 });
        for (const head of [0, heads - 1]) {
          const masked = nk.attention(q, k, v, { ...causal, mask: rowOf(bias, head, size), softcap: 3 });
          const ofHead = (all) => all.filter((_, i) => Math.floor(i / shape.headDim) % heads === head);
          expectSameBits(ofHead(y), ofHead(masked), `head ${head}`);
        }
      }
    });

    test('the layout of keys and values changes no bit', () => {
      const [keys, values] = [k, v].map((all) =>
        all.map((_, at) => {
          const vector = Math.floor(at / shape.headDim);
          return all[(vector % TOKENS) * keyWidth + Math.floor(vector / TOKENS) * shape.headDim + (at % shape.headDim)];
        }),
      );
      expectSameBits(nk.attention(q, keys, values, { ...causal, kvLayout: 'head-major' }), whole);
    });

    test.each(NON_FINITE)('%d in a query shows in its head only', (bad) => {
      for (const head of [0, 5, 41]) {
        const y = nk.attention(q.with((head + 1) * shape.headDim - 1, bad), k, v, causal);
        expect(allFinite(rowOf(y, head, shape.headDim))).toBe(false);
        y.set(rowOf(whole, head, shape.headDim), head * shape.headDim);
        expectSameBits(y, whole);
      }
    });

    test.each(NON_FINITE)('%d in a key or a value shows in just the queries that see it', (bad) => {
      for (const token of [0, 1, 34, 69]) {
        const spoil = (all) => all.with(token * keyWidth, bad);
        for (const y of [nk.attention(q, spoil(k), v, causal), nk.attention(q, k, spoil(v), causal)]) {
          expectSameBits(y.subarray(0, token * width), whole.subarray(0, token * width), `before token ${token}`);
          expect(range(token, TOKENS - 1).filter((query) => allFinite(rowOf(y, query, width)))).toEqual([]);
          const otherHead = (all) => rowOf(all, TOKENS * shape.heads - 1, shape.headDim);
          expectSameBits(otherHead(y), otherHead(whole), 'a head of another KV head');
        }
      }
    });
  });

  test('a query that sees nothing gives zeros', () => {
    const [q, k] = [filled(12, 1), filled(8, NaN)];
    for (const mask of [new Uint8Array(6), filled(6, -Infinity)]) {
      expectSameBits(nk.attention(q, k, k, { heads: 1, headDim: 4, mask, out: filled(12, NaN) }), filled(12, 0));
    }
    expectSameBits(nk.attention(q, k, k, { heads: 1, headDim: 4, causal: true }).subarray(0, 4), filled(4, 0));
  });

  test.each([NaN, Infinity])('%d in an additive mask shows in its query only', (bad) => {
    const y = nk.attention(filled(8, 1), filled(8, 1), filled(8, 1), {
      heads: 1,
      headDim: 4,
      mask: filled(4, 0).with(1, bad),
    });
    expect([...y].map(Number.isFinite)).toEqual([false, false, false, false, true, true, true, true]);
  });

  test.each([0, 1e-30, 30, 1e10, 1e20, 3e38])('queries and keys of size %d give a finite, right result', (size) => {
    const random = new Random(2);
    for (const queries of [1, 5]) {
      const args = [random.floats(queries * 16, size), random.floats(37 * 8, size), random.floats(37 * 8)];
      const y = check(nk, { op: 'attention', args, options: { heads: 2, kvHeads: 1, headDim: 8, causal: true } });
      expect(allFinite(y)).toBe(true);
    }
  });

  test('a score that overflows f32 still picks its key', () => {
    const [q, k, v] = [[1e30], [1e30, 2e30, -3e30], [1, 2, 3]].map((values) => Float32Array.from(values));
    expect([...nk.attention(q, k, v, { heads: 1, headDim: 1 })]).toEqual([2]);
  });

  test('the cap comes after the scale, and before the bias and the mask', () => {
    const [q, k, v, bias, mask] = [[2], [3, 0], [1, 0], [4, 0], [0, 5]].map((values) => Float32Array.from(values));
    const [y] = nk.attention(q, k, v, { heads: 1, headDim: 1, scale: 0.5, softcap: 2, bias, mask });
    expect(y).toBeCloseTo(1 / (1 + Math.exp(5 - (2 * Math.tanh(1.5) + 4))), 6);
  });

  test.each([1e-3, 1, 1e3, 1e25])('scores from elements of size %d are capped rightly', (size) => {
    const random = new Random(3);
    const args = [random.floats(3 * 8, size), random.floats(21 * 8, size), random.floats(21 * 8)];
    for (const softcap of [1e-30, 0.5, 50, 1e30]) {
      const options = { heads: 1, headDim: 8, softcap, bias: random.floats(3 * 21) };
      expect(allFinite(check(nk, { op: 'attention', args, options }))).toBe(true);
    }
  });

  test('the cap hides no infinite key, and a bias that is NaN or Infinity shows in its row only', () => {
    const [x, options] = [filled(4, 1), { heads: 2, headDim: 1, softcap: 5 }];
    const finite = (y) => [...y].map(Number.isFinite);
    expect(finite(nk.attention(x, x.with(0, Infinity), x, options))).toEqual([false, true, false, true]);
    for (const bad of [NaN, Infinity]) {
      const bias = filled(8, 0).with(5, bad);
      expect(finite(nk.attention(x, x, x, { ...options, bias }))).toEqual([true, false, true, true]);
    }
    expect(() => nk.attention(x, x, x, { ...options, softcap: 0 })).toThrow(/softcap must be/);
  });

  test('a mask of the lowest float gives the bits of one that hides the last keys', () => {
    const random = new Random(4);
    const [q, k, v] = [8, 40 * 8, 40 * 8].map((length) => random.floats(length));
    const padded = (term) => nk.attention(q, k, v, { heads: 1, headDim: 8, mask: filled(40, 0).fill(term, 11) });
    expectSameBits(padded(-3.4028234e38), padded(-Infinity));
  });

  test('huge values stay finite', () => {
    const args = [filled(4, 0), filled(400, 0), filled(400, 3e38)];
    expect(allFinite(check(nk, { op: 'attention', args, options: { heads: 1, headDim: 4 } }))).toBe(true);
  });

  test('scratch does not grow with queries × keys', async () => {
    const fresh = await start();
    const [x, out] = [fresh.tensor(2048 * 4), fresh.tensor(2048 * 4)];
    const { usedBytes } = fresh.memoryUsage();
    fresh.attention(x, x, x, { heads: 1, headDim: 4, causal: true, out });
    expect(fresh.memoryUsage().peakBytes - usedBytes).toBeLessThan((2048 * 2048 * 4) / 16);
  });
});
