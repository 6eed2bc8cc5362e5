// The reference against answers worked out by hand, in the corners that right-backends.test.js does not reach.
import { describe, expect, test } from 'vitest';
import { BF16, decodeHalf, encodeHalf, F16 } from '../../src/oracle/floats.ts';
import { reference } from '../../src/reference/index.ts';

const floats = (...values) => Float32Array.from(values);
const valuesOf = ({ values }) => [...values].map((value) => value + 0);
const close = (values) => values.map((value) => expect.closeTo(value, 6));
const identity = {
  ...{ rows: 4, cols: 4, bits: 8, blockSize: 16, scales: floats(1, 1, 1, 1) },
  data: Uint8Array.from({ length: 64 }, (_, i) => (i % 17 ? 128 : 129)),
};

describe('int8 activations', () => {
  const x = floats(127, 0.5, 1.5, -2.5);

  test('round ties to even', () =>
    expect(valuesOf(reference.matmul(x, identity, { activations: 'int8-block' }))).toEqual([127, 0, 2, -2]));

  test("may be the caller's own codes and parameters", () => {
    const codes = Int8Array.of(127, 1, 2, -3);
    expect(valuesOf(reference.matmul(x, identity, { activations: 'int8-block', codes }))).toEqual([127, 1, 2, -3]);
    const own = { activations: 'int8-row', qparams: { scales: floats(2), zeroPoints: Int32Array.of(1) } };
    expect(valuesOf(reference.matmul(x, identity, own))).toEqual([128, 0, 2, -2]);
    expect(valuesOf(reference.matmul(x, identity, { ...own, codes }))).toEqual([252, 0, 2, -8]);
  });

  test.each(['int8-block', 'int8-row'])('%s keeps a non-finite input visible', (activations) =>
    expect(valuesOf(reference.matmul(x.with(1, Infinity), identity, { activations }))).toEqual([NaN, NaN, NaN, NaN]),
  );
});

test.each([
  ['executorch-cpu', [0.1, 2 / 255, 6.1e-5, 6.1e-5], [127, 0, -64, -64]],
  ['executorch', [0.1, 2 / 255, 6.1e-5, 6.1e-5], [127, 0, -64, -64]],
  ['pytorch', [2 ** -23, 2 / 255, 0.004 / 255, 2 ** -23], [127, 0, -64, -120]],
  ['torchao', [2 ** -23, 2 / 255, 0.004 / 255, 2 ** -23], [-128, -1, -64, -120]],
])('the %s dialect', (dialect, scales, zeroPoints) => {
  const fit = (...x) => reference.chooseQParamsPerRow(floats(...x), { cols: 2, dialect });
  const got = fit(0, 0, -1, 1, -0.001, 0.003, -1e-6, 3e-6);
  expect(valuesOf(got.scales).map((scale, i) => scale / scales[i])).toEqual(close([1, 1, 1, 1]));
  expect(valuesOf(got.zeroPoints)).toEqual(zeroPoints);
  expect(valuesOf(fit(-3e38, 3e38, NaN, 1).scales).map((scale) => scale / 6e38)).toEqual([...close([1 / 255]), NaN]);
});

describe('GGML blocks', () => {
  const decode = (type, size, cols, bytes) =>
    reference.importGgml(type, Object.assign(new Uint8Array(size), bytes), { rows: 1, cols }).values;
  const [one, two] = [0x3c, 0x40]; // the high bytes of those half floats

  test.each([
    ['Q4_0', 18, 32, { 1: two, 3: 0xf1 }, { 0: -16, 1: -14, 17: 14 }],
    ['Q4_1', 20, 32, { 1: two, 3: one, 5: 0xf1 }, { 0: 1, 1: 3, 17: 31 }],
    ['Q5_0', 22, 32, { 1: one, 4: 2, 7: 0xf1 }, { 1: -15, 17: 15 }],
    ['Q5_1', 24, 32, { 1: one, 3: two, 4: 2, 9: 0xf1 }, { 1: 19, 17: 17 }],
    ['Q8_0', 34, 32, { 1: two, 2: 0x80, 33: 0x7f }, { 0: -256, 31: 254 }],
    // Sub-block 5 has the scale 3 + 16 and the minimum 2 + 32; its codes are the high nibbles from byte 80 on.
    ['Q4_K', 144, 256, { 1: one, 3: two, 5: 0x40, 9: 0x80, 13: 0x23, 81: 0x70 }, { 160: -68, 161: 65 }],
    ['Q5_K', 176, 256, { 1: one, 13: 0x03, 17: 0x20, 113: 0x70 }, { 160: 0, 161: 69 }],
    ['Q6_K', 210, 256, { 97: 0x50, 161: 0xc0, 206: 0xfe, 209: one }, { 224: 64, 225: -42 }],
  ])('%s', (type, size, cols, bytes, want) => expect({ ...decode(type, size, cols, bytes) }).toMatchObject(want));
});

