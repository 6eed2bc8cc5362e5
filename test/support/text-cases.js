// Tokenizer folders and chat templates whose results in transformers are kept in ../text/kept-text.json.
import { CHARSMAP, MARKERS, SAMPLE, sampleBpe, UNIGRAM, WORD_PIECES } from './text-vocabularies.js';

export const TEXTS = [SAMPLE, '', 'a</s>it <s> a<|x|>  it <|x|>[SEP]camel, camelCase'];

const idsOf = (tokens) => Object.fromEntries(tokens.map((token, id) => [token, id]));
const added = (content, traits) => ({
  ...{ content, lstrip: false, rstrip: false, single_word: false, normalized: false, special: true },
  ...traits,
});
const replace = (from, content) => ({ type: 'Replace', pattern: { String: from }, content });
const metaspace = (traits) => ({ type: 'Metaspace', replacement: '▁', ...traits });
const byteLevel = (traits) => ({
  type: 'ByteLevel',
  add_prefix_space: false,
  trim_offsets: true,
  use_regex: true,
  ...traits,
});

/** A post-processor that puts tokens around the text, which is A. */
function framing(tokens, ...parts) {
  const single = parts.map((id) => ({ [id === 'A' ? 'Sequence' : 'SpecialToken']: { id, type_id: 0 } }));
  const special = parts.filter((id) => id !== 'A').map((id) => [id, { id, ids: [tokens.indexOf(id)], tokens: [id] }]);
  return { type: 'TemplateProcessing', single, pair: single, special_tokens: Object.fromEntries(special) };
}

const definition = (tokens, markers, steps) => ({
  added_tokens: markers.map((content) => ({ id: tokens.indexOf(content), ...added(content) })),
  ...{ normalizer: null, pre_tokenizer: null, post_processor: null, decoder: null },
  ...steps,
});

const [pieces, bytes] = [sampleBpe('sentencePiece'), sampleBpe('bytes')];
const SENTENCE_PIECE = definition(pieces.tokens, MARKERS, {
  model: { type: 'BPE', vocab: idsOf(pieces.tokens), merges: pieces.merges, byte_fallback: true },
  normalizer: { type: 'Sequence', normalizers: [{ type: 'Prepend', prepend: '▁' }, replace(' ', '▁')] },
  post_processor: framing(pieces.tokens, '<s>', 'A'),
  decoder: {
    type: 'Sequence',
    decoders: [
      replace('▁', ' '),
      { type: 'ByteFallback' },
      { type: 'Fuse' },
      { type: 'Strip', content: ' ', start: 1, stop: 0 },
    ],
  },
});
const BYTE_LEVEL = definition(bytes.tokens, MARKERS, {
  model: { type: 'BPE', vocab: idsOf(bytes.tokens), merges: bytes.merges.map((merge) => merge.split(' ')) },
  pre_tokenizer: byteLevel(),
  decoder: byteLevel(),
});
const WORD_PIECE = definition(WORD_PIECES, WORD_PIECES.slice(0, 5), {
  model: {
    type: 'WordPiece',
    vocab: idsOf(WORD_PIECES),
    unk_token: '[UNK]',
    continuing_subword_prefix: '##',
    max_input_chars_per_word: 100,
  },
});
const unigramTokens = UNIGRAM.map(([token]) => token);
const UNIGRAM_FILE = definition(unigramTokens, unigramTokens.slice(0, 4), {
  model: { type: 'Unigram', vocab: UNIGRAM, unk_id: 3 },
  normalizer: { type: 'Precompiled', precompiled_charsmap: CHARSMAP.toString('base64') },
  pre_tokenizer: metaspace({ add_prefix_space: true }),
  decoder: metaspace({ add_prefix_space: true }),
});

/** The files of a folder, as { name: contents }. */
function folder(tokenizer, settings, { type = 'llama', files } = {}) {
  const all = {
    'config.json': { model_type: type },
    'tokenizer.json': tokenizer,
    'tokenizer_config.json': settings,
    ...files,
  };
  const present = Object.entries(all).filter(([, contents]) => contents);
  return Object.fromEntries(
    present.map(([name, value]) => [name, typeof value === 'string' ? value : JSON.stringify(value)]),
  );
}

const LLAMA = { tokenizer_class: 'LlamaTokenizer' };
const PLAIN = { tokenizer_class: 'PreTrainedTokenizerFast' };
const cutBy = (step) =>
  folder(
    { ...BYTE_LEVEL, pre_tokenizer: { type: 'Sequence', pretokenizers: [step, byteLevel({ use_regex: false })] } },
    PLAIN,
  );
