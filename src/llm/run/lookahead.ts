// Lookahead decoding (Fu et al., 2024). One pass holds the current token, a window of guesses that are refined from
// pass to pass, and branches that test n-grams which followed the current token before. The kernels give a row the
// same bits in any batch, so a branch that agrees with the model's choices is exactly what greedy decoding would give.
import { usesLongRope } from '../config.js';
import type { Prediction } from './chooser.js';
import type { Transformer } from './transformer.js';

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

export class Lookahead {
  private readonly pool: NgramPool;
  /** [ngramSize - 1, windowSize]: each column is a guessed run, oldest level first. */
  private window: number[] = [];
  /** The n-grams of the text that start before this are in the pool. */
  private pooled = 0;

  constructor(
    private readonly transformer: Transformer,
    private readonly shape: LookaheadShape,
  ) {
    this.pool = new NgramPool(shape.verifications);
  }

  /** Whether a pass after `tokens` has cache slots for all its rows, and needs no other RoPE than the cache has. */
  fits(tokens: readonly number[]): boolean {
    const { network, isLong } = this.transformer;
    const end = tokens.length - 1 + lookaheadRows(this.shape);
    const { contextLength, slidingWindow = Infinity } = network.config;
    // A window counts slots, and the slots of a tree are not its positions.
    return end <= Math.min(contextLength, slidingWindow) && usesLongRope(network.config, end) === isLong;
  }

  /** The next 1 to ngramSize tokens. All of `tokens` but the last are cached before, and all but the newest after. */
  async step(tokens: readonly number[], keepsLogits: boolean, signal: AbortSignal | undefined): Promise<Prediction[]> {
    const { transformer, shape } = this;
    for (; this.pooled + shape.ngramSize <= tokens.length; this.pooled++) {
      this.pool.add(tokens.slice(this.pooled, this.pooled + shape.ngramSize));
    }
    const slot = tokens.length - 1;
    if (this.window.length === 0) this.window = new Array<number>(windowRows(shape)).fill(tokens[slot]);
    this.window[0] = tokens[slot];
    const ids = this.window.concat(...this.pool.after(tokens[slot]));

    const tree = ids.length > 1 ? this.layOut(slot, ids.length) : undefined;
    await transformer.run({ ids, slot, outputs: ids.length, tree, signal });
    const choices: number[] = [];
    const kept: Float32Array[] = [];
    const { vocabSize } = transformer.network.config;
    transformer.readLogits((logits, first) => {
      choices.push(...transformer.argmax(logits));
      for (let row = first; keepsLogits && row < choices.length; row++) {
        const start = (row - first) * vocabSize;
        // The window's guesses are never taken.
        if (row === 0 || row >= this.window.length) kept[row] = logits.data.slice(start, start + vocabSize);
      }
    });

    const { row, length } = this.longestBranch(ids, choices);
    if (length > 0) transformer.moveSlots(slot + 1, slot + row, length);
    this.advanceWindow(choices);
    return [0, ...Array.from({ length }, (_, i) => row + i)].map((taken) => ({
      best: choices[taken],
      logits: kept[taken],
    }));
  }

  /** The row that `row` continues. A row sees the cache, its ancestors and itself. */
  private parentOf(row: number): number {
    const { ngramSize, windowSize } = this.shape;
    if (row < this.window.length) return row < windowSize ? row - 1 : row - windowSize;
    return (row - this.window.length) % (ngramSize - 1) === 0 ? 0 : row - 1;
  }

  private layOut(slot: number, rows: number) {
    const keys = slot + rows;
    const positions = this.transformer.buffers.positions.subarray(0, rows);
    const mask = this.transformer.buffers.mask.subarray(0, rows * keys);
    const [places, visible] = [positions.data, mask.data];
    places[0] = slot;
    visible.fill(1, 0, slot + 1).fill(0, slot + 1, keys);
    for (let row = 1; row < rows; row++) {
      const parent = this.parentOf(row);
      places[row] = places[parent] + 1;
      visible.copyWithin(row * keys, parent * keys, (parent + 1) * keys);
      visible[row * keys + slot + row] = 1;
    }
    return { positions, mask };
  }

  private longestBranch(ids: number[], choices: number[]): { row: number; length: number } {
    const depth = this.shape.ngramSize - 1;
    let best = { row: 0, length: 0 };
    for (let row = this.window.length; row < ids.length; row += depth) {
      let length = 0;
      while (length < depth && ids[row + length] === choices[this.parentOf(row + length)]) length++;
      if (length > best.length) best = { row, length };
    }
    return best;
  }

  private advanceWindow(choices: number[]): void {
    const { windowSize } = this.shape;
    const levels = this.window.concat(choices.slice(this.window.length - windowSize, this.window.length));
    for (let column = 0; column < windowSize; column++) {
      this.pool.add(levels.filter((_, row) => row % windowSize === column));
    }
    this.window = levels.slice(windowSize);
  }
}
