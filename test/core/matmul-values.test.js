import { describe, expect, test } from 'vitest';
import { Random } from '../../src/common/random.ts';
import { DOT_BUILDS, RELAXED_FORMS, SIMD128_FORMS } from '../support/kernels-dot-forms.js';
import { check, run } from '../support/kernels-guards.js';
import {
  activationsFor,
  ALL_FORMATS,
  DIALECTS,
  QUANTIZED_FORMATS,
  randomWeights,
  sliceRows,
} from '../support/kernels-weights.js';
import { allFinite, expectSameBits, filled, NON_FINITE, range, rowOf } from '../support/kernels.js';

const ACTIVATIONS = ['f32', 'int8-block', 'int8-row'];
const product = (x, w, activations, more) => ({ op: 'matmul', args: [x, w], options: { activations, ...more } });

/** Weights with every byte of the codes and of the zero points the same, and scales of 1. */
function uniformWeights(shape, codeByte, zeroPointByte) {
  const w = randomWeights(new Random(1), { ...shape, zeroPoints: 'packed' });
  w.data.fill(codeByte);
  w.zeroPoints.fill(zeroPointByte);
  w.scales.fill(1);
  return w;
}

describe.each(DOT_BUILDS)('matmul on $name', ({ nk }) => {
  describe.each([2, 4, 8])('extreme codes at %i bits', (bits) => {
    const most = 2 ** bits - 1;
    const ENDS = [
      [0xff, 0, most],
      [0, 0xff, -most],
      [0xff, 0xff, 0],
    ];

    test.each([16, 32, 64, 128, 32768])('give exact sums in blocks of %i', (blockSize) => {
      const cols = Math.max(256, blockSize);
      for (const [codeByte, zeroPointByte, weight] of ENDS) {
        const w = uniformWeights({ rows: 2, cols, bits, blockSize }, codeByte, zeroPointByte);
        // Activations whose scale is 1 and whose codes are at an end.
        for (const [activations, value] of [
          ['int8-block', 127],
          ['int8-block', -127],
          ['int8-row', 255],
          ['int8-row', -255],
        ]) {
          for (const m of [1, 13]) {
            const y = run(nk, product(filled(m * cols, value), w, activations));
            const label = `${activations}, M ${m}, ${value} × ${weight}`;
            expectSameBits(y, filled(m * 2, value * weight * cols + 0), label);
          }
        }
      }
    });

    test.each([32, 128])('match the reference with signs in any pattern, in blocks of %i', (blockSize) => {
      const random = new Random(bits);
      const w = randomWeights(random, { rows: 5, cols: 256, bits, blockSize });
      w.data = w.data.map(() => random.pick([0, 0xff, 0x0f, 0xf0, 0x33]));
      const x = Float32Array.from({ length: 14 * 256 }, (_, i) => ((i >> ((i >> 8) % 7)) & 1 ? 1 : -1));
      for (const activations of ACTIVATIONS) {
        for (const rows of [x, x.subarray(0, 7 * 256)]) check(nk, product(rows, w, activations));
      }
    });
  });

  test('rounds activations to even on a tie', () => {
    const w = uniformWeights({ rows: 1, cols: 32, bits: 4, blockSize: 32 }, 0x11, 0);
    const x = new Float32Array(32);
    x.set([127, 0.5, 2.5, 4.5, -1.5, -3.5]);
    expect(run(nk, product(x, w, 'int8-block'))[0]).toBe(127 + 0 + 2 + 4 - 2 - 4);
  });

  test.each(ACTIVATIONS)('is right for zero, tiny and huge activations with %s', (activations) => {
    const random = new Random(2);
    const w = randomWeights(random, { rows: 5, cols: 96, zeroPoints: 'packed' });
    w.scales = w.scales.map((scale) => scale / 64);
    for (const size of [0, 1e-45, 1e-40, 3e-37, 1e-30, 1e-6, 1e30, 3.4e38]) {
      for (const m of [1, 13]) {
        const x = random.floats(m * 96, size).fill(0, 32, 64);
        for (const dialect of activations === 'int8-row' ? DIALECTS : [undefined]) {
          expect(allFinite(check(nk, product(x, w, activations, { dialect })))).toBe(true);
        }
      }
    }
  });

  test.each(ACTIVATIONS)('is right for zero, tiny and large scales with %s', (activations) => {
    const random = new Random(3);
    for (const size of [0, 1e-40, 1e-20, 1e30]) {
      const w = { ...randomWeights(random, { rows: 5, cols: 64 }), scales: random.floats(10, size) };
      for (const m of [1, 13]) check(nk, product(random.floats(m * 64), w, activations));
    }
  });

  describe.each(ALL_FORMATS)('%j', (format) => {
    const [rows, cols] = [21, 300];
    const w = randomWeights(new Random(4), { ...format, rows, cols });

    test('a row has the same bits in a batch of any size', () => {
      const x = new Random(5).floats(300 * cols);
      const bias = new Random(6).floats(rows);
      for (const activations of activationsFor(format)) {
        const all = run(nk, product(x, w, activations, { bias }));
        for (const m of [...range(1, 13), 33]) {
          const first = 300 - m - (m % 7);
          const some = run(nk, product(x.subarray(first * cols, (first + m) * cols), w, activations, { bias }));
          expectSameBits(some, all.subarray(first * rows, (first + m) * rows), `${activations}, M ${m}`);
        }
      }
    });

    test('an output has the same bits whatever rows of weights are beside it', () => {
      const x = new Random(7).floats(cols);
      for (const activations of activationsFor(format)) {
        const all = run(nk, product(x, w, activations));
        expectSameBits(run(nk, product(x, sliceRows(w, 13, 6), activations)), all.subarray(13, 19), activations);
      }
    });

    test('a NaN or an infinity spoils its whole row and no other', () => {
      for (const activations of activationsFor(format)) {
        for (const m of [1, 13]) {
          const x = new Random(8).floats(m * cols);
          const clean = run(nk, product(x, w, activations));
          [0, 31, 299].forEach((col, i) => {
            for (const bad of NON_FINITE) {
              const row = [0, 3, 12][i] % m;
              const y = run(nk, product(x.with(row * cols + col, bad), w, activations));
              const label = `${activations}, M ${m}, ${bad} at [${row}, ${col}]`;
              expect(rowOf(y, row, rows).some(Number.isFinite), label).toBe(false);
              y.set(rowOf(clean, row, rows), row * rows);
              expectSameBits(y, clean, label);
            }
          });
        }
      }
    });
  });

  test.each(ACTIVATIONS)('zero weights do not hide a NaN with %s', (activations) => {
    const w = uniformWeights({ rows: 2, cols: 32, bits: 4, blockSize: 32 }, 0, 0);
    w.scales.fill(0);
    for (const bad of NON_FINITE) {
      expect([...run(nk, product(filled(32, 1).with(9, bad), w, activations))]).toEqual([NaN, NaN]);
    }
  });

  test.each(['scales', 'zeroPoints', 'offsets'])('a NaN in w.%s shows in its own output only', (plane) => {
    const w = randomWeights(new Random(9), { rows: 3, cols: 64, zeroPoints: 'float', offsets: true });
    w[plane][3] = NaN;
    for (const activations of ACTIVATIONS) {
      const y = run(nk, product(new Random(10).floats(5 * 64), w, activations));
      expect([...y].map(Number.isNaN)).toEqual(range(0, 14).map((i) => i % 3 === 1));
    }
  });

  test.each(ALL_FORMATS)('f32 on %j has the bits of the dense form', (format) => {
    const w = randomWeights(new Random(11), { ...format, rows: 18, cols: 600, blockSize: 48 });
    const dense = { rows: 18, cols: 600, data: w.bits ? nk.dequantizeBlocks(w) : w.data };
    for (const m of [1, 2, 5]) {
      const x = new Random(m).floats(m * 600);
      expectSameBits(run(nk, product(x, w)), run(nk, product(x, dense)), `M ${m}`);
    }
  });
});

test.each(QUANTIZED_FORMATS)('the forms of a build give the same bits for %j', (format) => {
  const random = new Random(12);
  for (const [m, blockSize] of [
    [7, 80],
    [7, 32],
    [13, 80],
    [13, 32],
  ]) {
    const w = randomWeights(random, { ...format, rows: 20, cols: 200, blockSize });
    for (const activations of ['f32', 'int8-block', 'int8-row']) {
      const call = product(random.floats(m * 200), w, activations);
      for (const forms of [SIMD128_FORMS, RELAXED_FORMS]) {
        const [first, ...others] = forms.map(({ nk }) => run(nk, call));
        for (const other of others) expectSameBits(other, first, activations);
      }
    }
  }
});
