import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { inspectModel } from '../../src/llm/index.js';
import { TextCodec } from '../../src/text/codec.js';
import { asFiles, hubFiles, tinyModel } from '../support/models.js';
import { FOLDER_CASES, TEXTS } from '../support/text-cases.js';
import { SAMPLE } from '../support/text-vocabularies.js';
import { tokenized, vocabularyOf } from '../support/text.js';
import { load } from '../llm/helpers.js';

/** From transformers, by test/models/text.test.js. */
const kept = JSON.parse(readFileSync(new URL('kept-text.json', import.meta.url))).folders;
const codecOf = async (name, files) => new TextCodec(await vocabularyOf({ ...FOLDER_CASES[name], ...files }));

it.each(Object.keys(FOLDER_CASES))("gives transformers' ids and named tokens for %s", async (name) => {
  expect(await tokenized(FOLDER_CASES[name], TEXTS)).toEqual(kept[name]);
});

it("keeps a file's own splitting, where transformers' GPT2Tokenizer drops it", async () => {
  const codec = await codecOf('Digits', { 'tokenizer_config.json': '{ "tokenizer_class": "GPT2Tokenizer" }' });
  expect(codec.encode(SAMPLE).join(' ')).toBe(kept.Digits.ids[0]);
});

it.each(['tokenizer.json alone', 'a post-processor that adds EOS', 'Gemma 3 with no class', 'Digits'])(
  'decodes what it encoded for %s',
  async (name) => {
    const codec = await codecOf(name);
    for (const text of [SAMPLE, '\uFEFFa', ' ']) expect(codec.decode(codec.encode(text))).toBe(text);
  },
);

it.each(['LlamaTokenizer', 'Digits', 'Unigram', 'BertTokenizer'])(
  'keeps markers as text for %s when asked',
  async (name) => {
    const codec = await codecOf(name);
    const markersIn = (options) =>
      codec
        .encode('a</s>[SEP]', { bos: false, ...options })
        .filter((id) => /^(<\/s>|\[SEP\])$/.test(codec.tokenizer.addedTokens.get(id)?.content));
    expect([markersIn({}).length, markersIn({ parseSpecial: false }).length]).toEqual([1, 0]);
  },
);

describe('inspectModel', () => {
  const files = hubFiles(tinyModel());
  const saved = JSON.parse(files['tokenizer.json']);

  it('finds nothing wrong with a usable tokenizer', async () => {
    const { tokenizerProblem, hasChatTemplate } = await inspectModel(asFiles(files));
    expect([tokenizerProblem, hasChatTemplate]).toEqual([undefined, true]);
  });

  it.each([
    [{ model: undefined }, /it has no vocabulary/],
    [{ model: { ...saved.model, type: 'WordLevel' } }, /model type "WordLevel" is not supported/],
    [{ model: { ...saved.model, end_of_word_suffix: '</w>' } }, /BPE with end_of_word_suffix is not supported/],
    [{ normalizer: { type: 'Nmt' } }, /Normalizer type: Nmt/],
    [{ normalizer: { type: 'Precompiled', precompiled_charsmap: 'AAAA' } }, /precompiled_charsmap is damaged/],
    [{ pre_tokenizer: { type: 'UnicodeScripts' } }, /PreTokenizer type: UnicodeScripts/],
    [
      { pre_tokenizer: { type: 'Split', pattern: { String: ' ' }, behavior: 'Contiguous', invert: true } },
      /inverted split/,
    ],
  ])('names what is wrong with tokenizer %#, and the model runs on ids', async (change, problem) => {
    const source = asFiles({ ...files, 'tokenizer.json': JSON.stringify({ ...saved, ...change }) });
    expect(await inspectModel(source)).toMatchObject({
      unsupported: [],
      tokenizerProblem: expect.stringMatching(problem),
    });
    const model = await load(source);
    expect(model.hasTokenizer).toBe(false);
    expect(() => model.encode('a')).toThrow(problem);
  });
});
