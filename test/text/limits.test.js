// What a huge text, or a template that runs away, costs. The sizes would take minutes or the heap without the limits.
import { truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { readTextFile } from '../../src/cli/text-file.js';
import { bpeModel } from '../../src/text/bpe.js';
import { ChatTemplate } from '../../src/text/chat/templates.js';
import { TextCodec } from '../../src/text/codec.js';
import { ggufVocabulary } from '../../src/text/gguf-vocabulary.js';
import { Bpe } from '../../src/text/library.js';
import { collect, folderOf, load, temporaryFolder } from '../llm/helpers.js';
import { ggufMetadata } from '../support/models-gguf.js';
import { asFiles, CHAT_TEMPLATE, hubFiles, tinyModel } from '../support/models.js';

const render = (source, messages = [{ role: 'user', content: 'a' }]) =>
  new ChatTemplate(source, {}).render(messages, {});
const growing = (start, next, end = '') =>
  `{% set s = namespace(a=${start}, b=${start}) %}{% for i in range(60) %}` +
  `{% set s.a = ${next} %}{% set s.b = ${next.replaceAll('s.a', 's.b')} %}{% endfor %}${end}`;

describe('a template', () => {
  const [STEPS, TEXT] = [/more than the \d+ steps/, /a text of more than 16777216 characters/];

  it.each([
    ['{% for i in range(99999) %}{% for j in range(99999) %}{% endfor %}{% endfor %}', STEPS],
    ['{{ "ab" * 100000000 }}', TEXT],
    [growing('"a"', 's.a ~ s.a'), TEXT],
    [growing('[1]', 's.a + s.a'), /a list of more than|steps/],
    [growing('1', '[s.a, s.a]', '{{ s.a }}'), STEPS],
    [growing('1', '[s.a, s.a]', '{{ s.a | tojson }}'), STEPS],
    [growing('1', '[s.a, s.a]', '{{ s.a == s.b }}'), STEPS],
    ['{% set s = "a" * 99999 %}{% for i in range(99999) %}{{ s }}{% endfor %}', TEXT],
    ['{% set s = "a" * 99999 %}{% for i in range(99999) %}{{ "b" in s }}{% endfor %}', STEPS],
    ['{% set s = "a" * 99999 %}{{ s.replace("a", s) }}', TEXT],
    ['{% set s = "a" * 99999 %}{{ range(99999) | join(s) }}', TEXT],
    ['{{ "a\nb" | indent(500000000) }}', TEXT],
    ['{{ messages | tojson(indent=500000000) }}', TEXT],
    ['{{ ("a" * 4000000) | list }}', /a list of more than 1048576 items/],
    ['{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}', /more than 100 deep/],
  ])('is stopped in %s', (source, message) => expect(() => render(source)).toThrow(message));

  it('is refused past its length', () => expect(() => render('a'.repeat(2 ** 18 + 1))).toThrow(/262144 characters/));

  it('may do more for a longer chat', () => {
    const source = '{% for i in range(40) %}{{ messages[0].content | trim | length }}{% endfor %}';
    expect(render(source, [{ role: 'user', content: 'a'.repeat(1e5) }])).toBe('100000'.repeat(40));
    const many = Array.from({ length: 400 }, () => ({ role: 'user', content: 'a' }));
    const pairs =
      '{% for a in messages %}{% for b in messages %}{% if a.role != b.role %}x{% endif %}{% endfor %}{% endfor %}';
    expect(render(pairs, many)).toBe('');
  });
});

describe('a long word has the tokens that merging it whole gives', () => {
  function expectSame(merges, word) {
    const vocab = Object.fromEntries(
      [...new Set([...word, ...merges.map((pair) => pair.join(''))])].map((t, i) => [t, i]),
    );
    expect(bpeModel({ vocab, merges }, new Set())([word]).join(' ')).toBe(new Bpe({ vocab, merges })([word]).join(' '));
  }

  it('under random merges', () => {
    const letters = fc.constantFrom('a', 'b', '😀');
    const runs = fc.array(fc.tuple(letters, fc.oneof(fc.nat(3), fc.nat(200))), { minLength: 60, maxLength: 120 });
    const property = fc.property(
      fc.array(fc.tuple(fc.nat(), fc.nat()), { minLength: 30, maxLength: 60 }),
      runs,
      (picks, parts) => {
        const tokens = ['a', 'b', '😀'];
        const merges = picks.flatMap((pick) => {
          const pair = pick.map((index) => tokens[index % tokens.length]);
          return tokens.includes(pair.join('')) ? [] : (tokens.push(pair.join('')), [pair]);
        });
        expectSame(merges, parts.map(([letter, count]) => letter.repeat(count)).join(''));
      },
    );
    fc.assert(property, { seed: 5, numRuns: 25 });
  });

  it.each([5000, 5001])('where its last of %i characters decides its first token', (length) => {
    const characters = Array.from({ length }, (_, i) => String.fromCharCode(0x4e00 + i));
    expectSame(
      characters
        .slice(1)
        .map((right, i) => [characters[i], right])
        .reverse(),
      characters.join(''),
    );
  });
});

describe('a huge text', () => {
  it.each(['the ', 'a', ' '])('of %j is refused as a prompt from its start, and encodes in full', async (unit) => {
    const model = await load(folderOf(), { contextLength: 32 });
    const error = await collect(model.session().generate(unit.repeat(3e7))).catch((error) => error);
    expect(error).toMatchObject({ code: 'CONTEXT_FULL', isExact: false, message: expect.stringMatching(/at least/) });
    const text = unit.repeat(1e5);
    expect(model.decode(model.encode(text))).toBe(text);
  });

  it('is refused past 16 MiB of UTF-8', async () => {
    const model = await load(folderOf());
    expect(() => model.encode('語'.repeat(6e6))).toThrow(/at most 16777216 bytes/);
  });

  it('of digits is refused by a tokenizer that groups them from the right', () => {
    const codecOf = (name) =>
      new TextCodec(ggufVocabulary({ ...ggufMetadata(tinyModel().config), 'tokenizer.ggml.pre': name }));
    expect(codecOf('superbpe').encode('1'.repeat(1000))).toHaveLength(1000);
    expect(() => codecOf('superbpe').encode('1'.repeat(1001))).toThrow(/more than 1000 digits/);
    expect(codecOf('llama3').encode('1'.repeat(1001), { bos: false })).toHaveLength(1001);
  });

  it('in a file is refused by its size', () => {
    const path = join(temporaryFolder(), 'huge.txt');
    writeFileSync(path, 'a');
    truncateSync(path, 600e6);
    expect(() => readTextFile(path, 'text')).toThrow(/huge.txt: it is too large: a text may have at most 500 MB/);
  });
});

it('takes 200,000 stop strings that match, and refuses more characters than its limit', async () => {
  const model = await load(folderOf());
  const processLogits = (logits) => void (logits.fill(-Infinity)[97] = 0);
  const run = (stop) => collect(model.session().generate('b', { stop, processLogits }));
  expect(await run(new Array(200_000).fill('aa'))).toEqual({ tokens: [], text: '' });
  await expect(run(['a'.repeat(2 ** 22), 'b'])).rejects.toThrow(/at most 4194304 characters/);
});

describe("another model's tokenizer is named as the cause", () => {
  it('if it has more tokens, and ids still run', async () => {
    const model = await load(folderOf(tinyModel({ vocab_size: 128 })));
    const cause = /the tokenizer has 262 tokens, but the model has only 128/;
    await expect(collect(model.session().generate('a'))).rejects.toThrow(cause);
    expect(() => model.encodeChat([{ role: 'user', content: 'a' }])).toThrow(cause);
    expect((await collect(model.session().generate([1], { maxTokens: 2 }))).tokens).toHaveLength(2);
  });

  it('if a text has an added token that the model lacks', async () => {
    const settings = { chat_template: CHAT_TEMPLATE, added_tokens_decoder: { 264: { content: '<image>' } } };
    const model = await load(asFiles({ ...hubFiles(tinyModel()), 'tokenizer_config.json': JSON.stringify(settings) }));
    await expect(collect(model.session().generate('a<image>'))).rejects.toThrow(
      /"<image>", which is 264 in the tokenizer/,
    );
  });
});
