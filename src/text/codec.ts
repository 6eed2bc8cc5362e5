import type { ChatMessage } from './chat/messages.js';
import { renderShielded } from './chat/shield.js';
import { ChatTemplates, type Variables } from './chat/templates.js';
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

/** A character has at most this many bytes, and so is spread over at most this many tokens. */
const MAX_CHARACTER_BYTES = 4;

/** Text to ids and back. The tokenizer is built on first use, which a caller who works with ids never pays for. */
export class TextCodec {
  readonly hasTokenizer: boolean;
  readonly hasChatTemplate: boolean;
  private readonly templates: ChatTemplates;
  private built?: Tokenizer;

  constructor(private vocabulary: Vocabulary) {
    this.templates = new ChatTemplates(vocabulary.chatTemplates, vocabulary.namedTokens);
    this.hasTokenizer = vocabulary.definition !== undefined;
    this.hasChatTemplate = this.hasTokenizer && Boolean(vocabulary.chatTemplates?.size);
  }

  get tokenizer(): Tokenizer {
    return (this.built ??= this.build());
  }

  encode(text: string, options: EncodeOptions = {}): number[] {
    const { bos = true, eos = bos, parseSpecial = this.vocabulary.parsesSpecial?.text ?? true } = options;
    const { tokenizer } = this;
    return (bos ? tokenizer.prefix : []).concat(tokenizer.encode(text, parseSpecial), eos ? tokenizer.suffix : []);
  }

  /** At most `maxLength` ids, of which the prefix and suffix are always a part, as transformers truncates. */
  encodeTruncated(text: string, maxLength: number, parseSpecial = true): { ids: number[]; isTruncated: boolean } {
    const { tokenizer } = this;
    const room = Math.max(maxLength - tokenizer.prefix.length - tokenizer.suffix.length, 0);
    const ids = tokenizer.encode(text, parseSpecial, { limit: room + 1 });
    return { ids: tokenizer.prefix.concat(ids.slice(0, room), tokenizer.suffix), isTruncated: ids.length > room };
  }

  encodeChat(
    messages: readonly ChatMessage[],
    variables: Variables = {},
    parseSpecial = this.vocabulary.parsesSpecial?.chat ?? true,
  ): number[] {
    const { tokenizer } = this;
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