test('rope scalings change the slow pairs, and all but linear leave the fast ones', () => {
  const atPosition1 = (scaling) => {
    const { cos, sin } = reference.ropeTable({ rotaryDim: 4, length: 2, base: 1e8, scaling });
    const angles = [2, 3].map((i) => Math.atan2(sin.values[i], cos.values[i]));
    return [angles[0], angles[1] * 1e4, cos.values[0]];
  };
  const stretch = { factor: 4, originalLength: 512 };
  expect(atPosition1(undefined)).toEqual(close([1, 1, 1]));
  expect(atPosition1({ type: 'linear', factor: 4 })).toEqual(close([0.25, 0.25, 1]));
  expect(atPosition1({ type: 'divisors', divisors: floats(2, 5) })).toEqual(close([0.5, 0.2, 1]));
  expect(atPosition1({ type: 'llama3', ...stretch, lowFreqFactor: 1, highFreqFactor: 4 })).toEqual(close([1, 0.25, 1]));
  expect(atPosition1({ type: 'yarn', ...stretch })).toEqual(close([1, 0.25, 1 + 0.1 * Math.log(4)]));
});

test('attention takes head-major keys and an additive mask, and never reads a hidden key', () => {
  const options = { heads: 2, headDim: 1, kvLayout: 'head-major', mask: floats(0, Math.log(3), -Infinity) };
  const [k, v] = [floats(0, 0, NaN, 0, 0, NaN), floats(4, 8, NaN, 40, 80, NaN)];
  expect(valuesOf(reference.attention([1, 1], k, v, options))).toEqual([expect.closeTo(7, 6), expect.closeTo(70, 5)]);
});

test('rmsNorm returns the new residual, and leaves its arguments alone', () => {
  const residual = floats(2, 2);
  const expected = reference.rmsNorm(floats(1, -5), floats(1, 2), { eps: 0, residual });
  expect([valuesOf(expected), valuesOf(expected.residual), [...residual]]).toEqual([
    [1, -2],
    [3, -3],
    [2, 2],
  ]);
});

test.each([
  ['f32', 'f16', floats(1 + 2 ** -11, 1 + 3 * 2 ** -11, 2 ** -25, 65519, 65520), [1, 1 + 2 ** -9, 0, 65504, Infinity]],
  ['i32', 'bf16', Int32Array.of(2 ** 24 + 2 ** 16, 2 ** 24 + 2 ** 16 + 1), [2 ** 24, 2 ** 24 + 2 ** 17]],
  ['f32', 'i8', floats(-1.9, 200, -Infinity, NaN), [-1, 127, -128, 0]],
  ['bf16', 'u8', Uint16Array.of(0x4040, 0xbf80), [3, 0]],
])('converts %s to %s', (from, to, x, want) => expect(valuesOf(reference.convert(x, { from, to }))).toEqual(want));

test.each([F16, BF16])('every finite half float encodes to its own bits: %o', (format) => {
  const changed = [...Array(0x8000).keys()].filter((bits) => {
    const value = decodeHalf(bits, format);
    return Number.isFinite(value) && encodeHalf(value, format) !== bits;
  });
  expect(changed).toEqual([]);
});

test.each([
  [/x must have a length that is a multiple of 4/, () => reference.matmul([1], identity)],
  [/w must be plain data/, () => reference.matmul([1], { rows: 1, cols: 1 })],
  [
    /activations must be "f32"/,
    () => reference.matmul([1], { rows: 1, cols: 1, data: floats(1) }, { activations: 'int8-row' }),
  ],
  [/codes must have length 4/, () => reference.matmul([1, 2, 3, 4], identity, { activations: 'int8-row', codes: [1] })],
  [/indices\[1\]/, () => reference.gather(identity, [0, 4])],
  [/unknown key epsilon/, () => reference.rmsNorm([1], [1], { epsilon: 1 })],
  [
    /position must be/,
    () =>
      reference.rope([1, 2], reference.ropeTable({ rotaryDim: 2, length: 1 }), { heads: 1, headDim: 2, position: 1 }),
  ],
  [/scaling.factor/, () => reference.ropeTable({ rotaryDim: 2, length: 1, scaling: { type: 'linear' } })],
  [
    /kvHeads must be a divisor/,
    () => reference.attention([1, 1, 1], [1, 1], [1, 1], { heads: 3, kvHeads: 2, headDim: 1 }),
  ],
  [/mask must be a Uint8Array/, () => reference.attention([1], [1], [1], { heads: 1, headDim: 1, mask: [1] })],
  [/x must hold no NaN/, () => reference.argmax([1, NaN], { cols: 2 })],
])('refuses with %s', (message, run) => expect(run).toThrow(message));
