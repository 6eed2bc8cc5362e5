// Lookahead decoding (Fu et al., 2024). One pass holds the current token, a window of guesses that are refined from
// pass to pass, and branches that test n-grams which followed the current token before.
import type { Guesser, Guesses } from './decoder.js';

export interface LookaheadShape {
  ngramSize: number;
  windowSize: number;
  verifications: number;
}

/** Row 0 is the current token, and also the window's first guess. */
const windowRows = ({ ngramSize, windowSize }: LookaheadShape): number => Math.max(windowSize * (ngramSize - 1), 1);

export const lookaheadRows = (shape: LookaheadShape): number =>
  windowRows(shape) + shape.verifications * (shape.ngramSize - 1);

/** For each token, the latest distinct runs that followed it. */
class NgramPool {
  private readonly suffixes = new Map<number, number[][]>();

  constructor(private readonly capacity: number) {}

  add([first, ...suffix]: number[]): void {
    const others = this.after(first).filter((known) => known.some((token, i) => token !== suffix[i]));
    this.suffixes.set(first, [suffix, ...others].slice(0, this.capacity));
  }

  after(token: number): number[][] {
    return this.suffixes.get(token) ?? [];
  }
}

export class Lookahead implements Guesser {
  private readonly pool: NgramPool;
  /** [ngramSize - 1, windowSize]: each column is a guessed run, oldest level first. */
  private window: number[] = [];
  /** The n-grams of the text that start before this are in the pool. */
  private pooled = 0;

  constructor(private readonly shape: LookaheadShape) {
    this.pool = new NgramPool(shape.verifications);
  }

  guess(tokens: readonly number[], room: number): Guesses | undefined {
    const { shape } = this;
    if (lookaheadRows(shape) > room) return undefined;
    for (; this.pooled + shape.ngramSize <= tokens.length; this.pooled++) {
      this.pool.add(tokens.slice(this.pooled, this.pooled + shape.ngramSize));
    }
    const current = tokens.at(-1)!;
    if (this.window.length === 0) this.window = new Array<number>(windowRows(shape)).fill(current);
    this.window[0] = current;
    const ids = this.window.concat(...this.pool.after(current));
    const parents = ids.map((_, row) => this.parentOf(row));
    const isChain = parents.every((parent, row) => parent === row - 1);
    return { ids, parents: isChain ? undefined : parents, firstCandidate: this.window.length };
  }

  keep({ ids }: Guesses, choices: readonly number[]): { row: number; length: number } {
    const branch = this.longestBranch(ids, choices);
    this.advanceWindow(choices);
    return branch;
  }

  /** The row that `row` continues. The root gives -1. */
  private parentOf(row: number): number {
    const { ngramSize, windowSize } = this.shape;
    if (row < this.window.length) return row < Math.max(windowSize, 1) ? row - 1 : row - windowSize;
    return (row - this.window.length) % (ngramSize - 1) === 0 ? 0 : row - 1;
  }

  private longestBranch(ids: readonly number[], choices: readonly number[]): { row: number; length: number } {
    const depth = this.shape.ngramSize - 1;
    let best = { row: 0, length: 0 };
    for (let row = this.window.length; row < ids.length; row += depth) {
      let length = 0;
      while (length < depth && ids[row + length] === choices[this.parentOf(row + length)]) length++;
      if (length > best.length) best = { row, length };
    }
    return best;
  }

  private advanceWindow(choices: readonly number[]): void {
    const { windowSize } = this.shape;
    const levels = this.window.concat(choices.slice(this.window.length - windowSize, this.window.length));
    for (let column = 0; column < windowSize; column++) {
      this.pool.add(levels.filter((_, row) => row % windowSize === column));
    }
    this.window = levels.slice(windowSize);
  }
}
