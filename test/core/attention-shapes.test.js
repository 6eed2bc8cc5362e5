import fc from 'fast-check';
import { describe, test } from 'vitest';
import { Random } from '../../src/common/random.ts';
import { expectedOf, labelOf, runTwice } from '../support/kernels-guards.js';
import { BUILDS, expectClose, forAll, range } from '../support/kernels.js';

const MASKS = {
  none: () => undefined,
  bytes: (random, length) => Uint8Array.from({ length }, () => random.pick([0, 0, 1, 1, 255])),
  additive: (random, length) => random.floats(length, 3).map((term) => (term < -1 ? -Infinity : term)),
};

function checkAttention({ seed = 1, queries, keys, kvHeads = 1, group = 1, headDim, mask = 'none', ...more }) {
  const random = new Random(seed);
  const heads = kvHeads * group;
  const args = [queries * heads, keys * kvHeads, keys * kvHeads].map((count) => random.floats(count * headDim, 2));
  const options = { heads, kvHeads, headDim, mask: MASKS[mask](random, queries * keys), ...more };
  const call = { op: 'attention', args, options };
  const expected = expectedOf(call);
  for (const { name, nk } of BUILDS)
    expectClose(runTwice(nk, call), expected, `${name}, seed ${seed}, ${labelOf(call)}`);
}

describe('attention matches the reference on every build', () => {
  const FORMS = Object.keys(MASKS).flatMap((mask) => [false, true].map((causal) => ({ mask, causal })));

  describe.each(FORMS)('mask $mask, causal $causal', (form) => {
    test('keys through every remainder', () => {
      for (const keys of [...range(0, 18), 31, 32, 33, 63, 64, 65, 130]) {
        for (const queries of [1, 5]) checkAttention({ ...form, seed: keys, queries, keys, headDim: 8 });
      }
    });

    test('queries past the keys', () => {
      for (const queries of [...range(0, 9), 15, 16, 17, 35, 40, 67]) {
        checkAttention({ ...form, seed: queries, queries, keys: 35, headDim: 4 });
      }
    });

    test('groups of heads in both layouts', () => {
      for (const group of [1, 2, 3, 4, 5, 8, 17]) {
        for (const kvLayout of ['token-major', 'head-major']) {
          for (const queries of [1, 6])
            checkAttention({ ...form, queries, keys: 9, kvHeads: 2, group, headDim: 6, kvLayout });
        }
      }
    });
  });

  test('headDim through every remainder', () => {
    for (const headDim of [...range(1, 36), 48, 64, 80, 128, 130]) {
      for (const queries of [1, 5])
        checkAttention({ seed: headDim, queries, keys: 7, kvHeads: 2, headDim, causal: true });
    }
  });

  test('a long context', () => checkAttention({ queries: 2, keys: 2051, group: 3, headDim: 16, causal: true }));

  test('any shape and scale', () => {
    const arbitraries = {
      queries: fc.nat(12),
      keys: fc.nat(70),
      kvHeads: fc.integer({ min: 1, max: 3 }),
      group: fc.integer({ min: 1, max: 4 }),
      headDim: fc.integer({ min: 1, max: 24 }),
      causal: fc.boolean(),
      mask: fc.constantFrom(...Object.keys(MASKS)),
      scale: fc.constantFrom(undefined, 0, 1, -0.5, 20),
      window: fc.option(fc.integer({ min: 1, max: 40 }), { nil: undefined }),
      kvLayout: fc.constantFrom('token-major', 'head-major'),
    };
    forAll(arbitraries, (shape) => checkAttention({ ...shape, causal: shape.causal || !!shape.window }), 60);
  });
});
