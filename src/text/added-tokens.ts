import { escapePattern, WORD_CHARACTERS } from './corrected-steps.js';
import type { AddedToken } from './vocabulary.js';

const ENDS_IN_WORD = new RegExp(`[${WORD_CHARACTERS}]$`, 'u');
const STARTS_WITH_WORD = new RegExp(`^[${WORD_CHARACTERS}]`, 'u');

/** Matches the longest of `texts` that starts at a place. In reverse order, a text comes before those that begin it. */
export const anyOf = (texts: Iterable<string>): string =>
  [...texts].sort().reverse().map(escapePattern).join('|') || '(?!)';

/** Finds added tokens in text. The library can neither pass over special ones nor honour `single_word`. */
export class AddedTokenFinder {
  private readonly pattern: RegExp;

  /** `tokens` are keyed by the text to look for. `blank` matches a character that `lstrip` and `rstrip` take. */
  constructor(
    private readonly tokens: Map<string, AddedToken>,
    private readonly blank: RegExp,
  ) {
    this.pattern = new RegExp(anyOf(tokens.keys()), 'g');
  }

  /** The ids of the tokens found, and the stretches of text between them, none empty. */
  *split(text: string, parseSpecial: boolean): Generator<string | number> {
    let taken = 0;
    for (const { 0: found, index } of text.matchAll(this.pattern)) {
      const token = this.tokens.get(found)!;
      let [start, end] = [index, index + found.length];
      if (token.special && !parseSpecial) continue;
      if (token.single_word && this.touchesWord(text, start, end)) continue;
      while (token.lstrip && start > taken && this.blank.test(text[start - 1])) start--;
      while (token.rstrip && end < text.length && this.blank.test(text[end])) end++;
      if (start > taken) yield text.slice(taken, start);
      yield token.id;
      taken = end;
    }
    if (taken < text.length) yield text.slice(taken);
  }

  private touchesWord(text: string, start: number, end: number): boolean {
    return (
      ENDS_IN_WORD.test(text.slice(Math.max(start - 2, 0), start)) || STARTS_WITH_WORD.test(text.slice(end, end + 2))
    );
  }
}