const splitBy = (behavior) => cutBy({ type: 'Split', pattern: { Regex: '[ .]|el' }, behavior, invert: false });
const NEXT_ID = pieces.tokens.length;
const ADDED = {
  2: added('</s>', { rstrip: true }),
  [NEXT_ID]: added('<|x|>', { lstrip: true, rstrip: true }),
  [NEXT_ID + 1]: added('camel', { special: false, single_word: true }),
  [NEXT_ID + 2]: added('it', { special: false, normalized: true }),
};

export const FOLDER_CASES = {
  'tokenizer.json alone': folder(SENTENCE_PIECE),
  LlamaTokenizer: folder(SENTENCE_PIECE, { ...LLAMA, legacy: false, add_bos_token: true }),
  'LlamaTokenizer, legacy': folder(SENTENCE_PIECE, { tokenizer_class: 'LlamaTokenizerFast', legacy: true }),
  'LlamaTokenizer, no prefix space': folder(SENTENCE_PIECE, { ...LLAMA, add_prefix_space: false }),
  'LlamaTokenizer, at odds with the post-processor': folder(SENTENCE_PIECE, {
    ...LLAMA,
    add_bos_token: false,
    add_eos_token: true,
  }),
  'LlamaTokenizer for Mistral': folder(SENTENCE_PIECE, LLAMA, { type: 'mistral' }),
  'LlamaTokenizer for Phi-3': folder(SENTENCE_PIECE, { ...LLAMA, added_tokens_decoder: ADDED }, { type: 'phi3' }),
  'LlamaTokenizer for bytes': folder(BYTE_LEVEL, LLAMA),
  'LlamaTokenizer for Qwen2': folder(BYTE_LEVEL, LLAMA, { type: 'qwen2' }),
  'Gemma 3 with no class': folder(
    SENTENCE_PIECE,
    { extra_special_tokens: { boi_token: '<|x|>' } },
    { type: 'gemma3_text' },
  ),
  'a post-processor that adds EOS': folder(
    { ...SENTENCE_PIECE, post_processor: framing(pieces.tokens, 'A', '</s>') },
    PLAIN,
  ),
  'tokens named in the settings': folder(SENTENCE_PIECE, {
    ...PLAIN,
    additional_special_tokens: ['<|x|>'],
    pad_token: '[SEP]',
  }),
  'special_tokens_map.json': folder(SENTENCE_PIECE, PLAIN, {
    files: { 'special_tokens_map.json': { eos_token: added('<|x|>', { lstrip: true }) } },
  }),
  split_special_tokens: folder(SENTENCE_PIECE, { ...PLAIN, split_special_tokens: true }),
  'vocab.json and merges.txt': folder(
    undefined,
    { tokenizer_class: 'GPT2Tokenizer', add_prefix_space: true, add_bos_token: true, bos_token: '<s>' },
    {
      files: {
        'vocab.json': idsOf(bytes.tokens),
        'merges.txt': `#version: 0.2\n${bytes.merges.join('\n')}\n`,
        'added_tokens.json': { '<|x|>': bytes.tokens.length },
      },
    },
  ),
  Metaspace: folder(
    { ...SENTENCE_PIECE, normalizer: null, pre_tokenizer: metaspace({ prepend_scheme: 'first', split: true }) },
    PLAIN,
  ),
  ...Object.fromEntries(
    ['Removed', 'MergedWithPrevious', 'MergedWithNext', 'Contiguous'].map((how) => [`Split, ${how}`, splitBy(how)]),
  ),
  Digits: cutBy({ type: 'Digits', individual_digits: true }),
  Punctuation: cutBy({ type: 'Punctuation', behavior: 'Isolated' }),
  Whitespace: cutBy({ type: 'Whitespace' }),
  BertTokenizer: folder(WORD_PIECE, undefined, { type: 'bert' }),
  'BertTokenizer, cased, from vocab.txt': folder(
    undefined,
    { do_lower_case: false, tokenize_chinese_chars: false },
    { type: 'bert', files: { 'vocab.txt': `${WORD_PIECES.join('\n')}\n` } },
  ),
  Unigram: folder(UNIGRAM_FILE, PLAIN, { type: 'bert' }),
  XLMRobertaTokenizer: folder(UNIGRAM_FILE, { tokenizer_class: 'XLMRobertaTokenizer' }, { type: 'bert' }),
};

