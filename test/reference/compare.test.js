import { describe, expect, test } from 'vitest';
import { Random } from '../../src/common/random.ts';
import { compare, reference } from '../../src/reference/index.ts';
import { f16, plainBackend } from './plain-backend.js';

const floats = (...values) => Float32Array.from(values);
const half = { precision: 'f16' };

function product(cols, fill) {
  const random = new Random(cols);
  const make = (length) => (fill ? Float32Array.from({ length }, (_, i) => fill(i % cols)) : random.floats(length));
  const args = [make(4 * cols), { rows: 8, cols, data: make(8 * cols).map(fill ? Math.abs : Number) }];
  return { args: [...args, { activations: 'f32' }], expected: reference.matmul(...args) };
}

test('says how many outputs are wrong, by how much and where', () => {
  const expected = reference.softmax(new Float32Array(8), { cols: 4 });
  const got = Float32Array.from(expected.values).with(1, 0.5).with(6, 1.25).with(7, NaN);
  const { worst, ...figures } = compare(got, expected);
  expect(figures).toEqual({
    ok: false,
    count: 8,
    wrong: 3,
    maxError: 1,
    maxRatio: Infinity,
    nmse: 17 / 7,
    nonFinite: 1,
  });
  expect(worst.map(({ at, got, want }) => [at, got, want])).toEqual([
    [[1, 3], NaN, 0.25],
    [[1, 2], 1.25, 0.25],
    [[0, 1], 0.5, 0.25],
  ]);
});

describe('the bound of a long sum', () => {
  test('is tight enough in f32 to see one term of 4096, or inputs rounded to f16', () => {
    const { args, expected } = product(4096);
    const [x, w, options] = args;
    expect(compare(plainBackend().matmul(...args), expected).ok).toBe(true);
    expect(compare(plainBackend({ columns: () => 4095 }).matmul(...args), expected).wrong).toBeGreaterThan(28);
    expect(compare(plainBackend().matmul(x.map(f16), w, options), expected).ok).toBe(false);
  });

  test('passes f16 sums, but not zeros or a sum that has stalled', () => {
    const { args, expected } = product(4096);
    expect(compare(plainBackend({ round: f16 }).matmul(...args), expected, half).ok).toBe(true);
    expect(compare(new Float32Array(32), expected, half).ok).toBe(false);
    const ones = product(4096, () => 1);
    const stalled = plainBackend({ round: f16 }).matmul(...ones.args);
    expect([stalled[0], compare(stalled, ones.expected, half).ok]).toEqual([2048, false]);
  });

  test.each([
    ['equal terms, whose roundings all lean one way', () => 0.1],
    ['terms that rise and then cancel', (k) => (k < 4096 ? 0.3 : k < 5120 ? -0.6 : 0)],
    ['two outliers that cancel', (k) => (k === 0 ? 100 : k === 8191 ? -100 : Math.sin(k) / 8)],
  ])('holds for %s', (_, fill) => {
    const { args, expected } = product(8192, fill);
    for (const lanes of [1, 16]) expect(compare(plainBackend({ lanes }).matmul(...args), expected).ok).toBe(true);
  });
});

test('the magnitude is the sum of absolute terms', () => {
  const expected = reference.matmul(floats(1, -2), { rows: 1, cols: 2, data: floats(3, 4) }, { bias: floats(-1) });
  expect([expected.values[0], expected.magnitude[0], expected.shape]).toEqual([-6, 12, [1, 1]]);
});

test('an Expected of your own gets the worst case of its terms', () => {
  const own = { values: Float64Array.of(1), magnitude: Float64Array.of(1), shape: [1] };
  expect([1, 100].map((terms) => compare([1 + 2 ** -18], { ...own, terms }).ok)).toEqual([false, true]);
});

test('a NaN input must show, in its own row', () => {
  const expected = reference.rmsNorm(floats(NaN, 1, Infinity, 1, 1, 1), floats(1, 1), { eps: 0 });
  const judged = (...got) => compare(floats(...got), expected).ok;
  expect([judged(NaN, NaN, NaN, 0, 1, 1), judged(NaN, NaN, NaN, NaN, 1, 1)]).toEqual([true, true]);
  expect([judged(0, 0, NaN, 0, 1, 1), judged(NaN, NaN, 1, 0, 1, 1), judged(NaN, NaN, NaN, 0, NaN, 1)]).not.toContain(
    true,
  );
});

test('beside an infinity, neither another number nor the other infinity is right', () => {
  const normed = reference.rmsNorm(floats(Infinity, 1), floats(1, 1));
  expect([0, NaN, 7].map((got) => compare([NaN, got], normed).ok)).toEqual([true, true, false]);
  const sum = reference.add([Infinity], [1]);
  expect([Infinity, NaN, -Infinity].map((got) => compare([got], sum).ok)).toEqual([true, true, false]);
});

test('a residual that comes with the result is judged too', () => {
  const expected = reference.rmsNorm([1], [1], { eps: 0, residual: [2] });
  expect(compare({ data: [1], residual: [3] }, expected)).toMatchObject({ ok: true, count: 2 });
  expect(compare({ data: [1], residual: [2] }, expected).worst).toMatchObject([{ output: 'residual', want: 3 }]);
});

test('a query that sees nothing must give zeros', () => {
  const expected = reference.attention([1], [1], [1], { heads: 1, headDim: 1, mask: Uint8Array.of(0) });
  expect([0, 1e-9, NaN].map((got) => compare([got], expected).ok)).toEqual([true, false, false]);
});

test('an infinity is right only where the truth is past the largest number', () => {
  const expected = reference.add([60000, 1], [60000, 1]);
  expect(compare([Infinity, 2], expected, half).ok).toBe(true);
  expect([compare([-Infinity, 2], expected, half).ok, compare([Infinity, 2], expected).ok]).toEqual([false, false]);
});

test('reads half floats, Tensors, quantized weights and results in parts', () => {
  expect(compare(Uint16Array.of(0x3e00), reference.add([1], [0.5]), half).maxError).toBe(0);
  expect(compare(Uint16Array.of(0x3fc0), reference.convert(floats(1.5), { from: 'f32', to: 'bf16' })).ok).toBe(true);
  expect(compare({ data: floats(1.5) }, reference.add([1], [0.5])).ok).toBe(true);
  const q = reference.quantizeBlocks([1, 2, 3], { cols: 3 });
  expect([compare(q, q).ok, compare({ ...q, scales: floats(1) }, q).ok]).toEqual([true, false]);
  const { worst } = compare({ scales: [1], zeroPoints: [-127] }, reference.chooseQParamsPerRow([255], { cols: 1 }));
  expect(worst).toEqual([{ output: 'zeroPoints', at: [0], got: -127, want: -128, bound: 0 }]);
});

test.each([
  [/got must have length 1/, (expected) => compare([1, 2], expected)],
  [/got must be an array/, (expected) => compare(undefined, expected)],
  [/got\[0\] must be a number, got null/, () => compare(JSON.parse(JSON.stringify([NaN])), reference.add([1], [-1]))],
  [
    /magnitude\[0\] must be a sum of absolute/,
    () => compare([9], { values: floats(-1), magnitude: floats(-1), shape: [1] }),
  ],
  [/expected must be an object/, (expected) => compare([2], expected.values)],
  [/expected must be a result of the reference/, () => compare([2], {})],
  [/precision must be one of/, (expected) => compare([2], expected, { precision: 'f64' })],
  [/unknown key tolerance/, (expected) => compare([2], expected, { tolerance: 1 })],
])('refuses with %s', (message, run) => expect(() => run(reference.add([1], [1]))).toThrow(message));
