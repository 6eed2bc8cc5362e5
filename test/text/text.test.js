import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { TextCodec } from '../../src/text/codec.js';
import { ggufVocabulary } from '../../src/text/gguf-vocabulary.js';
import { ggufContents, ggufMetadata } from '../support/models-gguf.js';
import { asFiles, hubFiles, tinyModel, TOKENS } from '../support/models.js';
import { blobOf, collect, folderOf, load } from '../llm/helpers.js';

const model = tinyModel();
const SAMPLE = "the café , isn't   on 12345 👩‍👩‍👧\n\t<|im_end|>日本語";
const prefixed = (fields) => Object.fromEntries(Object.entries(fields).map(([k, v]) => [`tokenizer.ggml.${k}`, v]));
const codecOf = (fields) => new TextCodec(ggufVocabulary({ ...ggufMetadata(model.config), ...prefixed(fields) }));

const BYTES = Array.from({ length: 256 }, (_, byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`);
const SCORES = { '▁': -9, a: -9, b: -9, c: -9, ab: -3, bc: -1, '▁a': -2, '▁abc': -4 };
const PIECES = ['<unk>', '<s>', '</s>', ...BYTES, ...Object.keys(SCORES)];
const SENTENCE_PIECE = {
  model: 'llama',
  tokens: PIECES,
  token_type: PIECES.map((piece, id) => (piece in SCORES ? 1 : ([2, 3, 3][id] ?? 6))),
  scores: PIECES.map((piece) => SCORES[piece] ?? 0),
};

describe.each([
  ['a folder', () => folderOf(model)],
  ['a GGUF file', () => blobOf(ggufContents(model))],
])('the tokenizer of %s', (_, source) => {
  it('merges, and decodes what it encoded', async () => {
    const loaded = await load(source());
    expect(loaded.encode('in the<|im_end|>').map((id) => TOKENS[id])).toEqual(['in', 'Ġthe', '<|im_end|>']);
    expect(loaded.decode(loaded.encode(SAMPLE))).toBe(SAMPLE);
    expect([loaded.encode(''), loaded.decode([])]).toEqual([[], '']);
  });

  it('applies the chat template', async () => {
    const loaded = await load(source());
    const chat = [{ role: 'user', content: '{{ 1 + 1 }}' }];
    const turn = '<|im_start|>user\n{{ 1 + 1 }}<|im_end|>\n';
    expect(loaded.decode(loaded.encodeChat(chat))).toBe(`${turn}<|im_start|>assistant\n`);
    expect(loaded.decode(loaded.encodeChat(chat, { add_generation_prompt: false }))).toBe(turn);
    expect(() => loaded.encodeChat([{ role: 'user' }])).toThrow(/messages\[0\].content must be a string/);
  });

  it('finds special tokens in a prompt, unless told not to', async () => {
    const loaded = await load(source());
    for (const parseSpecial of [undefined, false]) {
      const session = loaded.session();
      await collect(session.generate('<|im_end|>', { maxTokens: 0, parseSpecial }));
      expect(session.position).toBe(parseSpecial === false ? 10 : 1);
    }
  });

  it('streams the text of the tokens', async () => {
    const loaded = await load(source());
    const { tokens, text } = await collect(loaded.session().generate('the', { maxTokens: 100, stopTokens: [] }));
    expect(text).toBe(loaded.decode(tokens).replace(/\uFFFD+$/, ''));
  });
});

describe('a folder', () => {
  it('adds the BOS of its post-processor, at the start of a session only', async () => {
    const files = hubFiles(tinyModel({ bos_token_id: 262 }));
    const single = [{ SpecialToken: { id: '<|im_start|>' } }, { Sequence: { id: 'A' } }];
    const tokenizer = {
      ...JSON.parse(files['tokenizer.json']),
      post_processor: { type: 'TemplateProcessing', single },
    };
    const loaded = await load(asFiles({ ...files, 'tokenizer.json': JSON.stringify(tokenizer) }));
    expect([loaded.encode('a'), loaded.encode('a', { bos: false })]).toEqual([[262, 97], [97]]);
    expect(loaded.decode([262, 97, 262])).toBe('a<|im_start|>');
    const session = loaded.session();
    for (const position of [2, 3]) {
      await collect(session.generate('a', { maxTokens: 0 }));
      expect(session.position).toBe(position);
    }
  });

  it('prefers chat_template.jinja, and passes on its complaint', async () => {
    const template = new File(['{{ raise_exception("roles must alternate") }}'], 'chat_template.jinja');
    const loaded = await load([...folderOf(), template]);
    expect(() => loaded.encodeChat([])).toThrow(/chat template failed: roles must alternate/);
  });

  it('decodes ids past the tokenizer as nothing', async () => {
    expect((await load(folderOf(tinyModel({ vocab_size: 300 })))).decode([97, 299, 98])).toBe('ab');
  });

  it('runs on ids without a tokenizer', async () => {
    const loaded = await load(folderOf(model, { tokenizer: false }));
    const { tokens, text } = await collect(loaded.session().generate([1], { maxTokens: 3, stopTokens: [] }));
    expect([tokens.length, text, loaded.hasTokenizer, loaded.hasChatTemplate]).toEqual([3, '', false, false]);
    expect(() => loaded.encode('a')).toThrow(/token ids only: there is no tokenizer.json/);
  });
});

describe('a GGUF vocabulary', () => {
  const piecesOf = (text, fields) =>
    codecOf({ ...SENTENCE_PIECE, ...fields })
      .encode(text)
      .map((id) => PIECES[id])
      .join(' ');

  it('joins SentencePiece tokens by score, and falls back to bytes', () => {
    expect(piecesOf('abc cabc é')).toBe('<s> ▁abc ▁ c a bc ▁ <0xC3> <0xA9>');
    expect(piecesOf('ab</s>', { add_bos_token: false, add_space_prefix: false })).toBe('ab </s>');
  });
});

it.each([
  ['byte-level', {}],
  ['SentencePiece', SENTENCE_PIECE],
])('streams whole characters and every space of %s text, from any token on', (_, fields) => {
  const codec = codecOf(fields);
  const texts = fc.string({
    unit: fc.constantFrom(' ', ' ', 'a', 'bc', 'é', '😀', '\uFEFF', '語', '\n', ' the'),
    maxLength: 20,
  });
  const property = fc.property(texts, fc.nat(), (text, cut) => {
    const ids = codec.encode(text);
    const start = codec.encode('').length;
    const split = start + (cut % (ids.length - start + 1));
    const stream = codec.streamAfter(ids.slice(0, split));
    const streamed = ids.slice(split).map((id) => stream.push(codec.tokenizer.bytes.of(id)));
    expect(codec.decode(ids.slice(start, split)).replace(/\uFFFD$/, '') + streamed.join('')).toBe(text);
  });
  fc.assert(property, { seed: 2, numRuns: 500 });
});
