import type { TextCodec } from './codec.js';

/** Enough tokens to hold the start of a character that the prompt leaves unfinished. */
const CONTEXT_TOKENS = 4;

/** Bytes that are not yet a character decode as U+FFFD. */
const wholeCharacters = (text: string): string => text.replace(/\uFFFD+$/, '');

/** The text that each new token adds. A token alone may lose its space or be part of a character. */
export class TextStream {
  /** Some tokens whose text is out, then those whose text is held back. */
  private window: number[];
  private settledTokens = 0;
  private sentLength: number;

  constructor(
    private readonly codec: TextCodec,
    before: readonly number[],
  ) {
    this.window = before.slice(Math.max(codec.prefixLength(before), before.length - CONTEXT_TOKENS));
    this.sentLength = wholeCharacters(codec.decode(this.window)).length;
  }

  push(token: number): string {
    this.window.push(token);
    const text = this.codec.decode(this.window);
    const whole = wholeCharacters(text);
    const added = whole.slice(this.sentLength);
    this.sentLength += added.length;
    if (added !== '' && whole === text) {
      this.window = this.window.slice(this.settledTokens);
      this.settledTokens = this.window.length;
      this.sentLength = this.codec.decode(this.window).length;
    }
    return added;
  }
}
