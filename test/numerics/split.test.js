import { describe, expect, test } from 'vitest';
import { Random } from '../../src/common/random.ts';
import { planAttentionBuffer, PRESETS } from '../../src/numerics/index.ts';
import { countPieces } from '../../src/numerics/split.ts';
import { StandIn } from '../../src/numerics/stand-in.ts';
import { planVariant } from '../../src/numerics/variant.ts';
import { folderOf, load, logitsOf, relativeError } from '../llm/helpers.js';
import { BUILDS, expectSameBits } from '../support/kernels.js';
import { labOf } from './helpers.js';

describe('feature splitting', () => {
  const [{ nk }] = BUILDS;
  const info = { name: 'layers.0.w2', group: 'w2', layer: 0, rows: 600, cols: 128 };
  const random = new Random(1);
  const [x, data, bias] = [5 * 128, 600 * 128, 600].map((length) => random.floats(length));
  const standIn = (variant) =>
    new StandIn(nk, nk.pack({ rows: 600, cols: 128, data }), planVariant(variant, [info])[0]);
  const multiply = (variant, route) => standIn(variant).multiply(x, bias, route, () => {});
  const perChannel = { blockSize: 'channel' };

  test.each(['f32', 'int8-block', 'int8-row'])('an out-split changes no bit, with %s', (route) => {
    const whole = nk.matmul(x, nk.pack(nk.quantizeBlocks(data, { cols: 128, blockSize: 128 })), {
      activations: route,
      bias,
    });
    expectSameBits(multiply({ quantize: perChannel, split: { out: { target: 300, maxPieces: 4 } } }, route), whole);
  });

  test('an in-split with per-channel scales is group quantization', () => {
    const variant = { quantize: perChannel, split: { in: { target: 32, maxPieces: 4 } } };
    const grouped = nk.pack(nk.quantizeBlocks(data, { cols: 128, blockSize: 32 }));
    const pieces = standIn(variant).pieces[0].map((piece) => nk.dequantizeBlocks(piece));
    expectSameBits(
      data.map((_, i) => pieces[(i >> 5) % 4][(i >> 7) * 32 + (i % 32)]),
      nk.dequantizeBlocks(grouped),
    );
    expectSameBits(multiply(variant, 'int8-block'), nk.matmul(x, grouped, { activations: 'int8-block', bias }));
    // Float activations sum the same products in another order.
    expect(relativeError(multiply(variant, 'f32'), nk.matmul(x, grouped, { bias }))).toBeLessThan(1e-6);
  });

  test('on a model, an out-split scores exactly as the whole', async () => {
    const split = { out: { target: 16, maxPieces: 2 } };
    const [whole, pieces] = await (
      await labOf()
    ).measure({
      whole: { quantize: perChannel },
      pieces: { quantize: perChannel, split: ({ layer }) => (layer === undefined ? undefined : split) },
    });
    expect([pieces.meanKL, pieces.sample]).toEqual([whole.meanKL, whole.sample]);
  });

  test('a remainder is an error that names sizes that work', () => {
    const pieces = (features, target) => countPieces('w1', features, { target, maxPieces: 4 });
    expect([pieces(8192, 2048), pieces(16384, 2048), pieces(100, 2048)]).toEqual([4, 4, 1]);
    expect(() => pieces(8096, 2048)).toThrow(
      '8096 features do not split into 3 equal pieces; a target of 2024, 4048, 8096 would work',
    );
    expect([2024, 4048, 8096].map((target) => pieces(8096, target))).toEqual([4, 2, 1]);
  });

  test('the custom preset splits the feed-forward, and quantizes the pieces', () => {
    const shapes = {
      embedding: [128256, 2048],
      q: [2048, 2048],
      w1: [8192, 2048],
      w2: [2048, 8192],
      lm_head: [128256, 2048],
    };
    const plans = planVariant(
      PRESETS.custom,
      Object.entries(shapes).map(([group, [rows, cols]]) => ({ name: group, group, rows, cols })),
    );
    const perPiece = { bits: 4, blockSize: 2048, symmetric: true };
    expect(plans.map((plan) => plan && [plan.outPieces, plan.inPieces, plan.quantization])).toEqual([
      undefined,
      [1, 1, perPiece],
      [4, 1, perPiece],
      [1, 4, perPiece],
      [1, 1, perPiece],
    ]);
  });
});

describe('the attention buffer planner', () => {
  const plan = (options) =>
    planAttentionBuffer({ heads: 32, sequence: 2048, context: 2048, elementLimit: 2 ** 27, ...options });

  test.each([2048, 2047, 2045, 2044])('a sequence of %i, padded, becomes 2044', (sequence) => {
    expect(plan({ sequence })).toEqual({ chunkLength: 2044, elements: 32 * 2044 * 2048, bytes: 4 * 32 * 2044 * 2048 });
  });

  test('a sequence that fits is kept', () =>
    expect(plan({ sequence: 33, bytesPerElement: 2 })).toMatchObject({ chunkLength: 33, bytes: 2 * 32 * 36 * 2048 }));

  test('where none fits, the error gives a limit that would', () => {
    expect(() => plan({ elementLimit: 2 ** 18 })).toThrow(/no chunk fits.*at least 327680/);
    expect(plan({ elementLimit: 327680 }).chunkLength).toBe(4);
  });

  test('its result is a chunkLength', async () => {
    const { chunkLength } = plan({ heads: 4, context: 64, elementLimit: 2000 });
    expectSameBits(await logitsOf(await load(folderOf(), { chunkLength })), await logitsOf(await load(folderOf())));
  });
});
