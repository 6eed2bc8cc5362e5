// Some of transformers' tokenizer classes take only the vocabulary and the post-processor from tokenizer.json, and
// build the other steps themselves, from tokenizer_config.json.
import type { Json } from '../files/sniff.js';
import { hasStep } from './corrected-steps.js';
import { isBpe } from './tokenizer.js';
import { isolate, replace, sentencePieceDecoder, SPACE, type Definition } from './vocabulary.js';
import { QWEN2_WORDS } from './word-patterns.js';

export interface TokenizerClass {
  isByteLevel: boolean;
  /** For those that tokenizer_config.json does not name. */
  namedTokens: Record<string, string>;
  steps: (settings: Json) => Pick<Definition, 'normalizer' | 'pre_tokenizer'>;
}

const addsSpace = (settings: Json) => settings.add_prefix_space !== false;
const END_OF_TEXT = '<|endoftext|>';

const LLAMA: TokenizerClass = {
  isByteLevel: false,
  namedTokens: { unk_token: '<unk>', bos_token: '<s>', eos_token: '</s>' },
  steps(settings) {
    // With `legacy`, the text after every added token gets a space, and not only the first.
    const scheme = !addsSpace(settings) ? 'never' : settings.legacy ? 'always' : 'first';
    return { pre_tokenizer: { type: 'Metaspace', replacement: SPACE, prepend_scheme: scheme, split: false } };
  },
};

const CLASSES = new Map<unknown, TokenizerClass>(
  Object.entries<TokenizerClass>({
    LlamaTokenizer: LLAMA,
    CodeLlamaTokenizer: { ...LLAMA, steps: (settings) => LLAMA.steps({ ...settings, legacy: false }) },
    GemmaTokenizer: {
      isByteLevel: false,
      namedTokens: {
        unk_token: '<unk>',
        bos_token: '<bos>',
        eos_token: '<eos>',
        pad_token: '<pad>',
        mask_token: '<mask>',
      },
      steps: () => ({ normalizer: replace(' ', SPACE) }),
    },
    GPT2Tokenizer: {
      isByteLevel: true,
      namedTokens: { unk_token: END_OF_TEXT, bos_token: END_OF_TEXT, eos_token: END_OF_TEXT },
      steps: ({ add_prefix_space }) => ({ pre_tokenizer: { type: 'ByteLevel', add_prefix_space } }),
    },
    Qwen2Tokenizer: {
      isByteLevel: true,
      namedTokens: { unk_token: END_OF_TEXT, eos_token: END_OF_TEXT, pad_token: END_OF_TEXT },
      steps: ({ add_prefix_space }) => ({
        normalizer: { type: 'NFC' },
        pre_tokenizer: {
          type: 'Sequence',
          pretokenizers: [isolate(QWEN2_WORDS), { type: 'ByteLevel', add_prefix_space, use_regex: false }],
        },
      }),
    },
  }),
);

/** By model_type: the class whatever the files declare, since they are known to be wrong, and that where they are silent. */
const IMPOSED_CLASSES = new Map<unknown, string>([
  ['qwen2', 'Qwen2Tokenizer'],
  ['phi3', 'TokenizersBackend'],
  ['mistral', 'TokenizersBackend'],
  ['ministral', 'TokenizersBackend'],
]);
const DEFAULT_CLASSES = new Map<unknown, string>([
  ['qwen3', 'Qwen2Tokenizer'],
  ['gemma3', 'GemmaTokenizer'],
  ['gemma3_text', 'GemmaTokenizer'],
]);

/** The class that AutoTokenizer picks. Undefined for one that takes tokenizer.json as it is. */
export function tokenizerClass(config: Json, settings: Json): TokenizerClass | undefined {
  const declared = settings.tokenizer_class ?? config.tokenizer_class;
  const name = typeof declared === 'string' ? declared.replace(/Fast$/, '') : DEFAULT_CLASSES.get(config.model_type);
  return CLASSES.get(IMPOSED_CLASSES.get(config.model_type) ?? name);
}

/** Published files declare LlamaTokenizer for byte-level vocabularies, of which its steps would make nonsense. */
export const suits = ({ isByteLevel }: TokenizerClass, definition: Definition): boolean =>
  isBpe(definition) &&
  isByteLevel === [definition.pre_tokenizer, definition.decoder].some((step) => hasStep(step, 'ByteLevel'));

export function rebuild({ isByteLevel, steps }: TokenizerClass, definition: Definition, settings: Json): Definition {
  const {
    added_tokens,
    post_processor,
    model: { vocab, merges },
  } = definition;
  const own = steps(settings);
  const addedSpace = own.pre_tokenizer?.type === 'Metaspace' && addsSpace(settings);
  return {
    model: { type: 'BPE', vocab, merges, byte_fallback: !isByteLevel },
    ...own,
    decoder: isByteLevel ? { type: 'ByteLevel' } : sentencePieceDecoder(addedSpace),
    added_tokens,
    post_processor,
  };
}
