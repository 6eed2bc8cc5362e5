import { describe } from '../common/arguments.js';
import type { ChatMessage } from './chat/messages.js';
import { renderShielded } from './chat/shield.js';
import { ChatTemplates, type Variables } from './chat/templates.js';
import { type PairFrame, PLAIN_PAIR } from './pair-frame.js';
import { TextStream } from './stream.js';
import { Tokenizer } from './tokenizer.js';
import type { Vocabulary } from './vocabulary.js';

export interface EncodeOptions {
  /** Whether text starts with the model's BOS, if it has one. True by default. */
  bos?: boolean;
  /** Whether text ends with EOS, for the few models that ask for it. As `bos` by default. */
  eos?: boolean;
  /** False keeps the likes of `<|im_end|>` as plain text. Pass it for text that a user wrote. */
  parseSpecial?: boolean;
}

/** The ids of a text, or of only its start. */
export interface Start {
  ids: number[];
  isWhole: boolean;
}

/** A text of up to this many characters is always encoded whole, so that a refusal can give its length. */
const FIRST_STRETCH = 2 ** 18;
/** The last tokens of a stretch may change with what follows it. */
const UNSURE_TOKENS = 1024;

/** A character has at most this many bytes, and so is spread over at most this many tokens. */
const MAX_CHARACTER_BYTES = 4;

/** Text to ids and back. The tokenizer is built on first use, which a caller who works with ids never pays for. */
export class TextCodec {
  readonly hasTokenizer: boolean;
  readonly hasChatTemplate: boolean;
  /** The default of `parseSpecial` for a text. */
  readonly parsesSpecial: boolean;
  readonly pairFrame: PairFrame;
  readonly truncatesStart: boolean;
  private readonly templates: ChatTemplates;
  private built?: Tokenizer;

  /** `vocabSize` is the model's. */
  constructor(
    private vocabulary: Vocabulary,
    private readonly vocabSize = Infinity,
  ) {
    this.templates = new ChatTemplates(vocabulary.chatTemplates, vocabulary.namedTokens);
    this.hasTokenizer = vocabulary.definition !== undefined;
    this.parsesSpecial = !vocabulary.splitsSpecial;
    this.pairFrame = vocabulary.pairFrame ?? PLAIN_PAIR;
    this.truncatesStart = vocabulary.truncatesStart ?? false;
    this.hasChatTemplate = this.hasTokenizer && Boolean(vocabulary.chatTemplates?.size);
  }

  get tokenizer(): Tokenizer {
    return (this.built ??= this.build());
  }

  encode(text: string, options: EncodeOptions = {}): number[] {
    return this.encodeStart(text, Infinity, options).ids;
  }

  /**
   * As `encode`, but it may stop once it has more than `enough` ids, so that a huge text costs little. With `counts`
   * off, it does so on a shorter text too.
   */
  encodeStart(text: string, enough: number, options: EncodeOptions & { counts?: boolean } = {}): Start {
    const { bos = true, eos = bos, parseSpecial = this.parsesSpecial, counts = true } = options;
    const tokenizer = this.fittingTokenizer();
    const prefix = bos ? tokenizer.prefix : [];
    const limit = counts ? Infinity : enough + UNSURE_TOKENS + 1;
    for (let length = Math.max(FIRST_STRETCH, 4 * enough); ; length *= 4) {
      const ids = tokenizer.encode(text.slice(0, length), parseSpecial, { limit });
      const isWhole = length >= text.length && ids.length < limit;
      if (isWhole) return { ids: prefix.concat(ids, eos ? tokenizer.suffix : []), isWhole };
      if (ids.length - UNSURE_TOKENS > enough) return { ids: prefix.concat(ids.slice(0, -UNSURE_TOKENS)), isWhole };
    }
  }

  encodeChat(messages: readonly ChatMessage[], variables: Variables = {}, parseSpecial = false): number[] {
    const tokenizer = this.fittingTokenizer();
    const template = this.templates.choose(variables);
    const { text, shield } = parseSpecial
      ? { text: template.render(messages, variables), shield: undefined }
      : renderShielded(template, messages, variables, [...tokenizer.addedTokens.values()]);
    const ids = tokenizer.encode(text, true, { shield });
    // transformers leaves BOS to the template, and llama.cpp adds it where the template does not.
    return this.vocabulary.isGguf && this.prefixLength(ids) === 0 ? tokenizer.prefix.concat(ids) : ids;
  }

  /** Leaves out the ids that `encode` puts around a text. */
  decode(ids: readonly number[], skipSpecialTokens = false): string {
    const { addedTokens, bytes, suffix } = this.tokenizer;
    const isEnded = suffix.every((id, i) => ids.at(i - suffix.length) === id);
    const stream = this.streamAfter([]);
    let text = '';
    for (const id of ids.slice(this.prefixLength(ids), isEnded ? ids.length - suffix.length : ids.length)) {
      if (!(skipSpecialTokens && addedTokens.get(id)?.special)) text += stream.push(bytes.of(id));
    }
    return text + stream.end();
  }

  /** A stream for the tokens that follow `before`, which may end in part of a character. */
  streamAfter(before: readonly number[]): TextStream {
    const { bytes } = this.tokenizer;
    const stream = new TextStream(bytes.dropsFirstSpace);
    for (const id of before.slice(this.prefixLength(before)).slice(-MAX_CHARACTER_BYTES)) stream.push(bytes.of(id));
    return stream;
  }

  /** Refuses a token that was added to the tokenizer and not to the model. */
  checkIsInModel(name: string, ids: readonly number[]): void {
    const id = ids.find((id) => id >= this.vocabSize);
    const token = id !== undefined && this.hasTokenizer && this.tokenizer.addedTokens.get(id);
    if (!token) return;
    throw new RangeError(
      `${name} has the token ${describe(token.content)}, which is ${id} in the tokenizer, but the model has only ` +
        `${this.vocabSize} tokens; the tokenizer may be that of another model`,
    );
  }

  private fittingTokenizer(): Tokenizer {
    const { tokenizer, vocabSize } = this;
    if (tokenizer.size <= vocabSize) return tokenizer;
    throw new Error(
      `the tokenizer has ${tokenizer.size} tokens, but the model has only ${vocabSize}; ` +
        'the tokenizer must be that of another model',
    );
  }

  private prefixLength(ids: readonly number[]): number {
    const { prefix } = this.tokenizer;
    return prefix.every((id, i) => ids[i] === id) ? prefix.length : 0;
  }

  private build(): Tokenizer {
    const { definition, ...rest } = this.vocabulary;
    if (!definition) throw new Error(`this model takes token ids only: ${rest.lack}`);
    try {
      const tokenizer = new Tokenizer(definition(), rest);
      // The parsed files are many megabytes.
      this.vocabulary = rest;
      return tokenizer;
    } catch (cause) {
      throw new Error(`the model's tokenizer is damaged or unsupported: ${(cause as Error).message}`, { cause });
    }
  }
}
