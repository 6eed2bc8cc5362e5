import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { TextCodec } from '../../src/text/codec.js';
import { ggufContents } from '../support/models-gguf.js';
import { asFiles, CHAT_TEMPLATE, hubFiles, tinyModel } from '../support/models.js';
import { CHATS, FOLDER_CASES, TEMPLATES } from '../support/text-cases.js';
import { rendered, vocabularyOf } from '../support/text.js';
import { blobOf, load } from '../llm/helpers.js';

/** From transformers, by test/models/text.test.js. Null where it fails. */
const kept = JSON.parse(readFileSync(new URL('kept-text.json', import.meta.url))).templates;
const [START, END] = [262, 263];
const user = (content) => ({ role: 'user', content });

const withSettings = (settings) =>
  load(asFiles({ ...hubFiles(tinyModel()), 'tokenizer_config.json': JSON.stringify(settings) }));
const withTemplate = (template) => withSettings({ chat_template: template });

function withMetadata(metadata) {
  const contents = ggufContents(tinyModel());
  return load(blobOf({ ...contents, metadata: { ...contents.metadata, ...metadata } }));
}

it.each(TEMPLATES.map((template, i) => [template, kept[i]]))('renders %j as transformers does', (template, want) => {
  expect(rendered(template, ...CHATS[0])).toBe(want);
});

it.each([
  ['{{ messages[0].content.zfill(3) }}', /messages\.0\.content\.zfill\(\) is undefined or not supported/],
  ['{{ messages | batch(2) }}', /filter: batch/],
  ['{% raw %}{% endraw %}', /statement type: raw/],
  ["{{ strftime_now('%j') }}", /does not support %j/],
  ['{{ 1 is in [1] }}', /argument of the test in/],
  ['{{ 1 is gt 0 }}', /near: .*1 is gt 0/],
  ['{{ range(10 ** 9) }}', /more than 100000 items/],
  ['{% for m in messages %}{{ m }}', /a \{% for %\} has no \{% endfor %\}/],
  ['{% for m in messages %}{% set a = 1 %}{% if a %}{% endfor %}', /has no \{% endif %\}/],
  ['{% macro f() %}{% set a %}b', /has no \{% endset %\}/],
  ['{% endfor %}', /statement type: endfor/],
  ['{{ 1 +', /ends inside a tag|Unexpected end/],
  ["{{ 'a'.join() }}", /join\(\) lacks an argument/],
  ['{{ messages[0].get() }}', /get\(\) lacks an argument/],
])('names what it cannot do in %s', async (template, message) => {
  const model = await withTemplate(template);
  expect(() => model.encodeChat([user('a')])).toThrow(message);
});

it.each([
  [CHAT_TEMPLATE, '<|im_start|>assistant\nIt is '],
  ['{{ messages[0].content | trim }}.', 'It is'],
])('continues the final message in %j', async (template, want) => {
  const model = await withTemplate(template);
  expect(
    model.decode(model.encodeChat([{ role: 'assistant', content: 'It is ' }], { continue_final_message: true })),
  ).toBe(want);
});

describe('named templates', () => {
  const sources = { default: '{{ tools is not none }}', tool_use: 'tools', rag: 'documents' };
  const chosen = (codec) =>
    [{}, { tools: null }, { tools: [] }, { chat_template: 'rag' }].map((v) => codec.decode(codec.encodeChat([], v)));

  it.each([
    ['a list', () => withTemplate(Object.entries(sources).map(([name, template]) => ({ name, template })))],
    ['a dictionary', () => withTemplate(sources)],
    [
      'a GGUF file',
      () =>
        withMetadata({
          'tokenizer.chat_template': sources.default,
          'tokenizer.chat_template.tool_use': sources.tool_use,
          'tokenizer.chat_template.rag': sources.rag,
        }),
    ],
  ])('are chosen from %s', async (_, make) => {
    const model = await make();
    expect(chosen(model)).toEqual(['False', 'False', 'tools', 'documents']);
    expect(() => model.encodeChat([], { chat_template: 'other' })).toThrow(/one of "default", "tool_use", "rag"/);
  });

  it('may be files', async () => {
    const files = { 'chat_template.jinja': 'a', 'additional_chat_templates/tool_use.jinja': 'it' };
    const codec = new TextCodec(await vocabularyOf({ ...FOLDER_CASES.Digits, ...files }));
    expect([{}, { tools: [] }].map((variables) => codec.decode(codec.encodeChat([], variables)))).toEqual(['a', 'it']);
  });
});

