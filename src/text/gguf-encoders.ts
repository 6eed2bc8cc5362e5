// The GGUF vocabularies of encoders: WordPiece, which the format calls bert, and Unigram, which it calls t5.
import type { Json } from '../sources/sniff.js';
import { TOKEN_TYPES, type TokenizerFields } from './gguf-fields.js';
import { replace, replaceMatches, sentencePieceDecoder, SPACE, type Definition } from './vocabulary.js';

/** The converter marks the start of a word, where WordPiece marks what continues one. */
const asWordPiece = (token: string): string => (token.startsWith(SPACE) ? token.slice(1) : `##${token}`);

/** By BERT's own rules, where llama.cpp drops the vowels of Korean and of Indian scripts along with accents. */
export function wordPiece(fields: TokenizerFields): Definition {
  const vocab = Object.fromEntries(fields.tokens.map((token, id) => [asWordPiece(token), id]));
  const unknown = asWordPiece(fields.tokens[fields.special.id('unknown')!] ?? '');
  return {
    model: { type: 'WordPiece', vocab, unk_token: unknown, continuing_subword_prefix: '##' },
    normalizer: {
      type: 'BertNormalizer',
      clean_text: true,
      handle_chinese_chars: true,
      lowercase: fields.get('normalizer.lowercase') ?? true,
      strip_accents: fields.get('normalizer.strip_accents'),
    },
    pre_tokenizer: { type: 'BertPreTokenizer' },
    decoder: { type: 'WordPiece', prefix: '##' },
  };
}

export function unigram(fields: TokenizerFields): Definition {
  const { tokens, special } = fields;
  const [scores, types] = [fields.list<number>('scores'), fields.list<number>('token_type')];
  const table = fields.list<number>('precompiled_charsmap');
  const mergesSpaces = fields.get('remove_extra_whitespaces') === true;
  const addsSpace = mergesSpaces || fields.get('add_space_prefix') === true;
  const normalizers: (Json | false)[] = [
    fields.get('normalizer.nfc') === true && { type: 'NFC' },
    table.length > 0 && { type: 'Precompiled', precompiled_charsmap: Uint8Array.from(table) },
    mergesSpaces && replaceMatches(String.raw`\A +| (?= )| \z`, ''),
    addsSpace && replaceMatches(String.raw`\A(?= *[^ ])`, ' '),
    replace(' ', SPACE),
  ];
  // Words are far quicker to search one by one, and give the same tokens unless one spans two words.
  const split = !tokens.some((token) => token.includes(SPACE, 1));
  return {
    model: {
      type: 'Unigram',
      vocab: tokens.map((token, id) => [token, types[id] === TOKEN_TYPES.userDefined ? 0 : (scores[id] ?? 0)]),
      unk_id: special.id('unknown'),
    },
    normalizer: { type: 'Sequence', normalizers: normalizers.filter(Boolean) },
    pre_tokenizer: { type: 'Metaspace', replacement: SPACE, prepend_scheme: 'never', split },
    decoder: sentencePieceDecoder(addsSpace),
  };
}
