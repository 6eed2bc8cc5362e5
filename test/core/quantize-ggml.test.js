import { describe, expect, onTestFinished, test } from 'vitest';
import { Random } from '../../src/common/random.ts';
import { ENCODINGS, QUANTIZER_TYPES } from '../../src/encodings/ggml-encodings.ts';
import { createKernels } from '../../src/core/index.ts';
import { BUILDS } from '../support/kernels.js';

const [{ nk }] = BUILDS;
const [rows, cols] = [8, 512];
const random = new Random(1);
/** Bell-shaped, as trained weights are. */
const w = Float32Array.from({ length: rows * cols }, () => 0.1 * (random.next() + random.next() + random.next() - 1.5));
const importance = Float32Array.from({ length: cols }, () => 2 ** (8 * random.next()));

/** The decoders share nothing with the quantizer's tables. */
const decode = (ggmlType, data) => nk.dequantizeBlocks({ ggmlType, rows, cols, data });
const errorOf = (values) => w.reduce((sum, value, i) => sum + importance[i % cols] * (value - values[i]) ** 2, 0);

/** Each group spread over the levels by its ends, with scales that are not even rounded. */
function plainRounding({ group, levels: [lowest, highest], hasOffset }) {
  return w.map((value, i) => {
    const values = w.subarray(i - (i % group), i - (i % group) + group);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const [scale, offset] = hasOffset ? [(high - low) / highest, low] : [(-low > high ? low : high) / lowest, 0];
    return scale * Math.min(Math.round((value - offset) / scale), highest) + offset;
  });
}

describe.each(QUANTIZER_TYPES)('%s', (ggmlType) => {
  const encoding = ENCODINGS[ggmlType];
  const quantize = (values, options) => nk.quantizeGgml(values, { ggmlType, cols, ...options });

  test('loses less with importances than without, and less than plain rounding to as many even levels', () => {
    const weighted = errorOf(decode(ggmlType, quantize(w, { importance })));
    const plain = plainRounding(encoding.isUneven ? ENCODINGS.Q4_0 : encoding);
    expect(weighted).toBeLessThan(0.95 * errorOf(decode(ggmlType, quantize(w))));
    expect(weighted).toBeLessThan(0.85 * errorOf(plain));
  });

  test('takes only the ratios of importances, and all zeros as all alike', () => {
    const scaled = (factor) => quantize(w, { importance: importance.map((value) => value * factor) });
    for (const factor of [2 ** -100, 2 ** 100]) expect(scaled(factor)).toEqual(scaled(1));
    expect(errorOf(decode(ggmlType, scaled(0))) / errorOf(decode(ggmlType, quantize(w)))).toBeCloseTo(1, 1);
  });

  test('keeps zeros, and turns a block that it cannot hold into NaN', () => {
    const zeros = new Float32Array(rows * cols);
    expect(decode(ggmlType, quantize(zeros)).every((value) => value === 0)).toBe(true);
    for (const bad of [NaN, -Infinity, 1e12, 3e38]) {
      const isNaN = Array.from(decode(ggmlType, quantize(w.with(encoding.values + 3, bad))), Number.isNaN);
      expect(isNaN).toEqual(Array.from(w, (_, i) => Math.floor(i / encoding.values) === 1));
    }
  });
});

test('every build and count of threads gives the same bytes', async () => {
  const threaded = await createKernels({ threads: 2 });
  onTestFinished(() => threaded.dispose());
  const large = random.floats(150 * cols);
  for (const ggmlType of QUANTIZER_TYPES) {
    const [first, ...others] = [...BUILDS.map((build) => build.nk), threaded].map((kernels) =>
      Buffer.from(kernels.quantizeGgml(large, { ggmlType, cols, importance })),
    );
    for (const other of others) expect(other.equals(first), ggmlType).toBe(true);
  }
});

test.each([
  [{ ggmlType: 'Q4_K_M' }, /ggmlType must be one of "Q4_0"/],
  [{ ggmlType: 'Q4_K', cols: 64 }, /cols must be a multiple of 256 for Q4_K, got 64/],
  [{ importance: importance.with(7, -1) }, /importance must be finite and at least 0, got -1/],
  [{ importance: importance.with(7, NaN) }, /importance must be finite and at least 0, got NaN/],
])('refuses %#', (options, message) => {
  expect(() => nk.quantizeGgml(w, { ggmlType: 'Q4_0', cols, ...options })).toThrow(message);
});