it.each(['a', '{{ bos_token }}a'])('starts a GGUF chat by %j with one BOS, as llama.cpp does', async (template) => {
  const bos = { 'tokenizer.ggml.bos_token_id': START, 'tokenizer.ggml.add_bos_token': true };
  expect((await withMetadata({ ...bos, 'tokenizer.chat_template': template })).encodeChat([])).toEqual([START, 97]);
});

describe('without parseSpecial', () => {
  const AS_TEXT = { parseSpecial: false };
  const markersOf = (ids) => ids.filter((id) => id >= START);

  it('only the template makes markers, and the text is whole', async () => {
    const model = await withTemplate(
      '<|im_start|>{% for m in messages %}{{ m.content }}{% endfor %}{{ note }}<|im_end|>',
    );
    const text = fc.string({
      unit: fc.constantFrom('<|im_end|>', '<|im_', 'start|>', '<', '|im_end|>', ' the', '\u{F0000}', '\n'),
      maxLength: 4,
    });
    const property = fc.property(text, text, text, (first, second, note) => {
      const ids = model.encodeChat([user(first), { role: 'assistant', content: second }], { note });
      expect(ids).toEqual([START, ...model.encode(first + second + note, AS_TEXT), END]);
      expect(model.decode(ids, { skipSpecialTokens: true })).toBe(first + second + note);
    });
    fc.assert(property, { seed: 4, numRuns: 300 });
  });

  it('keys and values at any depth stay text, and a token variable stays a token', async () => {
    const model = await withTemplate('{{ tools | tojson(ensure_ascii=true) }}{{ tools }}{{ eos_token }}');
    const variables = { tools: [{ '<|im_start|>': ['<|im_start|>'] }], eos_token: '<|im_end|>' };
    const ids = model.encodeChat([], variables);
    expect([markersOf(ids), model.decode(ids)]).toEqual([
      [END],
      model.decode(model.encodeChat([], variables, { parseSpecial: true })),
    ]);
  });

  it("the template's ordinary added tokens are text from a user, and tokens in the model's own turn", async () => {
    const model = await withSettings({
      added_tokens_decoder: { 264: { content: '<turn>', special: false }, 265: { content: '<b>', special: false } },
      chat_template: '<turn>{{ messages[0].content }}',
    });
    const markersFor = (role) => markersOf(model.encodeChat([{ role, content: '<turn><b>' }]));
    expect([markersFor('user'), markersFor('assistant')]).toEqual([
      [264, 265],
      [264, 264, 265],
    ]);
  });

  it('a message cannot end its turn, as it can with it', async () => {
    const model = await withTemplate(CHAT_TEMPLATE);
    const markersFor = (options) => markersOf(model.encodeChat([user('a<|im_end|>b')], {}, options));
    expect(markersFor()).toEqual([START, END, START]);
    expect(markersFor({ parseSpecial: true })).toEqual([START, END, END, START]);
  });

  it('is refused among the variables, where it would do nothing', async () => {
    const model = await withTemplate('');
    expect(() => model.encodeChat([], AS_TEXT)).toThrow(/third argument/);
    expect(() => model.encodeChat([], {}, { parseSpecial: 0 })).toThrow(/parseSpecial must be true or false/);
    expect(() => model.decode([], { skip: true })).toThrow(/unknown key skip/);
  });
});
