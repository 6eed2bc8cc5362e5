import { describe } from '../common/arguments.js';
import type { Json } from '../sources/sniff.js';
import { AddedTokenFinder } from './added-tokens.js';
import { bpeModel } from './bpe.js';
import { correctedDecoder, correctedPreTokenizer, hasStep } from './corrected-steps.js';
import { pipelineOf, type Pipeline, type WordModel } from './library.js';
import { buildNormalizer, type Normalizer } from './normalizer.js';
import { TokenBytes } from './token-bytes.js';
import { unigramModel } from './unigram.js';
import { inSequence, modelType, type AddedToken, type Definition, type Vocabulary } from './vocabulary.js';

interface ModelType {
  build: (model: Json, specialTokens: ReadonlySet<string>) => WordModel;
  /** The keys that must be off. */
  unsupported: string[];
}

const MODEL_TYPES = new Map<string, ModelType>([
  ['BPE', { build: bpeModel, unsupported: ['continuing_subword_prefix', 'end_of_word_suffix', 'dropout'] }],
  ['Unigram', { build: unigramModel, unsupported: ['byte_fallback'] }],
  ['WordPiece', { build: (model) => pipelineOf({ model: { ...model, type: 'WordPiece' } }).model, unsupported: [] }],
]);

/** In UTF-8. A text has at most about as many tokens, whose ids then fit a small heap. */
const MAX_TEXT_BYTES = 2 ** 24;
/** A pattern that groups digits from the right reads the rest of a number again for each group. */
const GROUPS_FROM_RIGHT = /\{3\}\)[*+]/;
const MAX_DIGITS = 1000;
const TOO_MANY_DIGITS = new RegExp(`(?<!\\p{N})\\p{N}{${MAX_DIGITS + 1}}`, 'u');
/** How many words' ids are kept while a text is encoded. */
const KEPT_WORDS = 2 ** 16;

const flattened = (step: Json): Json[] =>
  step.type === 'Sequence' ? (step.pretokenizers as Json[]).flatMap(flattened) : [step];

/** All but the model. A last step that spells bytes is apart, as it is slow and needed only once for each word. */
function stepsOf({ normalizer, pre_tokenizer: words, post_processor, decoder }: Definition) {
  const cuts = words ? flattened(correctedPreTokenizer(words)) : [];
  const spelling = cuts.at(-1)?.type === 'ByteLevel' ? cuts.pop() : undefined;
  return {
    normalize: buildNormalizer(normalizer),
    spell: pipelineOf({ pre_tokenizer: spelling }).pre_tokenizer,
    pipeline: pipelineOf({
      pre_tokenizer: inSequence(...cuts),
      decoder: decoder && correctedDecoder(decoder),
      post_processor,
    }),
  };
}

function checkSize(text: string): void {
  if (3 * text.length <= MAX_TEXT_BYTES) return;
  if (text.length <= MAX_TEXT_BYTES && new TextEncoder().encode(text).length <= MAX_TEXT_BYTES) return;
  throw new RangeError(`a text to encode may have at most ${MAX_TEXT_BYTES} bytes of UTF-8; encode it in parts`);
}

/** Throws what makes a definition unusable, without the cost of indexing its vocabulary. */
export function checkDefinition(definition: Definition): void {
  const { model } = definition;
  if (typeof model?.vocab !== 'object' || model.vocab === null) throw new Error('it has no vocabulary');
  const type = modelType(definition);
  if (!MODEL_TYPES.has(type)) throw new Error(`the model type ${describe(type)} is not supported`);
  const key = MODEL_TYPES.get(type)!.unsupported.find((key) => model[key]);
  if (key) throw new Error(`${type} with ${key} is not supported`);
  if (type === 'BPE' && !Array.isArray(model.merges ?? model.scores)) throw new Error('it has no merges');
  stepsOf(definition);
}

/** Added tokens, then the normalizer, pre-tokenizer and model. */
export class Tokenizer {
  /** The ids that go before and after a text. */
  readonly prefix: number[];
  readonly suffix: number[];
  readonly addedTokens = new Map<number, AddedToken>();
  readonly bytes: TokenBytes;
  /** The count of tokens, without those that were added to the vocabulary. */
  readonly size: number;
  private readonly normalize: Normalizer;
  private readonly spell: Pipeline['pre_tokenizer'];
  private readonly groupsDigits: boolean;
  private readonly pipeline: Pipeline;
  private readonly inRawText: AddedTokenFinder;
  private readonly inNormalizedText: AddedTokenFinder;

