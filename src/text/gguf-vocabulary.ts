// Rewrites a GGUF vocabulary as a tokenizer.json that gives llama.cpp's tokens.
import { describe } from '../common/arguments.js';
import type { GgufMetadata } from '../formats/gguf/header.js';
import { unigram, wordPiece } from './gguf-encoders.js';
import { TOKEN_TYPES, TokenizerFields } from './gguf-fields.js';
import { SPLITTINGS, type Splitting } from './gguf-splitting.js';
import {
  inSequence,
  isolate,
  replace,
  replaceMatches,
  sentencePieceDecoder,
  SPACE,
  type AddedToken,
  type Definition,
  type Vocabulary,
} from './vocabulary.js';

const TEMPLATE_KEY = 'tokenizer.chat_template';
/** What templates call a token, and what the file does. The misspelling is the format's. */
const NAMED_TOKENS = { bos: 'bos', eos: 'eos', unk: 'unknown', sep: 'seperator', pad: 'padding', mask: 'mask' };

function addedTokens(fields: TokenizerFields): AddedToken[] {
  const { unknown, control, userDefined } = TOKEN_TYPES;
  const [types, knownByText] = [fields.list<number>('token_type'), fields.special.knownByText()];
  // Phi-3's markers take the white space after them. The file cannot say so, and llama.cpp goes by the model's name.
  const isPhi3 = /phi-?3/i.test(String(fields.metadata['general.name']));
  const added: AddedToken[] = [];
  for (const [id, content] of fields.tokens.entries()) {
    const special = types[id] === unknown || types[id] === control || knownByText.has(id);
    if (!special && types[id] !== userDefined) continue;
    const rstrip = isPhi3 && !['<unk>', '<s>', '<|endoftext|>'].includes(content);
    added.push({ id, content, special, normalized: false, rstrip });
  }
  return added;
}

function sentencePiece(fields: TokenizerFields): Definition {
  const { tokens, special } = fields;
  const addsSpace = fields.get('add_space_prefix') !== false;
  const scores = fields.get('scores') ?? tokens.map(() => 0);
  const prefix = addsSpace ? [{ type: 'Prepend', prepend: SPACE }] : [];
  return {
    model: { type: 'BPE', vocab: fields.ids(), scores, byte_fallback: true, unk_token: tokens[special.id('unknown')!] },
    normalizer: { type: 'Sequence', normalizers: [...prefix, replace(' ', SPACE)] },
    decoder: sentencePieceDecoder(addsSpace),
  };
}

function bytePairs(fields: TokenizerFields, splitting: Splitting): Definition {
  const { patterns, takesWholeWords, spelling, rewrites = [], isLowercase } = splitting;
  const model = { type: 'BPE', vocab: fields.ids(), merges: fields.list('merges'), ignore_merges: takesWholeWords };
  const normalizers = rewrites.map(([pattern, content]) => replaceMatches(pattern, content));
  const normalizer = {
    type: 'Sequence',
    normalizers: isLowercase ? [...normalizers, { type: 'Lowercase' }] : normalizers,
  };
  const words = patterns.map(isolate);
  if (spelling === undefined) {
    const bytes = { type: 'ByteLevel', use_regex: false };
    return { model, normalizer, pre_tokenizer: inSequence(...words, bytes), decoder: bytes };
  }
  const scheme = fields.get('metaspace.prepend_scheme') ?? 'never';
  const spaces = { type: 'Metaspace', replacement: SPACE, prepend_scheme: scheme, split: false };
  const isPlain = spelling === 'plain';
  return {
    model: {
      ...model,
      byte_fallback: !isPlain,
      unk_token: isPlain ? fields.tokens[fields.special.id('unknown')!] : undefined,
    },
    normalizer,
    pre_tokenizer: inSequence(...(isPlain ? [] : [spaces]), ...words),
    decoder: isPlain ? { type: 'Fuse' } : sentencePieceDecoder(scheme !== 'never'),
  };
}

function chatTemplates(metadata: GgufMetadata): Map<string, string> {
  const templates = new Map<string, string>();
  for (const [key, template] of Object.entries(metadata)) {
    if (typeof template !== 'string' || template === '' || !`${key}.`.startsWith(`${TEMPLATE_KEY}.`)) continue;
    templates.set(key.slice(TEMPLATE_KEY.length + 1) || 'default', template);
  }
  return templates;
}

/** `first` and `last` are the kinds of token that go around a text, or false. */
function usable(
  fields: TokenizerFields,
  definition: () => Definition,
  first: string | false,
  last: string | false = fields.get('add_eos_token') === true && 'eos',
): Vocabulary {
  const { tokens, special } = fields;
  const idsOf = (kind: string | false) => (kind ? [special.id(kind) ?? []].flat() : []);
  const named = Object.entries(NAMED_TOKENS).map(([name, kind]) => [`${name}_token`, tokens[special.id(kind) ?? -1]]);
  return {
    definition: () => ({ ...definition(), added_tokens: addedTokens(fields) }),
    frame: { prefix: idsOf(first), suffix: idsOf(last) },
    isGguf: true,
    chatTemplates: chatTemplates(fields.metadata),
    namedTokens: Object.fromEntries(named.filter(([, text]) => text !== undefined)) as Record<string, string>,
  };
}

export function ggufVocabulary(metadata: GgufMetadata): Vocabulary {
  const fields = new TokenizerFields(metadata);
  const [kind, count] = [fields.get('model'), fields.tokens.length];
  if (typeof fields.tokens[0] !== 'string') return { lack: 'its GGUF file has no vocabulary' };
  const short = ['scores', 'token_type'].find(
    (key) => fields.get(key) !== undefined && fields.list(key).length < count,
  );
  if (short) return { lack: `its tokenizer.ggml.${short} has fewer entries than its ${count} tokens` };
  const addsBos = fields.get('add_bos_token') as boolean | undefined;
  if (kind === 'llama') return usable(fields, () => sentencePiece(fields), addsBos !== false && 'bos');
  if (kind === 'bert') return usable(fields, () => wordPiece(fields), 'bos', 'seperator');
  if (kind === 't5')
    return usable(
      fields,
      () => unigram(fields),
      addsBos === true && 'bos',
      fields.get('add_eos_token') !== false && 'eos',
    );
  if (kind !== 'gpt2' && kind !== 'gemma4') return { lack: `its tokenizer ${describe(kind)} is not supported` };

  const name = kind === 'gemma4' ? kind : fields.get('pre') || 'default';
  const splitting = SPLITTINGS.get(name as string);
  if (!splitting) return { lack: `its pre-tokenizer (tokenizer.ggml.pre) ${describe(name)} is not supported` };
  if (fields.get('merges') === undefined) return { lack: 'its GGUF file has no tokenizer.ggml.merges' };
  return usable(
    fields,
    () => bytePairs(fields, splitting),
    (splitting.addsBos === 'always' || Boolean(addsBos ?? splitting.addsBos)) && 'bos',
  );
}
