import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Random } from '../../src/common/random.ts';
import { DOT_BUILDS } from '../support/kernels-dot-forms.js';
import { expectedOf, labelOf, runTwice } from '../support/kernels-guards.js';
import { activationsFor, ALL_FORMATS, anyFormat, DIALECTS, randomWeights } from '../support/kernels-weights.js';
import { expectClose, forAll, range } from '../support/kernels.js';

/** The reference is the slow part, so all builds share each of its results. */
function checkProduct({ seed = 1, m, bias, dialect, ...format }) {
  const random = new Random(seed);
  const args = [random.floats(m * format.cols), randomWeights(random, format)];
  for (const activations of activationsFor(format)) {
    const options = { activations, dialect, bias: bias ? random.floats(format.rows) : undefined };
    const call = { op: 'matmul', args, options };
    const expected = expectedOf(call);
    for (const { name, nk } of DOT_BUILDS) {
      expectClose(runTwice(nk, call), expected, `${name}, seed ${seed}, M ${m}, ${labelOf(call)}`);
    }
  }
}

describe('matmul matches the reference on every build', () => {
  describe.each(ALL_FORMATS)('%j', (format) => {
    test('M from 0 to past where tiles start', () => {
      for (const m of range(0, 17)) checkProduct({ ...format, seed: m, m, rows: 19, cols: 72, bias: m % 2 });
    });

    test('K over one, two, odd and partial blocks', () => {
      for (const cols of [1, 3, 15, 16, 17, 31, 32, 33, 48, 64, 96, 255, 256, 257]) {
        for (const m of [1, 13]) checkProduct({ ...format, seed: cols, m, rows: 3, cols });
      }
    });

    test('block sizes up to one block a row', () => {
      for (const blockSize of [16, 48, 64, 80, 128, 272, 560, 1024]) {
        for (const m of [1, 12]) checkProduct({ ...format, seed: blockSize, m, rows: 2, cols: 550, blockSize });
      }
    });
  });

  test.each([2, 4, 8, 32])('N through every remainder, at %i bits', (bits) => {
    for (const rows of range(0, 35)) {
      for (const m of [1, 12]) checkProduct({ seed: rows, m, rows, cols: 36, bits, zeroPoints: 'packed', bias: true });
    }
  });

  test.each([2, 4, 8, 32])('very many blocks, at %i bits', (bits) => {
    for (const m of [1, 12]) checkProduct({ m, rows: 2, cols: 8200, bits });
  });

  test.each([4, 8, 32])('M over several batches, at %i bits', (bits) => {
    for (const m of [33, 257, 515]) checkProduct({ m, rows: 3, cols: 20, bits, bias: true });
  });

  test('any shape, format and dialect', () => {
    const arbitraries = { format: anyFormat, m: fc.nat(20), bias: fc.boolean(), dialect: fc.constantFrom(...DIALECTS) };
    forAll(arbitraries, ({ format, ...rest }) => checkProduct({ ...format, ...rest }), 60);
  });

  test('the sweep of M takes every route', () => {
    const [{ nk }] = DOT_BUILDS;
    const profile = nk.startProfile();
    for (const bits of [4, 32]) for (const m of range(0, 17)) checkProduct({ m, rows: 19, cols: 72, bits });
    const routesIn = (rows) => new Set(rows.filter(({ op }) => op === 'matmul').map(({ route }) => route));
    expect(routesIn(profile.stop().rows)).toEqual(routesIn(nk.routes()));
  });
});
