// GGUF vocabularies whose tokens and ends of turn in llama.cpp are kept in ../text/kept-gguf-text.json.
import { CHARSMAP, MARKERS, SAMPLE, sampleBpe, UNIGRAM } from './text-vocabularies.js';

export const TEXTS = [SAMPLE, 'aaa</s>\n it<|end|> \u00a0\uFEFFa [UNK]'];

const [NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE] = [1, 2, 3, 4, 5, 6];
const typeOf = (token) =>
  token === '<unk>' ? UNKNOWN : MARKERS.includes(token) ? CONTROL : /^<0x/.test(token) ? BYTE : NORMAL;

/** `extra` are further tokens, with their types. */
function metadata(model, tokens, { extra = {}, name, ...fields } = {}) {
  const all = {
    model,
    tokens: [...tokens, ...Object.keys(extra)],
    token_type: Int32Array.from([...tokens.map(typeOf), ...Object.values(extra)]),
    ...fields,
  };
  const prefixed = Object.entries(all).map(([key, value]) => [`tokenizer.ggml.${key}`, value]);
  return { 'general.architecture': 'llama', 'general.name': name, ...Object.fromEntries(prefixed) };
}

const [pieces, bytes] = [sampleBpe('sentencePiece'), sampleBpe('bytes')];
const SPELT_IN_PIECES = /^(gemma4|granite-embed-multi-311m|sarvam-moe|domyn-small|mmbert)$/;

export function withPreTokenizer(pre, fields) {
  const { tokens, merges } = SPELT_IN_PIECES.test(pre) ? pieces : bytes;
  return metadata('gpt2', tokens, { pre, merges, bos_token_id: 1, eos_token_id: 2, unknown_token_id: 0, ...fields });
}

/** Few scores, so that many merges tie. */
function sentencePiece(fields = {}) {
  const count = pieces.tokens.length + Object.keys(fields.extra ?? {}).length;
  return metadata('llama', pieces.tokens, {
    scores: Float32Array.from({ length: count }, (_, id) => -(id % 3)),
    ...fields,
  });
}

const endingWith = (tokens, fields) =>
  withPreTokenizer('gpt-2', { extra: Object.fromEntries(tokens.map((token) => [token, CONTROL])), ...fields });

const unigram = (fields) =>
  metadata(
    't5',
    UNIGRAM.map(([token]) => token),
    {
      ...{ scores: Float32Array.from(UNIGRAM, ([, score]) => score), precompiled_charsmap: Uint8Array.from(CHARSMAP) },
      ...{ bos_token_id: 0, eos_token_id: 2, unknown_token_id: 3 },
      ...fields,
    },
  );

export const GGUF_CASES = {
  SentencePiece: sentencePiece({ extra: { '\uFEFFa': NORMAL, aa: NORMAL, '\n ': USER_DEFINED, '[PAD7]': UNUSED } }),
  'SentencePiece with EOS and no space': sentencePiece({
    add_bos_token: false,
    add_eos_token: true,
    add_space_prefix: false,
  }),
  'Phi-3': sentencePiece({ name: 'Phi 3 or Phi3', extra: { '<|end|>': NORMAL, '<|endoftext|>': CONTROL } }),
  'BPE with no pre-tokenizer': withPreTokenizer(undefined),
  'BPE that is told to add no BOS': withPreTokenizer('falcon3', { add_bos_token: false }),
  'BPE with a first space': withPreTokenizer('domyn-small', { 'metaspace.prepend_scheme': 'first' }),
  Unigram: unigram({ add_bos_token: true, add_space_prefix: true, remove_extra_whitespaces: true }),
  'Unigram that keeps spaces': unigram({ add_space_prefix: true }),
};

export const END_CASES = {
  'by name': endingWith([
    '<|end|>',
    '<end_of_turn>',
    '<|eot_id|>',
    '<|im_start|>',
    '<｜end▁of▁sentence｜>',
    '<|fim_pad|>',
    '<|file_sep|>',
  ]),
  'by key': endingWith(['<a>', '<b>', '<c>', '<|fim_pad|>'], {
    eot_token_id: bytes.tokens.length,
    eom_token_id: bytes.tokens.length + 1,
    fim_pad_token_id: bytes.tokens.length + 2,
  }),
  'among channels': endingWith(['<|end|>', '<|return|>', '<|call|>']),
  'beside HTML': endingWith(['<eos>', '<|tool_response>'], { eos_token_id: bytes.tokens.length }),
};
