// What is particular to single operations. every-operation.test.js has what holds for them all.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Random } from '../../src/common/random.ts';
import { ggmlLayout } from '../../src/core/index.ts';
import { checkBackend, reference } from '../../src/reference/index.ts';
import { check, runTwice } from '../support/kernels-guards.js';
import { ALL_FORMATS, anyFormat, DIALECTS, randomWeights } from '../support/kernels-weights.js';
import {
  allFinite,
  BUILDS,
  expectClose,
  expectSameBits,
  forAll,
  LARGEST_FLOAT,
  NON_FINITE,
  range,
} from '../support/kernels.js';

const WIDTHS = [...range(1, 19), 31, 32, 33, 64, 257];
const TYPES = ['f32', 'f16', 'bf16', 'i32', 'i8', 'u8'];
const floats = (length, seed = 1, size = 1) => new Random(seed).floats(length, size);

describe.each(BUILDS)('$name', ({ nk }) => {
  test('passes checkBackend on every operation', async () => {
    const report = await checkBackend(nk, { large: nk === BUILDS.at(-1).nk });
    expect(report.ok, report.toString()).toBe(true);
  });

  test('rmsNorm adds to the residual in place, and normalizes that sum', () => {
    for (const cols of WIDTHS) {
      const [x, weight, residual] = [floats(2 * cols), floats(cols, 2), floats(2 * cols, 3)];
      const sum = nk.add(x, residual);
      expectSameBits(nk.rmsNorm(x, weight, { residual }), nk.rmsNorm(sum, weight));
      expectSameBits(residual, sum);
    }
  });

  test.each([1e-44, 1e-30, 1e19, 1e30, LARGEST_FLOAT])(
    'rmsNorm and softmax are right for values of size %d',
    (size) => {
      const x = floats(66, 1, size);
      check(nk, { op: 'rmsNorm', args: [x, floats(33, 2)], options: { eps: 0 } });
      check(nk, { op: 'softmax', args: [x], options: { cols: 33 } });
    },
  );

  test.each(DIALECTS)('qparams, codes and values in the dialect %s', (dialect) => {
    const arbitraries = {
      cols: fc.constantFrom(...WIDTHS),
      size: fc.constantFrom(1, 0, 1e-6, 1e-3, 1e30),
      range: fc.constantFrom({}, { qmin: 0, qmax: 255 }, { qmin: -8, qmax: 7 }),
    };
    forAll(
      arbitraries,
      ({ seed, cols, size, range }) => {
        const x = floats(3 * cols, seed, size);
        const p = check(nk, { op: 'chooseQParamsPerRow', args: [x], options: { cols, dialect, ...range } });
        check(nk, {
          op: 'dequantizePerRow',
          args: [check(nk, { op: 'quantizePerRow', args: [x, p], options: range }), p],
        });
      },
      40,
    );
  });

  test('quantizeBlocks in any shape', () => {
    forAll(
      { format: anyFormat, symmetric: fc.boolean() },
      ({ seed, format: { rows, cols, bits, blockSize }, symmetric }) => {
        const call = {
          op: 'quantizeBlocks',
          args: [floats(rows * cols, seed)],
          options: { cols, bits: Math.min(bits, 8), blockSize, symmetric },
        };
        expectClose(runTwice(nk, call), reference.quantizeBlocks(...call.args, call.options));
      },
      40,
    );
  });

  test("quantizeBlocks takes 'channel' for one block a row", () => {
    const [w, options] = [floats(3 * 70), { cols: 70, blockSize: 'channel' }];
    expect(check(nk, { op: 'quantizeBlocks', args: [w], options })).toEqual(
      nk.quantizeBlocks(w, { cols: 70, blockSize: 80 }),
    );
    expect(nk.estimate('quantizeBlocks', { rows: 3, ...options })).toEqual(
      nk.estimate('quantizeBlocks', { rows: 3, cols: 70, blockSize: 80 }),
    );
    expect(() => nk.quantizeBlocks(floats(32769), { ...options, cols: 32769 })).toThrow(
      /cols must be at most 32768 for .*"channel"/,
    );
  });

  test('pack and the quantizers take a transposed matrix', () => {
    // The larger one takes several slabs.
    for (const [rows, cols] of [
      [3, 32],
      [301, 256],
    ]) {
      const w = floats(rows * cols);
      const turned = w.map((_, i) => w[(i % rows) * cols + Math.floor(i / rows)]);
      for (const type of ['f32', 'f16', 'bf16']) {
        const matrixOf = (data, transposed) => ({
          rows,
          cols,
          type,
          transposed,
          data: nk.convert(data, { from: 'f32', to: type }),
        });
        const got = check(nk, {
          op: 'gather',
          shape: { type },
          args: [matrixOf(turned, true), Int32Array.from(range(0, rows - 1))],
        });
        expectSameBits(got, nk.dequantizeBlocks(matrixOf(w, false)));
      }
      for (const kernels of rows < 10 ? [nk, reference] : [nk]) {
        for (const [op, options] of [
          ['quantizeBlocks', { cols }],
          ['quantizeGgml', { cols, ggmlType: 'Q4_0' }],
        ]) {
          expect(kernels[op](turned, { ...options, transposed: true })).toEqual(kernels[op](w, options));
        }
      }
    }
  });

  test('tanh and sigmoid keep their relative precision from the smallest floats to the largest', () => {
    const sizes = Float32Array.from({ length: 4000 }, (_, i) => 2 ** (i / 32 - 118));
    const x = Float32Array.of(...sizes, ...sizes.map((size) => -Math.min(size, 80)), 0, -0, LARGEST_FLOAT, Infinity);
    for (const [op, exact] of [
      ['tanh', Math.tanh],
      ['sigmoid', (value) => 1 / (1 + Math.exp(-value))],
    ]) {
      const errors = nk[op](x).map((got, i) => (Object.is(got, exact(x[i])) ? 0 : Math.abs(got / exact(x[i]) - 1)));
      expect(Math.max(...errors), op).toBeLessThan(4 * 2 ** -23);
    }
  });

  test.each(ALL_FORMATS)('dequantizeBlocks and gather on %j', (format) => {
    for (const cols of [1, 17, 32, 75]) {
      const w = randomWeights(new Random(cols), { rows: 35, cols, ...format });
      check(nk, { op: 'gather', args: [w, Int32Array.of(34, 0, 16, 16)] });
      if (format.bits !== 32) check(nk, { op: 'dequantizeBlocks', args: [w] });
    }
  });

  test.each(['Q4_0', 'Q4_1', 'Q5_0', 'Q5_1', 'Q8_0', 'Q4_K', 'Q5_K', 'Q6_K'])(
    'importGgml keeps the weights of %s',
    (type) => {
      const shape = { rows: 3, cols: 512 };
      const { values, bytes } = ggmlLayout(type);
      const blocks = new Random(1).bytes((3 * 512 * bytes) / values).map((byte) => byte & 0xbf);
      expectClose(
        nk.dequantizeBlocks(runTwice(nk, { op: 'importGgml', args: [type, blocks], options: shape })),
        reference.importGgml(type, blocks, shape),
      );
    },
  );

  test('rope in both pairings, whole and partial', () => {
    const arbitraries = { pairs: fc.integer({ min: 1, max: 20 }), rest: fc.nat(5), interleaved: fc.boolean() };
    forAll(
      arbitraries,
      ({ seed, pairs, rest, interleaved }) => {
        const [rotaryDim, headDim] = [2 * pairs, 2 * pairs + rest];
        const { cos, sin } = check(nk, { op: 'ropeTable', args: [{ rotaryDim, length: 9 }] });
        const options = { heads: 2, headDim, interleaved, positions: Int32Array.of(8, 0, 3) };
        check(nk, { op: 'rope', args: [floats(6 * headDim, seed), { rotaryDim, length: 9, cos, sin }], options });
      },
      40,
    );
  });

  describe('rope with a table that is rotaryDim wide', () => {
    const tableOf = (angles) => ({
      rotaryDim: 4,
      length: 1,
      cos: Float32Array.from(angles, Math.cos),
      sin: Float32Array.from(angles, Math.sin),
    });
    const rotate = (table, interleaved = true) =>
      check(nk, {
        op: 'rope',
        args: [Float32Array.of(1, 2, 3, 4), table],
        options: { heads: 1, headDim: 4, interleaved },
      });

    test.each([[[1, 1, 0.01, 0.01]], [[1, 0.01, 1, 0.01]]])('reads the angles %j as 1 and 0.01', (angles) => {
      [-1.14264, 1.922076, 2.959851, 4.0298].forEach((want, i) =>
        expect(rotate(tableOf(angles))[i]).toBeCloseTo(want, 5),
      );
      expectSameBits(rotate(tableOf(angles), false), rotate(tableOf([1, 0.01]), false));
    });

    test('turns nothing at position 0, where both readings agree', () => {
      expect([...rotate(tableOf([0, 0, 0, 0]))]).toEqual([1, 2, 3, 4]);
    });

    test.each([
      ['a table that is longer than it says', tableOf([1, 0.01, 2, 0.02])],
      ['a negated half', tableOf([-1, -0.01, 1, 0.01])],
      ['negated neighbours', tableOf([-1, 1, -0.01, 0.01])],
      ['padding', { ...tableOf([1, 0.01, 0, 0]), cos: Float32Array.of(Math.cos(1), Math.cos(0.01), 0, 0) }],
      ['a row of both forms, which read differently', { ...tableOf([1, 1, 2, 2, 1, 1, 2, 2]), rotaryDim: 8 }],
    ])('refuses %s', (_, table) => {
      const args = [floats(8), table, { heads: 1, headDim: 8 }];
      for (const { rope } of [nk, reference]) expect(() => rope(...args)).toThrow(/table must hold each angle twice/);
    });
  });

  test.each(TYPES)('convert from %s to every type', (from) => {
    const edges = Float32Array.of(
      0,
      -0,
      0.5,
      -1.5,
      127.9,
      -128.9,
      255.5,
      65519,
      65520,
      6e-8,
      2 ** -25,
      3e9,
      -3e9,
      Infinity,
      NaN,
    );
    const x = nk.convert(Float32Array.of(...edges, ...floats(50, 1, 300)), { from: 'f32', to: from });
    for (const to of TYPES) {
      for (const length of [1, 2, 3, x.length])
        check(nk, { op: 'convert', args: [x.slice(0, length)], options: { from, to } });
    }
  });

  test.each(NON_FINITE)('%d in a row survives quantizing and dequantizing it', (bad) => {
    const x = floats(37).fill(bad, 17, 18);
    const p = nk.chooseQParamsPerRow(x, { cols: 37 });
    expect(allFinite(nk.dequantizePerRow(nk.quantizePerRow(x, p), p))).toBe(false);
  });

  test('argmax takes the first maximum, and refuses NaN', () => {
    expect([
      ...nk.argmax(Float32Array.of(1, 5, 5, 2, 5, -Infinity, -Infinity, -Infinity, -Infinity, -Infinity), { cols: 5 }),
    ]).toEqual([1, 0]);
    expect(() => nk.argmax(Float32Array.of(1, 2, 9, NaN), { cols: 2 })).toThrow(/NaN.*row 1/);
  });
});
