import type { TextCodec } from './codec.js';

const MAX_CONTEXT_TOKENS = 16;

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
    const earliest = Math.max(codec.prefixLength(before), before.length - MAX_CONTEXT_TOKENS);
    let start = before.length;
    // Back to a token that starts with a whole character.
    while (start > earliest && !/^[^\uFFFD]/.test(codec.decode(before.slice(start)))) start--;
    this.window = before.slice(start);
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
