import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { blobSource } from '../../src/sources/byte-source.js';
import { readGgufHeader } from '../../src/formats/gguf/header.js';
import { inspectModel } from '../../src/llm/index.js';
import { TextCodec } from '../../src/text/codec.js';
import { GgufSpecialTokens } from '../../src/text/gguf-special-tokens.js';
import { ggufVocabulary } from '../../src/text/gguf-vocabulary.js';
import { ggufContents } from '../support/models-gguf.js';
import { tinyModel, TOKENS } from '../support/models.js';
import { FOLDER_CASES } from '../support/text-cases.js';
import { END_CASES, GGUF_CASES, TEXTS, withPreTokenizer } from '../support/text-gguf.js';
import { WORD_PIECES } from '../support/text-vocabularies.js';
import { vocabularyOf } from '../support/text.js';
import { blobOf, load, tokensOf } from '../llm/helpers.js';

/** From the llama.cpp in llama-cpp-python 0.3.38: its tokenize with add_special, and its is_eog. */
const kept = JSON.parse(readFileSync(new URL('kept-gguf-text.json', import.meta.url)));

const throughFile = async (metadata) =>
  (await readGgufHeader(blobSource(blobOf({ metadata, tensors: {} }), 'the file'), new Uint8Array(0))).metadata;
const codecOf = (metadata) => new TextCodec(ggufVocabulary(metadata));

function modelWith(fields) {
  const contents = ggufContents(tinyModel());
  for (const [key, value] of Object.entries(fields)) contents.metadata[`tokenizer.ggml.${key}`] = value;
  return blobOf(contents);
}

it.each(Object.keys(GGUF_CASES))("gives llama.cpp's ids for %s", async (name) => {
  const metadata = await throughFile(GGUF_CASES[name]);
  const codec = codecOf(metadata);
  const ids = [...TEXTS.map((text) => codec.encode(text)), codec.encode(TEXTS[1], { parseSpecial: false })];
  expect(ids.map((list) => list.join(' '))).toEqual(kept.ids[name]);
});

it.each(Object.entries(END_CASES))("knows llama.cpp's ends of turn %s", (name, metadata) => {
  const ends = new GgufSpecialTokens(metadata, metadata['tokenizer.ggml.tokens'].length).ends();
  expect(ends.sort((a, b) => a - b)).toEqual(kept.ends[name]);
});

it.each(Object.entries(kept.preTokenizers))('cuts words as llama.cpp does for %s', async (names, want) => {
  for (const name of names.split(' '))
    expect(
      codecOf(await throughFile(withPreTokenizer(name)))
        .encode(TEXTS[0])
        .join(' '),
      name,
    ).toBe(want);
});

it('keeps a U+FEFF at the start of a token, and gives an unused token no text', async () => {
  const metadata = await throughFile(GGUF_CASES.SentencePiece);
  const tokens = GGUF_CASES.SentencePiece['tokenizer.ggml.tokens'];
  expect(metadata['tokenizer.ggml.tokens']).toEqual(tokens);
  expect(codecOf(metadata).decode(['\uFEFFa', '[PAD7]', '\uFEFF'].map((token) => tokens.indexOf(token)))).toBe(
    '\uFEFFa\uFEFF',
  );
});

it('gives for WordPiece what the folder that it was converted from gives', async () => {
  const converted = (token) => (token.startsWith('[') ? token : token.startsWith('##') ? token.slice(2) : `▁${token}`);
  const types = WORD_PIECES.map((token) => (token.startsWith('[') ? 3 : 1));
  const ids = { unknown_token_id: 1, bos_token_id: 2, seperator_token_id: 3 };
  const fields = Object.entries({ model: 'bert', tokens: WORD_PIECES.map(converted), token_type: types, ...ids });
  const codec = codecOf(Object.fromEntries(fields.map(([key, value]) => [`tokenizer.ggml.${key}`, value])));
  const original = new TextCodec(await vocabularyOf(FOLDER_CASES.BertTokenizer));
  for (const text of TEXTS) expect(codec.encode(text)).toEqual(original.encode(text));
});

it('ends a reply at a token that is an end of turn only by its text', async () => {
  const said = await tokensOf((await load(modelWith({}))).session(), [1], { maxTokens: 3 });
  const model = await load(modelWith({ tokens: TOKENS.with(said[2], '<|end|>') }));
  expect(await tokensOf(model.session(), [1], { stopTokens: undefined })).toEqual(said.slice(0, 2));
});

it.each([
  [{ pre: 'novel' }, /pre-tokenizer \(tokenizer.ggml.pre\) "novel" is not supported/],
  [{ model: 'rwkv' }, /tokenizer "rwkv" is not supported/],
  [{ tokens: undefined }, /has no vocabulary/],
  [{ merges: undefined }, /has no tokenizer.ggml.merges/],
  [{ token_type: [1] }, /token_type has fewer entries than its 264 tokens/],
])('names what is wrong with %j from the header', async (fields, problem) => {
  expect((await inspectModel(modelWith(fields))).tokenizerProblem).toMatch(problem);
  const model = await load(modelWith(fields));
  expect(() => model.encode('a')).toThrow(problem);
});
