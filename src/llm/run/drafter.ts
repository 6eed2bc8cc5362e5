// What `lookahead: true` does. It finds the longest earlier stretch of text that matches the latest tokens, and guesses
// that the same tokens will follow. Each guess is one more row in the pass, so it guesses only as far as is likely to pay.
//
// How likely a guess is to be right is learnt from the generation itself, for each length of match. That costs nothing:
// every new token shows whether the guess for it would have been right, even if no row was spent on it.
import type { Guesses, Guesser } from './decoder.js';

/** About what a further row adds to the time of a pass, as a share of a pass of one row. */
const ROW_COST = 0.5;
const MOST_GUESSES = 15;
const LONGEST_MATCH = 16;
/** The chance of a right guess before any has been seen, for matches of 1, 2 to 3, 4 to 7, 8 to 15, and 16 tokens. */
const FIRST_CHANCES = [0.2, 0.4, 0.6, 0.75, 0.9];
/** How far each outcome moves a chance towards itself. */
const LEARNING_RATE = 0.1;

const classOf = (matched: number): number => Math.floor(Math.log2(Math.min(matched, LONGEST_MATCH)));

/** The longest earlier match of the tokens before `end`, and of equally long ones the latest. `next` is just after it. */
function findMatch(tokens: readonly number[], end: number): { next: number; length: number } {
  let best = { next: 0, length: 0 };
  for (let next = end - 1; next > 0 && best.length < LONGEST_MATCH; next--) {
    let length = 0;
    while (length < Math.min(next, LONGEST_MATCH) && tokens[next - 1 - length] === tokens[end - 1 - length]) length++;
    if (length > best.length) best = { next, length };
  }
  return best;
}

export class Drafter implements Guesser {
  private readonly chances = [...FIRST_CHANCES];

  /** `learnt` is the length of the prompt, which says little of how the model will write. */
  constructor(private learnt: number) {}

  guess(tokens: readonly number[], room: number, wanted: number): Guesses | undefined {
    this.learn(tokens);
    const { next, length } = findMatch(tokens, tokens.length);
    const most = length > 0 ? Math.min(MOST_GUESSES, room - 1, wanted - 1) : 0;
    const ids = tokens.slice(-1);
    // A guess is kept only if all before it are. It pays if it raises the expected tokens by more than it raises the cost.
    for (let allRight = 1, expected = 1, cost = 1; ids.length <= most; expected += allRight, cost += ROW_COST) {
      const count = ids.length - 1;
      allRight *= this.chances[classOf(length + count)];
      if (allRight / expected <= ROW_COST / cost) break;
      // A match that runs up to the end of the text is a loop, and goes on in the guesses.
      ids.push(tokens[next + (count % (tokens.length - next))]);
    }
    return ids.length > 1 ? { ids } : undefined;
  }

  keep({ ids }: Guesses, choices: readonly number[]): { row: number; length: number } {
    let length = 0;
    while (length + 1 < ids.length && ids[length + 1] === choices[length]) length++;
    return { row: 1, length };
  }

  private learn(tokens: readonly number[]): void {
    for (; this.learnt < tokens.length; this.learnt++) {
      const { next, length } = findMatch(tokens, this.learnt);
      if (length === 0) continue;
      const outcome = +(tokens[next] === tokens[this.learnt]);
      this.chances[classOf(length)] += LEARNING_RATE * (outcome - this.chances[classOf(length)]);
    }
  }
}
