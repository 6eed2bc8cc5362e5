import { checkBoolean, wrongType } from '../../common/arguments.js';
import type { Start, TextCodec } from '../../text/codec.js';
import type { Settings } from './settings.js';

/** One text as the model takes it. */
export interface Input {
  ids: number[];
  /** Each token's type, where they are not all 0. */
  types?: number[];
  isTruncated: boolean;
  /** How many of its first tokens the pooling leaves out. */
  skipped: number;
}

export interface EmbedTextOptions {
  /** Goes before each text, or before a reranker's query, as "query: " does for E5. By default it is the model's default prompt, if it has one. */
  prefix?: string;
  /** False keeps the likes of `[SEP]` as plain text. */
  parseSpecial?: boolean;
  /** True cuts a text of more than `maxTokens` tokens. By default it is refused. */
  truncate?: boolean;
}

export const TEXT_KEYS = ['prefix', 'parseSpecial', 'truncate'] as const;

/** A text has more tokens than the model takes, and `truncate` is off. */
export class TextTooLongError extends RangeError {
  readonly code = 'TEXT_TOO_LONG';

  /** @internal */
  constructor(
    name: string,
    /** Its place among the texts. */
    readonly index: number,
    /** With those that go around it. A huge text is counted only in part, and then `isExact` is false. */
    readonly tokens: number,
    readonly isExact: boolean,
    readonly maxTokens: number,
  ) {
    super(
      `${name} has ${isExact ? '' : 'at least '}${tokens} tokens, but the model takes ${maxTokens}; ` +
        'split it, or pass truncate: true to cut it',
    );
  }
}

/** Turns the texts of one call into inputs. */
export class InputEncoder {
  private readonly truncatesStart: boolean;
  private readonly options: Required<EmbedTextOptions>;

  constructor(
    private readonly codec: TextCodec,
    private readonly settings: Settings,
    { prefix = settings.defaultPrefix, parseSpecial = codec.parsesSpecial, truncate = false }: EmbedTextOptions,
  ) {
    if (typeof prefix !== 'string') throw wrongType('prefix', 'a string', prefix);
    checkBoolean('parseSpecial', parseSpecial);
    checkBoolean('truncate', truncate);
    this.truncatesStart = settings.truncatesStart ?? codec.truncatesStart;
    this.options = { prefix, parseSpecial, truncate };
  }

  /** A text that is cut keeps the tokens that go around it, such as [CLS] and [SEP]. */
  single(text: string, name: string, index: number): Input {
    const { prefix: opening, suffix: ending } = this.codec.tokenizer;
    const room = this.roomBeside(opening.length + ending.length);
    const { ids, isWhole } = this.tokensOf(this.options.prefix + text, room);
    this.checkFits(name, index, ids.length + opening.length + ending.length, isWhole);
    const framed = opening.concat(this.cut(ids, room), ending);
    this.codec.checkIsInModel(name, framed);
    return { ids: framed, isTruncated: ids.length > room, skipped: this.skipped() };
  }

  /** Makes the input of `query` with each text. Of two that are too long together, the longer is cut first. */
  pairsWith(query: string): (text: string, name: string, index: number) => Input {
    const { pairFrame: frame } = this.codec;
    const frameLength = frame.filter(({ part }) => typeof part === 'number').length;
    const room = this.roomBeside(frameLength);
    const first = this.tokensOf(this.options.prefix + query, room, true);
    return (text, name, index) => {
      const second = this.tokensOf(text, Math.max(room, first.ids.length));
      const [a, b] = [first.ids.length, second.ids.length];
      this.checkFits(`${name} with the query`, index, a + b + frameLength, first.isWhole && second.isWhole);
      const shorter = Math.min(a, b, Math.floor(room / 2));
      const [firstLength, secondLength] = a > b ? [room - shorter, shorter] : [shorter, room - shorter];
      const parts = { first: this.cut(first.ids, firstLength), second: this.cut(second.ids, secondLength) };
      const runs = frame.map(({ part }) => (typeof part === 'number' ? [part] : parts[part]));
      const [ids, types] = [runs.flat(), runs.flatMap((run, i) => run.map(() => frame[i].type))];
      this.codec.checkIsInModel(name, ids);
      return { ids, types, isTruncated: a + b > room, skipped: this.skipped() };
    };
  }

  private roomBeside(frameLength: number): number {
    const { maxTokens } = this.settings;
    if (maxTokens > frameLength) return maxTokens - frameLength;
    throw new RangeError(`maxTokens must leave room for a token of text, got ${maxTokens}`);
  }

  private tokensOf(text: string, room: number, counts = !this.options.truncate): Start {
    const { parseSpecial, truncate } = this.options;
    const enough = truncate && this.truncatesStart ? Infinity : room;
    return this.codec.encodeStart(text, enough, { bos: false, parseSpecial, counts });
  }

  private checkFits(name: string, index: number, tokens: number, isExact: boolean): void {
    const { maxTokens } = this.settings;
    if (tokens > maxTokens && !this.options.truncate)
      throw new TextTooLongError(name, index, tokens, isExact, maxTokens);
  }

  private cut(ids: number[], length: number): number[] {
    return this.truncatesStart ? ids.slice(Math.max(ids.length - length, 0)) : ids.slice(0, length);
  }

  /** As sentence-transformers counts a prefix: by itself, in its frame, less a last token that is special. */
  private skipped(): number {
    const { prefix, parseSpecial } = this.options;
    if (this.settings.poolsPrefix || prefix === '') return 0;
    const ids = this.codec.encode(prefix, { parseSpecial });
    const isEnded = this.codec.tokenizer.addedTokens.get(ids.at(-1)!)?.special;
    return Math.min(ids.length, this.settings.maxTokens) - (isEnded ? 1 : 0);
  }
}
