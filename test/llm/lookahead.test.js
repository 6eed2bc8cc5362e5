import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { Drafter } from '../../src/llm/run/drafter.js';
import { tinyModel } from '../support/models.js';
import { folderOf, load, someIds, tokensOf } from './helpers.js';

// With so few tokens the text soon repeats, and branches are accepted wholly, partly and not at all.
const VOCABULARY = 12;
const source = folderOf(tinyModel({ vocab_size: VOCABULARY }, 3), { tokenizer: false });
const token = fc.integer({ min: 0, max: VOCABULARY - 1 });

describe('lookahead', () => {
  it.each([undefined, { bits: 4 }])('equals greedy in tokens, ending and cache (%o)', async (quantize) => {
    const model = await load(source, { quantize, contextLength: 90, chunkLength: 48 });
    const [plain, ahead] = [model.session(), model.session()];
    const settings = fc.record({
      prompt: fc.array(token, { minLength: 1, maxLength: 60, size: 'max' }),
      maxTokens: fc.integer({ min: 1, max: 100 }),
      stopTokens: fc.oneof(fc.constant([]), fc.array(token, { maxLength: 1 })),
      lookahead: fc.oneof(
        fc.constant(true),
        fc.record({ ngramSize: fc.integer({ min: 2, max: 5 }), windowSize: fc.nat(7), verifications: fc.nat(4) }),
      ),
    });
    let saved = 0;
    const property = fc.asyncProperty(settings, async ({ prompt, lookahead, ...limits }) => {
      for (const session of [plain, ahead]) session.rewind(0);
      expect(await tokensOf(ahead, prompt, { ...limits, lookahead })).toEqual(await tokensOf(plain, prompt, limits));
      expect([ahead.position, ahead.stats.stopped]).toEqual([plain.position, plain.stats.stopped]);
      saved += plain.stats.steps - ahead.stats.steps;
      for (const session of [plain, ahead]) session.rewind(Math.min(session.position, 89));
      expect(await ahead.forward([1])).toEqual(await plain.forward([1]));
    });
    await fc.assert(property, { seed: 5, numRuns: 60 });
    expect(saved).toBeGreaterThan(50);
  });

  it('leaves a right cache wherever the caller breaks off', async () => {
    const model = await load(source);
    const prompt = someIds(6).map((id) => id % VOCABULARY);
    const greedy = await tokensOf(model.session(), prompt, { maxTokens: 60 });
    for (let taken = 40; taken < 48; taken++) {
      const session = model.session();
      const generator = session.generate(prompt, { lookahead: true, stopTokens: [] });
      for (let i = 0; i < taken; i++) await generator.next();
      expect(await session.forward([2, 3])).toEqual(
        await model.session().forward([...prompt, ...greedy.slice(0, taken), 2, 3]),
      );
    }
  });
});

describe('adaptive lookahead', () => {
  /** The passes and rows that it spends on writing `text` after its first 20 tokens. */
  function spentOn(text) {
    const drafter = new Drafter(20);
    const spent = { passes: 0, rows: 0 };
    for (let length = 20; length < text.length; length++, spent.passes++) {
      const guesses = drafter.guess(text.slice(0, length), 128, text.length - length);
      spent.rows += guesses?.ids.length ?? 1;
      if (guesses) length += drafter.keep(guesses, text.slice(length)).length;
    }
    return spent;
  }
  const noise = (count, kinds) => fc.sample(fc.noBias(fc.nat(kinds - 1)), { seed: 1, numRuns: count });

  it.each([4, 30, 1000])('wastes few rows on a random text of %i kinds of token', (kinds) => {
    const { passes, rows } = spentOn(noise(420, kinds));
    expect(rows - passes).toBeLessThan(20);
  });

  it('takes long strides through a text that repeats, also after many wrong guesses', () => {
    const start = noise(200, 4);
    const { passes, rows } = spentOn([...start, ...start, ...start]);
    expect(passes).toBeLessThan(180 + 400 / 5);
    expect(rows).toBeLessThan(580 * 1.05);
  });

  it('guesses the fixed parts of like lines, and not their names', () => {
    const lines = Array.from({ length: 30 }, (_, name) => [1, 100 + name, 2, 3, 4, 5, 6, 7, 8, 9]);
    const { passes, rows } = spentOn(lines.flat());
    expect(passes).toBeLessThan(28 * 4);
    expect(rows).toBeLessThan(280 * 1.05);
  });

  it('works with passes of one row', async () => {
    const model = await load(source, { chunkLength: 1 });
    const tokens = await tokensOf(model.session(), [1, 2], { maxTokens: 40, lookahead: true });
    expect(tokens).toEqual(await tokensOf(model.session(), [1, 2], { maxTokens: 40 }));
  });
});
