import { describe, expect, test } from 'vitest';
import { dot, toHalf } from '../../src/numerics/half.ts';
import { openLab, sweepNormForms } from '../../src/numerics/index.ts';
import { decodeHalf, F16, roundToFormat } from '../../src/oracle/floats.ts';
import { blobOf, nk } from '../llm/helpers.js';
import { ggufContents } from '../support/models-gguf.js';
import { tinyModel } from '../support/models.js';
import { IDS, labOf, scaledModel } from './helpers.js';

test('toHalf rounds at, beside and between every half as the definition does', () => {
  for (let bits = 0; bits < 0x7c00; bits++) {
    const [low, high] = [decodeHalf(bits), Math.min(decodeHalf(bits + 1), 65536)];
    const tie = (low + high) / 2;
    for (const value of [low, tie, tie * (1 + 2 ** -50), tie * (1 - 2 ** -50), -tie]) {
      if (toHalf(value) !== roundToFormat(value, F16)) expect.fail(`${value} gives ${toHalf(value)}`);
    }
  }
  expect([NaN, Infinity, -1e9].map(toHalf)).toEqual([NaN, Infinity, -Infinity]);
});

test('a sum in halves stalls at 2048', () => {
  const ones = new Float32Array(3000).fill(1);
  expect([true, false].map((inHalf) => dot(inHalf, ones, 0, ones, 0, 3000))).toEqual([2048, 3000]);
});

describe('the sweep of norm forms', () => {
  const rows = sweepNormForms({ width: 64, magnitudes: [0, 1e-4, 1, 255, 256, 9000] });
  const at = (magnitude, form) => rows.find((row) => row.magnitude === magnitude && row.form === form);

  test('squares overflow from 256, where the L2 forms hold until x·√n does', () => {
    expect(at(255, 'mean-square').error).toBeLessThan(2e-3);
    expect(at(256, 'mean-square')).toMatchObject({ overflow: { operation: 'norm squares' }, error: expect.closeTo(1) });
    expect(at(256, 'l2').error).toBeLessThan(2e-3);
    expect(at(9000, 'l2-floor').overflow.operation).toBe('norm x·√n');
  });

  test('the squares of a small row vanish', () =>
    expect(at(1e-4, 'mean-square').vanished.operation).toBe('norm squares'));

  test('a zero row gives NaN only without the floor', () => {
    expect(['mean-square', 'l2', 'l2-floor'].map((form) => at(0, form).error)).toEqual([0, undefined, 0]);
  });
});

describe('a model in halves', () => {
  const forms = (options) =>
    Object.fromEntries(['f32', 'mean-square', 'l2', 'l2-floor'].map((norm) => [norm, { half: { norm, ...options } }]));

  test.each(['llama', 'qwen2', 'qwen3'])('a tame %s stays close, and loses more with half sums', async (type) => {
    const lab = await labOf(tinyModel({ model_type: type }));
    const [rounded, summed] = [await lab.measure(forms()), await lab.measure(forms({ accumulate: true }))];
    rounded.forEach(({ meanKL, nonFinite }, i) => {
      expect(nonFinite).toBeUndefined();
      expect([0 < meanKL, meanKL < summed[i].meanKL, summed[i].meanKL < 1e-3]).not.toContain(false);
    });
  });

  test('weights that are stored as halves give what their F32 form gives, time after time', async () => {
    const scoresOf = async (type) => {
      const lab = await openLab(blobOf(ggufContents(tinyModel(), type)), { kernels: nk, ids: IDS });
      return lab.measure(forms()).finally(() => lab.dispose());
    };
    expect(await scoresOf('F16')).toEqual(await scoresOf('F32'));
  });

  test('attention in halves keeps to a sliding window', async () => {
    const lab = await labOf(tinyModel({ model_type: 'mistral', sliding_window: 5 }));
    expect((await lab.measure({ half: { half: {} } }))[0].meanKL).toBeLessThan(1e-4);
  });

  test('a large residual breaks only the mean of squares, in the next norm', async () => {
    const lab = await labOf(scaledModel({ 'layers.0.mlp.down_proj': 256 }));
    expect(lab.headroom[0].largestResidual).toBeGreaterThan(256);
    const [f32, meanSquare, l2] = await lab.measure(forms());
    expect(meanSquare.overflow).toEqual({ layer: 1, operation: 'attention_norm squares' });
    expect(meanSquare.meanKL).toBeGreaterThan(0.1);
    expect([f32.overflow, l2.overflow, l2.meanKL < 1e-3]).toEqual([undefined, undefined, true]);
  });

  test.each([
    ['attention scores', { 'layers.1.self_attn.q_proj': 128, 'layers.1.self_attn.k_proj': 128 }],
    ['swiglu', { 'layers.1.mlp.gate_proj': 128, 'layers.1.mlp.up_proj': 128, 'layers.1.mlp.down_proj': 2 ** -8 }],
  ])('an overflow in %s is named, and the headroom foretells it', async (operation, factors) => {
    const lab = await labOf(scaledModel(factors));
    expect(lab.headroom.map(({ layer, headroom }) => [layer, headroom < 1])).toEqual([
      [0, false],
      [1, true],
      [undefined, false],
    ]);
    expect(lab.headroom[1].operation).toBe(operation);
    for (const measured of await lab.measure({ rounded: { half: {} }, summed: { half: { accumulate: true } } })) {
      expect([measured.overflow, measured.nonFinite, measured.meanKL]).toEqual([
        { layer: 1, operation },
        { layer: 1, operation },
        undefined,
      ]);
    }
  });

  test('a result that vanishes is named', async () => {
    const lab = await labOf(scaledModel({ 'layers.1.mlp.gate_proj': 2 ** -15, 'layers.1.mlp.up_proj': 2 ** -15 }));
    expect((await lab.measure({ half: { half: {} } }))[0].vanished).toEqual({ layer: 1, operation: 'swiglu' });
  });
});
