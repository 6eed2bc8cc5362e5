// Some of transformers' tokenizer classes take little but the vocabulary from tokenizer.json, and build the other steps
// themselves, from tokenizer_config.json.
import type { Json } from '../sources/sniff.js';
import { hasStep } from './corrected-steps.js';
import type { PAIR_STYLES } from './pair-frame.js';
import { inSequence, isolate, modelType, replace, sentencePieceDecoder, SPACE, type Definition } from './vocabulary.js';
import { QWEN2_WORDS } from './word-patterns.js';

export type Scheme = 'byte-level BPE' | 'BPE' | 'WordPiece' | 'Unigram';

export interface TokenizerClass {
  /** The kind of vocabulary that it is for. */
  scheme: Scheme;
  /** For those that tokenizer_config.json does not name. */
  namedTokens: Record<string, string>;
  /** The names of the tokens around a text, where these replace the file's post-processor. */
  frame?: [string, string];
  /** How those go around two texts. */
  pairs?: keyof typeof PAIR_STYLES;
  /** It tells the model which of the two each token belongs to. */
  givesTypes?: boolean;
  /** `settings` have the named tokens as text. */
  steps: (saved: Definition, settings: Json) => Omit<Definition, 'added_tokens' | 'post_processor'>;
}

const END_OF_TEXT = '<|endoftext|>';

const bpe = ({ model: { vocab, merges } }: Definition, byte_fallback: boolean) => ({
  type: 'BPE',
  vocab,
  merges,
  byte_fallback,
});
const metaspace = (prepend_scheme: string, split: boolean) => ({
  type: 'Metaspace',
  replacement: SPACE,
  prepend_scheme,
  split,
});

const LLAMA: TokenizerClass = {
  scheme: 'BPE',
  namedTokens: { unk_token: '<unk>', bos_token: '<s>', eos_token: '</s>' },
  steps: (saved, { add_prefix_space: addsSpace, legacy }) => ({
    model: bpe(saved, true),
    // With `legacy`, the text after every added token gets a space, and not only the first.
    pre_tokenizer: metaspace(addsSpace === false ? 'never' : legacy ? 'always' : 'first', false),
    decoder: sentencePieceDecoder(addsSpace !== false),
  }),
};

const GEMMA: TokenizerClass = {
  scheme: 'BPE',
  namedTokens: { unk_token: '<unk>', bos_token: '<bos>', eos_token: '<eos>', pad_token: '<pad>', mask_token: '<mask>' },
  steps: (saved) => ({
    model: bpe(saved, true),
    normalizer: replace(' ', SPACE),
    decoder: sentencePieceDecoder(false),
  }),
};

const GPT2: TokenizerClass = {
  scheme: 'byte-level BPE',
  namedTokens: { unk_token: END_OF_TEXT, bos_token: END_OF_TEXT, eos_token: END_OF_TEXT },
  // A file's own way of cutting words stays. transformers 5 drops it, though SmolLM2 was trained with its digits cut apart.
  steps: (saved, { add_prefix_space }) =>
    saved.pre_tokenizer?.type === 'Sequence'
      ? saved
      : {
          model: bpe(saved, false),
          pre_tokenizer: { type: 'ByteLevel', add_prefix_space },
          decoder: { type: 'ByteLevel' },
        },
};

const QWEN2: TokenizerClass = {
  scheme: 'byte-level BPE',
  namedTokens: { unk_token: END_OF_TEXT, eos_token: END_OF_TEXT, pad_token: END_OF_TEXT },
  steps: (saved, { add_prefix_space }) => ({
    model: bpe(saved, false),
    normalizer: { type: 'NFC' },
    pre_tokenizer: inSequence(isolate(QWEN2_WORDS), { type: 'ByteLevel', add_prefix_space, use_regex: false }),
    decoder: { type: 'ByteLevel' },
  }),
};