  constructor(definition: Definition, { frame, isGguf }: Pick<Vocabulary, 'frame' | 'isGguf'>) {
    const added = (definition.added_tokens ?? []).filter(({ content }) => content !== '');
    for (const token of added) this.addedTokens.set(token.id, token);
    const { normalize, spell, pipeline } = stepsOf(definition);
    const special = new Set(added.filter((token) => token.special).map(({ content }) => content));
    pipeline.model = MODEL_TYPES.get(modelType(definition))!.build(definition.model, special);
    this.size = pipeline.model.vocab.findLastIndex((token, id) => token !== undefined && !this.addedTokens.has(id)) + 1;
    this.normalize = normalize;
    this.spell = spell;
    this.groupsDigits = GROUPS_FROM_RIGHT.test(JSON.stringify(definition.pre_tokenizer ?? null));
    this.pipeline = pipeline;

    const [raw, normalized] = [new Map<string, AddedToken>(), new Map<string, AddedToken>()];
    for (const token of added) {
      if (token.normalized ?? !token.special) normalized.set(this.normalize(token.content), token);
      else raw.set(token.content, token);
    }
    normalized.delete('');
    const blank = isGguf ? /[ \t-\r]/ : /\p{White_Space}/u;
    this.inRawText = new AddedTokenFinder(raw, blank);
    this.inNormalizedText = new AddedTokenFinder(normalized, blank);

    const isByteLevel = hasStep(definition.decoder, 'ByteLevel');
    const hasByteTokens = hasStep(definition.decoder, 'ByteFallback');
    this.bytes = new TokenBytes(pipeline, this.addedTokens, { isByteLevel, hasByteTokens, isGguf });
    ({ prefix: this.prefix, suffix: this.suffix } = frame ?? this.postProcessorFrame(added));
  }

  /**
   * With no prefix or suffix. `shield` is a character that keeps added tokens from matching, and is then dropped.
   * Words that begin past the first `limit` tokens are left out, so that a long text costs little to truncate.
   */
  encode(text: string, parseSpecial: boolean, { shield = '', limit = Infinity } = {}): number[] {
    checkSize(text);
    const ids: number[] = [];
    const known = new Map<string, number[]>();
    let section = 0;
    for (const part of this.parts(text, parseSpecial)) {
      if (typeof part === 'number') ids.push(part);
      else {
        const plain = shield ? part.replaceAll(shield, '') : part;
        for (const word of this.wordsOf(plain, section)) {
          if (ids.length >= limit) return ids;
          let ofWord = known.get(word);
          if (!ofWord) {
            if (known.size === KEPT_WORDS) known.clear();
            known.set(word, (ofWord = this.idsOf(word)));
          }
          for (const id of ofWord) ids.push(id);
        }
      }
      section++;
    }
    return ids;
  }

  private wordsOf(text: string, section: number): string[] {
    const { pre_tokenizer: cut, model } = this.pipeline;
    if (this.groupsDigits && TOO_MANY_DIGITS.test(text)) {
      throw new RangeError(`the text has a number of more than ${MAX_DIGITS} digits, which is this tokenizer's limit`);
    }
    try {
      const words = cut!(text, { section_index: section });
      return model.partsOf && !this.spell ? words.flatMap(model.partsOf) : words;
    } catch (cause) {
      // A regular expression keeps a place to go back to for each character of a word.
      if (!(cause instanceof RangeError)) throw cause;
      throw new RangeError('the text has a word of millions of characters, which the tokenizer cannot cut', { cause });
    }
  }

  private idsOf(word: string): number[] {
    const { model } = this.pipeline;
    const tokens = model(this.spell?.(word, { section_index: 0 }) ?? [word]);
    return tokens.map((token) => model.tokens_to_ids.get(token) ?? model.unk_token_id!);
  }

  /** The ids of added tokens, and the normalized text between them. */
  private *parts(text: string, parseSpecial: boolean): Generator<string | number> {
    for (const stretch of this.inRawText.split(text, parseSpecial)) {
      if (typeof stretch === 'number') yield stretch;
      else yield* this.inNormalizedText.split(this.normalize(stretch), parseSpecial);
    }
  }

  private postProcessorFrame(added: AddedToken[]): { prefix: number[]; suffix: number[] } {
    const { post_processor: process, model } = this.pipeline;
    const idOf = (token: string) => {
      const id = added.find(({ content }) => content === token)?.id ?? model.tokens_to_ids.get(token);
      if (id === undefined) throw new Error(`its post-processor adds ${describe(token)}, which is no token`);
      return id;
    };
    const tokens = process?.([''], null, true).tokens ?? [''];
    const text = tokens.indexOf('');
    return { prefix: tokens.slice(0, text).map(idOf), suffix: tokens.slice(text + 1).map(idOf) };
  }
}
