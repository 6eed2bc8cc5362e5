import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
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
      lookahead: fc.record({
        ngramSize: fc.integer({ min: 2, max: 5 }),
        windowSize: fc.nat(7),
        verifications: fc.nat(4),
      }),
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