const BERT: TokenizerClass = {
  scheme: 'WordPiece',
  namedTokens: { unk_token: '[UNK]', sep_token: '[SEP]', pad_token: '[PAD]', cls_token: '[CLS]', mask_token: '[MASK]' },
  frame: ['cls_token', 'sep_token'],
  pairs: 'BertProcessing',
  givesTypes: true,
  steps: ({ model }, { unk_token, do_lower_case = true, tokenize_chinese_chars = true, strip_accents }) => ({
    model: { type: 'WordPiece', vocab: model.vocab, unk_token, continuing_subword_prefix: '##' },
    normalizer: {
      type: 'BertNormalizer',
      clean_text: true,
      handle_chinese_chars: tokenize_chinese_chars,
      lowercase: do_lower_case,
      strip_accents,
    },
    pre_tokenizer: { type: 'BertPreTokenizer' },
    decoder: { type: 'WordPiece', prefix: '##' },
  }),
};

const ROBERTA: TokenizerClass = {
  scheme: 'byte-level BPE',
  namedTokens: { ...LLAMA.namedTokens, sep_token: '</s>', cls_token: '<s>', pad_token: '<pad>', mask_token: '<mask>' },
  frame: ['cls_token', 'sep_token'],
  pairs: 'RobertaProcessing',
  steps: (saved, settings) => GPT2.steps({ model: saved.model }, settings),
};

const MPNET: TokenizerClass = {
  ...ROBERTA,
  scheme: 'WordPiece',
  namedTokens: { ...ROBERTA.namedTokens, unk_token: '[UNK]' },
  steps: BERT.steps,
};

const XLM_ROBERTA: TokenizerClass = {
  ...ROBERTA,
  scheme: 'Unigram',
  frame: ['bos_token', 'eos_token'],
  steps({ model, normalizer }, { add_prefix_space: addsSpace = true }) {
    const spaces = metaspace(addsSpace ? 'always' : 'never', true);
    return {
      model,
      normalizer: ((normalizer?.normalizers ?? [normalizer]) as (Json | null)[]).find(
        (step) => step?.type === 'Precompiled',
      ),
      pre_tokenizer: inSequence({ type: 'WhitespaceSplit' }, spaces),
      decoder: spaces,
    };
  },
};

const CLASSES = new Map<unknown, TokenizerClass>([
  ['LlamaTokenizer', LLAMA],
  ['CodeLlamaTokenizer', { ...LLAMA, steps: (saved, settings) => LLAMA.steps(saved, { ...settings, legacy: false }) }],
  ['GemmaTokenizer', GEMMA],
  ['GPT2Tokenizer', GPT2],
  ['Qwen2Tokenizer', QWEN2],
  ['BertTokenizer', BERT],
  ['DistilBertTokenizer', { ...BERT, givesTypes: false }],
  ['RobertaTokenizer', ROBERTA],
  ['MPNetTokenizer', MPNET],
  ['XLMRobertaTokenizer', XLM_ROBERTA],
]);

/** By model_type: the class whatever the files declare, since theirs is known to be wrong. */
const IMPOSED_CLASSES = new Map<unknown, TokenizerClass | undefined>([
  ['qwen2', QWEN2],
  ['phi3', undefined],
  ['mistral', undefined],
  ['ministral', undefined],
  ['ministral3', undefined],
  ['mistral3', undefined],
]);

/** By model_type: the class where the files declare none. */
const DEFAULT_CLASSES = new Map<unknown, TokenizerClass>([
  ['qwen3', QWEN2],
  ['gemma3', GEMMA],
  ['gemma3_text', GEMMA],
  ['bert', BERT],
  ['roberta', ROBERTA],
  ['mpnet', MPNET],
  ['xlm-roberta', XLM_ROBERTA],
]);

/** The class that AutoTokenizer picks. Undefined for one that takes tokenizer.json as it is. */
export function tokenizerClass(
  { model_type: type, tokenizer_class: inConfig }: Json,
  settings: Json,
): TokenizerClass | undefined {
  if (IMPOSED_CLASSES.has(type)) return IMPOSED_CLASSES.get(type);
  const declared = settings.tokenizer_class ?? inConfig;
  return typeof declared === 'string' ? CLASSES.get(declared.replace(/Fast$/, '')) : DEFAULT_CLASSES.get(type);
}

/** Published files declare LlamaTokenizer for byte-level vocabularies, of which its steps would make nonsense. */
export function suits({ scheme }: TokenizerClass, saved: Definition): boolean {
  const isByteLevel = hasStep(saved.pre_tokenizer, 'ByteLevel') || hasStep(saved.decoder, 'ByteLevel');
  return scheme === `${isByteLevel ? 'byte-level ' : ''}${modelType(saved)}`;
}
