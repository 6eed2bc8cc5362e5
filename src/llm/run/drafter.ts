// What `lookahead: true` does. It finds the longest earlier stretch of text that matches the latest tokens, and guesses
// that the same tokens will follow. Each guess is one more row in the pass, so it guesses only as far as is likely to pay.
//
// The chance that a guess is right depends on the length of the match, and on whether the token to be copied could itself
// have been guessed: in a list of like lines, the fixed parts could and the names could not. The chances are learnt as it
// goes. That costs nothing, since every new token shows whether its guess was right, even if no row was spent on it.
import type { Guesser, Guesses } from './decoder.js';

/**
 * About what a guess adds to the time of a pass, as a share of a pass of one row. The first costs most, since one row has a
 * kernel of its own. Further rows share the decoding of the weights.
 */
const FIRST_ROW_COST = 0.6;
const ROW_COST = 0.5;
const MOST_GUESSES = 23;
const LONGEST_MATCH = 16;
/** A wrong guess from a shorter match than this is no surprise. */
const TELLING_MATCH = 3;
/** How far each outcome moves a chance towards itself. */
const LEARNING_RATE = 0.15;

/** What came of guessing a token. */
type Outcome = 'guessed' | 'new' | 'surprising';

/** By the outcome of the copied token, for matches of 1, 2 to 3, 4 to 7, 8 to 15, and 16 tokens. */
const FIRST_CHANCES: Record<Outcome, number[]> = {
  guessed: [0.55, 0.75, 0.85, 0.95, 0.97],
  new: [0.2, 0.45, 0.65, 0.85, 0.93],
  surprising: [0.1, 0.2, 0.3, 0.4, 0.7],
};

const lengthClass = (matched: number): number => Math.floor(Math.log2(Math.min(matched, LONGEST_MATCH)));

interface Match {
  /** The place just after it. */
  next: number;
  length: number;
}

/** The longest earlier match of the tokens before `end`, and of equally long ones the latest. */
function findMatch(tokens: readonly number[], end: number): Match {
  let best = { next: 0, length: 0 };
  for (let next = end - 1; next > 0 && best.length < LONGEST_MATCH; next--) {
    let length = 0;
    while (length < Math.min(next, LONGEST_MATCH) && tokens[next - 1 - length] === tokens[end - 1 - length]) length++;
    if (length > best.length) best = { next, length };
  }
  return best;
}

export class Drafter implements Guesser {
  private readonly chances = structuredClone(FIRST_CHANCES);
  private readonly matches = new Map<number, Match>();

  /** `learnt` is the length of the prompt, which says little of how the model will write. */
  constructor(private learnt: number) {}

  guess(tokens: readonly number[], room: number, wanted: number): Guesses | undefined {
    this.learn(tokens);
    const { next, length } = this.matchBefore(tokens, tokens.length);
    const most = length > 0 ? Math.min(MOST_GUESSES, room - 1, wanted - 1) : 0;
    const ids = tokens.slice(-1);
    // A guess is kept only if all before it are. It then saves a pass, and so pays if that is likelier than its cost.
    let gain = ROW_COST - FIRST_ROW_COST;
    for (let count = 0, allRight = 1; count < most; count++) {
      // A match that runs up to the end of the text is a loop, and goes on in the guesses.
      const source = next + (count % (tokens.length - next));
      allRight *= this.chances[this.outcomeAt(tokens, source)][lengthClass(length + count)];
      if (allRight <= ROW_COST) break;
      gain += allRight - ROW_COST;
      ids.push(tokens[source]);
    }
    return gain > 0 ? { ids } : undefined;
  }

  keep({ ids }: Guesses, choices: readonly number[]): { row: number; length: number } {
    let length = 0;
    while (length + 1 < ids.length && ids[length + 1] === choices[length]) length++;
    return { row: 1, length };
  }

  private matchBefore(tokens: readonly number[], place: number): Match {
    if (!this.matches.has(place)) this.matches.set(place, findMatch(tokens, place));
    return this.matches.get(place)!;
  }

  private outcomeAt(tokens: readonly number[], place: number): Outcome {
    const { next, length } = this.matchBefore(tokens, place);
    if (length > 0 && tokens[next] === tokens[place]) return 'guessed';
    return length < TELLING_MATCH ? 'new' : 'surprising';
  }

  private learn(tokens: readonly number[]): void {
    for (; this.learnt < tokens.length; this.learnt++) {
      const { next, length } = this.matchBefore(tokens, this.learnt);
      if (length === 0) continue;
      const chances = this.chances[this.outcomeAt(tokens, next)];
      const wasRight = tokens[next] === tokens[this.learnt];
      chances[lengthClass(length)] += LEARNING_RATE * (+wasRight - chances[lengthClass(length)]);
    }
  }
}
