// Rewrites a GGUF vocabulary as the tokenizer.json that it was made from.
import { describe } from '../../common/arguments.js';
import type { Architecture } from '../config.js';
import type { GgufMetadata } from '../files/gguf.js';
import { isolate, type Vocabulary } from './vocabulary.js';

const TOKEN_TYPES = { normal: 1, unknown: 2, control: 3, userDefined: 4 };
const SPACE = '▁';

const GPT2_WORDS = String.raw`'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`;
const wordsWithDigits = (count: string) =>
  String.raw`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}${count}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`;

interface Splitting {
  /** Values of tokenizer.ggml.pre, which is all that a GGUF file says of how text is cut into words. */
  names: string[];
  patterns: string[];
  isLlama3?: boolean;
  normalizer?: object;
}

const SPLITTINGS: Splitting[] = [
  { names: ['llama-bpe', 'llama3', 'llama-v3'], patterns: [wordsWithDigits('{1,3}')], isLlama3: true },
  { names: ['smaug-bpe'], patterns: [wordsWithDigits('{1,3}')] },
  { names: ['qwen2', 'deepseek-r1-qwen'], patterns: [wordsWithDigits('')], normalizer: { type: 'NFC' } },
  { names: ['smollm'], patterns: ['\\p{N}', GPT2_WORDS] },
  { names: ['gpt-2'], patterns: [GPT2_WORDS] },
];

const replace = (from: string, content: string) => ({ type: 'Replace', pattern: { String: from }, content });

function idsOf(tokens: string[]): Record<string, number> {
  const ids = Object.create(null) as Record<string, number>;
  tokens.forEach((token, id) => (ids[token] ??= id));
  return ids;
}

function addedTokens(tokens: string[], types: number[]): object[] {
  const { unknown, control, userDefined } = TOKEN_TYPES;
  return tokens.flatMap((content, id) =>
    content !== '' && [unknown, control, userDefined].includes(types[id])
      ? [{ id, content, special: types[id] !== userDefined, normalized: false }]
      : [],
  );
}

/** SentencePiece joins the neighbours whose union scores best, so every cut of a token is a merge of that rank. */
function mergesByScore(tokens: string[], types: number[], scores: number[], ids: Record<string, number>): string[][] {
  const { normal } = TOKEN_TYPES;
  const ranked = [...tokens.keys()].filter((id) => (types[id] ?? normal) === normal);
  ranked.sort((a, b) => (scores[b] ?? 0) - (scores[a] ?? 0));
  const merges: string[][] = [];
  for (const token of ranked.map((id) => tokens[id])) {
    for (let cut = 1; cut < token.length; cut++) {
      const pair = [token.slice(0, cut), token.slice(cut)];
      if (pair.every((part) => part in ids)) merges.push(pair);
    }
  }
  return merges;
}

function sentencePiece(tokens: string[], types: number[], scores: number[], addsSpace: boolean): object {
  const vocab = idsOf(tokens);
  const merges = mergesByScore(tokens, types, scores, vocab);
  const prefix = addsSpace ? [{ type: 'Prepend', prepend: SPACE }] : [];
  const strip = { type: 'Strip', content: ' ', start: Number(addsSpace), stop: 0 };
  return {
    model: { type: 'BPE', vocab, merges, byte_fallback: true, unk_token: tokens[types.indexOf(TOKEN_TYPES.unknown)] },
    normalizer: { type: 'Sequence', normalizers: [...prefix, replace(' ', SPACE)] },
    pre_tokenizer: null,
    decoder: { type: 'Sequence', decoders: [replace(SPACE, ' '), { type: 'ByteFallback' }, { type: 'Fuse' }, strip] },
  };
}

function byteLevel(tokens: string[], merges: string[], { patterns, isLlama3, normalizer }: Splitting): object {
  return {
    model: { type: 'BPE', vocab: idsOf(tokens), merges, ignore_merges: isLlama3 },
    normalizer: normalizer ?? null,
    pre_tokenizer: {
      type: 'Sequence',
      pretokenizers: [...patterns.map(isolate), { type: 'ByteLevel', use_regex: false }],
    },
    decoder: { type: 'ByteLevel' },
  };
}

export function ggufVocabulary(metadata: GgufMetadata, { bosToken, eosTokens }: Architecture): Vocabulary {
  const field = (key: string) => metadata[`tokenizer.ggml.${key}`];
  const list = <T>(key: string) => (Array.isArray(field(key)) ? field(key) : []) as T[];
  const [kind, tokens, types] = [field('model'), list<string>('tokens'), list<number>('token_type')];
  if (tokens.length === 0) return { lack: 'its GGUF file has no vocabulary' };
  if (kind !== 'llama' && kind !== 'gpt2') return { lack: `its tokenizer ${describe(kind)} is not supported` };
  const splitting = SPLITTINGS.find(({ names }) => names.includes(field('pre') as string));
  if (kind === 'gpt2' && !splitting) {
    return { lack: `its pre-tokenizer (tokenizer.ggml.pre) ${describe(field('pre'))} is not supported` };
  }
  const template = metadata['tokenizer.chat_template'];
  return {
    definition: () => ({
      ...(kind === 'llama'
        ? sentencePiece(tokens, types, list('scores'), field('add_space_prefix') !== false)
        : byteLevel(tokens, list('merges'), splitting!)),
      added_tokens: addedTokens(tokens, types),
      post_processor: null,
    }),
    addsBos: Boolean(field('add_bos_token') ?? (kind === 'llama' || splitting?.isLlama3)),
    bosToken,
    bosText: tokens[bosToken ?? -1],
    eosText: tokens[eosTokens[0]],
    chatTemplate: typeof template === 'string' ? template : undefined,
  };
}