const CALL = {
  id: 'a1b2c3d4e',
  type: 'function',
  function: { name: 'weather', arguments: { city: "Côte d'Or", days: [1, 2], exact: true, unit: null } },
};
const PARAMETERS = {
  type: 'object',
  properties: {
    city: { type: 'string', description: 'Its <name>' },
    days: { type: 'array', items: { type: 'integer' }, description: 'From now' },
  },
  required: ['city'],
};
const TOOLS = [
  { type: 'function', function: { name: 'weather', description: 'The "forecast"', parameters: PARAMETERS } },
];
const user = (content) => ({ role: 'user', content });
const assistant = (content, rest) => ({ role: 'assistant', content, ...rest });
const RESULT = { role: 'tool', tool_call_id: CALL.id, name: 'weather', content: '{"sun": true}' };

/** Messages and variables. */
export const CHATS = [
  [[user('\n Hi \u0085'), assistant(null, { tool_calls: [CALL], thinking: 'Hm' }), RESULT], { tools: TOOLS }],
  [[{ role: 'system', content: 'Be brief.' }, user('\uFEFF😀 ')], {}],
  [[user('a'), assistant('<think>\n  b \n</think>\n\n  c\n'), user('')], { enable_thinking: false }],
  [[user('a'), assistant('<think>\n  b \n</think>\n\n  c\n')], { add_generation_prompt: false }],
  [[user('a'), assistant('', { tool_calls: [CALL] }), RESULT, assistant('Sun'), user('b')], { tools: TOOLS }],
  [[user([{ type: 'text', text: ' a ' }])], { documents: [{ title: 'T', text: 'x' }] }],
  [[user('a'), assistant('It is ')], { continue_final_message: true, add_generation_prompt: false }],
];

/** Each is rendered with the first of CHATS. */
export const TEMPLATES = [
  '{{ documents is none }} {{ bos_token }}{{ unk_token }}{{ pad_token is defined }}',
  '{{ messages[1] }}',
  "{{ messages[1].content is defined }} {{ messages[1].content | trim }}|{{ 'a' ~ messages[1].content ~ none ~ [true] }}",
  "{{ messages[0].content.strip('\\n') }}|{{ messages[0].content | trim }}|{{ 'xaxb'.lstrip('x').rstrip('ab') }}",
  "{{ '' == 0 }} {{ '1' == 1 }} {{ none == missing }} {{ [1, {'a': 2}] == [1, {'a': 2}] }} {{ [1] in [[1]] }} {{ 1 == true }}",
  '{% for i in range(4) %}{{ i }}{% if i == 1 %}{% continue %}{% endif %}{% if i == 2 %}{% break %}{% endif %},{% endfor %}',
  '{% for i in range(3) %}{% for j in range(3) %}{{ j }}{% break %}{% endfor %}{{ last }}{% set last = i %}{% endfor %}',
  "{% for c in '😀b' %}{{ c }},{% endfor %}{% for x in missing %}{% else %}none{% endfor %}{{ '😀b' | length }}{{ '😀b'[1] }}",
  "{% for a, b in [(1, 2)] if a %}{{ a + b }}{% endfor %} {{ -1 % 3 }} {{ '-' * 3 }} {{ (1, 'a') }} {{ 1.0 }}",
  '{{ {} is iterable }} {{ missing is iterable }} {{ none is iterable }} {{ missing | length }} {{ missing | default }}',
  "{{ 1 is sameas true }} {{ false is not sameas(false) }} {{ 4 is divisibleby 2 and 'a' is in(['a']) }}",
  '{% for key, value in tools[0].function.parameters.properties.days.items() %}{{ key }}={{ value }} {% endfor %}',
  "{{ messages | map(attribute='role') | map('upper') | reject('eq', 'USER') | join('+') }} {{ [3, 1] | min }}",
  "{{ messages | selectattr('content', 'undefined') | list | length }} {{ messages | rejectattr('role', 'in', ['user']) | list | count }}",
  "{{ \"it's aB\" | title }} {{ \"it's aB\".title() }} {{ 'aB' | capitalize }} {{ ', '.join(['a', 'b']) }} {{ '<{}>'.format(true) }}",
  "{{ dict(a=1) | tojson }} {{ tools | tojson(indent=1) | length }} {{ '<' | safe + '<' }} {{ '<' | e }}",
  "a\r\n{% if true %}\r\nb\r\n  {% endif %}\r\n{{ 'c\r\n' }}\r\n",
  'a\n  {% generation %}\n  {%- if true %}b{% endif %}{% endgeneration %}',
  "{{ strftime_now('%d %b %Y') | length }}",
  '{{ missing.field }}',
  "{{ 'a' + messages }}",
  "{{ 'a' + messages[1].content }}",
  '{{ missing | tojson }}',
];
