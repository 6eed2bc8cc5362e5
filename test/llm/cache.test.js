import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { CACHE_BITS } from '../../src/encodings/cache-widths.ts';
import { inspectModel } from '../../src/llm/index.js';
import { tinyModel } from '../support/models.js';
import { folderOf, load, logitsOf, nk, relativeError, someIds, tokensOf } from './helpers.js';

const source = folderOf(tinyModel());
const WINDOWED = { model_type: 'qwen2', use_sliding_window: true, sliding_window: 9, max_window_layers: 1 };

describe('cacheBits', () => {
  it('is 32 by default, and a narrower cache moves the logits a little', async () => {
    const [unset, wide, half, byte] = await Promise.all(
      [undefined, 32, 16, 8].map(async (cacheBits) => logitsOf(await load(source, { cacheBits }), someIds(40))),
    );
    expect(unset).toEqual(wide);
    const [halfError, byteError] = [half, byte].map((logits) => relativeError(logits, wide));
    expect(halfError).toBeGreaterThan(0);
    expect(halfError).toBeLessThan(1e-3);
    expect(byteError).toBeGreaterThan(10 * halfError);
    expect(byteError).toBeLessThan(0.05);
  });

  it('refuses other widths', async () => {
    await expect(load(source, { cacheBits: 4 })).rejects.toThrow(/cacheBits must be one of 32, 16, 8, got 4/);
  });

  it.each(CACHE_BITS)('takes the memory that inspectModel foretells at %i', async (cacheBits) => {
    const options = { cacheBits, contextLength: 256, chunkLength: 64 };
    const { config, cacheBytes, sessionBytes } = await inspectModel(source, options);
    const headBytes = (config.headDim * cacheBits) / 8 + (cacheBits < 32 ? 4 : 0);
    expect(cacheBytes).toBe(config.layers * (128 + 2 * 256 * config.kvHeads * headBytes));
    const model = await load(source, options);
    const before = nk.memoryUsage().usedBytes;
    const session = model.session();
    await session.forward(someIds(256));
    expect((nk.memoryUsage().usedBytes - before) / sessionBytes).toBeCloseTo(1, 1);
  });
});

describe('a layer with a window', () => {
  it('holds no more in a longer context', async () => {
    const windowed = folderOf(tinyModel({ ...WINDOWED, max_window_layers: 0 }));
    const [short, long] = await Promise.all(
      [100, 256].map((contextLength) => inspectModel(windowed, { contextLength, chunkLength: 8 })),
    );
    expect(long.cacheBytes).toBe(short.cacheBytes);
  });

  it.each([32, 8])('gives the bits of a full cache through rewinds and lookahead, at %i bits', async (cacheBits) => {
    const windowed = folderOf(tinyModel({ ...WINDOWED, vocab_size: 12 }, 3), { tokenizer: false });
    const options = { cacheBits, contextLength: 200 };
    const sliding = (await load(windowed, { ...options, chunkLength: 12 })).session();
    const full = (await load(windowed, { ...options, chunkLength: 200 })).session();
    const turn = fc.record({
      back: fc.oneof(fc.nat(14), fc.nat(80)),
      prompt: fc.array(fc.nat(11), { minLength: 1, maxLength: 30, size: 'max' }),
      maxTokens: fc.integer({ min: 1, max: 20 }),
      lookahead: fc.constantFrom(false, true, { ngramSize: 3, windowSize: 4, verifications: 2 }),
    });
    for (const { back, prompt, maxTokens, lookahead } of fc.sample(turn, { seed: 2, numRuns: 40 })) {
      const position = Math.min(Math.max(full.position - back, 0), 140);
      for (const session of [sliding, full]) session.rewind(position);
      expect(await tokensOf(sliding, prompt, { maxTokens, lookahead })).toEqual(
        await tokensOf(full, prompt, { maxTokens }),
      );
      expect(await sliding.forward([1])).toEqual(await full.forward([1]));
    }
  });

  it('is not run again after a short rewind', async () => {
    const session = (await load(folderOf(tinyModel(WINDOWED)), { chunkLength: 12 })).session();
    const stepsAfter = async (back) => {
      session.rewind(0);
      await session.forward(someIds(100));
      session.rewind(100 - back);
      await tokensOf(session, [1], { maxTokens: 1 });
      return session.stats.steps;
    };
    expect([await stepsAfter(12), await stepsAfter(13)]).toEqual([1, 8]);
  });
});
