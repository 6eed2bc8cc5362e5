import type { Tensor } from '../../core/index.js';
import { usesLongRope } from '../config.js';
import { Chooser, type Choice, type Prediction } from './chooser.js';
import { nonFiniteError } from './damage.js';
import { Drafter } from './drafter.js';
import type { Generation } from './generate-options.js';
import { Lookahead } from './lookahead.js';
import type { Reading, Sequence } from './sequence.js';

/** The rows of a pass that guesses ahead. Row 0 is the current token. */
export interface Guesses {
  ids: number[];
  /** As in `Sequence.tryOut`. */
  parents?: number[];
  /** The rows between 0 and this one only help later guesses, and are never kept. */
  firstCandidate?: number;
}

/**
 * A form of lookahead. The kernels give a row the same bits in any batch, so guesses that agree with the model's choices
 * are exactly what greedy decoding would give.
 */
export interface Guesser {
  /** At most `room` rows, or undefined for an ordinary step. The generation ends after at most `wanted` more tokens. */
  guess(tokens: readonly number[], room: number, wanted: number): Guesses | undefined;
  /** Given the likeliest token after each row, the consecutive rows that rightly continue row 0. */
  keep(guesses: Guesses, choices: readonly number[]): { row: number; length: number };
}

/** Chooses the tokens of one generation. The caller adds each to the sequence before it asks for the next. */
export class Decoder {
  private readonly chooser: Chooser;
  private readonly guesser?: Guesser;
  /** The length of the sequence at which the generation ends. */
  private readonly lastLength: number;
  private readonly signal?: AbortSignal;
  /** From lookahead, and not yet taken. Each holds if the best token of the one before it is chosen. */
  private ready: Prediction[] = [];
  private hasStarted = false;

  constructor(
    private readonly sequence: Sequence,
    generation: Generation,
  ) {
    this.chooser = new Chooser(sequence.network.nk, generation);
    const { lookahead, maxTokens } = generation;
    const { length } = sequence.tokens;
    this.guesser = lookahead === 'adaptive' ? new Drafter(length) : lookahead && new Lookahead(lookahead);
    this.lastLength = length + maxTokens;
    this.signal = generation.signal;
  }

  async next(): Promise<Choice> {
    const { sequence } = this;
    this.signal?.throwIfAborted();
    const prediction = this.ready.shift() ?? (await this.predict());
    const choice = await this.chooser.choose(prediction, sequence.tokens);
    if (choice.token !== prediction.best) {
      // What lookahead ran beyond here followed another token.
      this.ready = [];
      sequence.truncate(sequence.tokens.length);
    }
    return choice;
  }

  private async predict(): Promise<Prediction> {
    const { sequence, guesser, signal } = this;
    const { needsLogits } = this.chooser;
    const wanted = this.lastLength - sequence.tokens.length;
    const guesses = this.hasStarted && guesser?.guess(sequence.tokens, this.roomForGuesses(), wanted);
    if (guesses) {
      this.ready = await this.verify(guesser!, guesses, wanted > 1);
      sequence.cached += this.ready.length;
      return this.ready.shift()!;
    }
    this.hasStarted = true;
    let prediction!: Prediction;
    const use: Reading['use'] = (logits, _, best) => {
      prediction = { best: this.argmax(logits, best)[0], logits: needsLogits ? logits.data.slice() : undefined };
    };
    await sequence.catchUp(1, { use, picks: true, signal, hasMore: wanted > 1 });
    return prediction;
  }

  /** The most rows that the next pass has slots for, with the RoPE that the cached keys have. */
  private roomForGuesses(): number {
    const { tokens, config, isLong } = this.sequence;
    if (usesLongRope(config, tokens.length) !== isLong) return 0;
    const end = config.longRope && !isLong ? config.longRope.after : Infinity;
    return Math.min(config.chunkLength, Math.min(config.contextLength, end) + 1 - tokens.length);
  }

  /** Runs the guesses, and leaves the current token and the right guesses in the cache. Gives what follows each of those. */
  private async verify(guesser: Guesser, guesses: Guesses, hasMore: boolean): Promise<Prediction[]> {
    const { sequence, signal } = this;
    const { vocabSize } = sequence.config;
    const { ids, parents, firstCandidate = 1 } = guesses;
    const choices: number[] = [];
    const kept: Float32Array[] = [];
    const use: Reading['use'] = (logits, first, found) =>
      this.argmax(logits, found).forEach((best, i) => {
        const row = first + i;
        choices[row] = best;
        if (!this.chooser.needsLogits || (row > 0 && row < firstCandidate)) return;
        kept[row] = logits.data.slice(i * vocabSize, (i + 1) * vocabSize);
      });
    await sequence.tryOut(ids, parents, { use, picks: true, signal, hasMore });
    const { row, length } = guesser.keep(guesses, choices);
    const slot = sequence.tokens.length - 1;
    if (length > 0 && row > 1) sequence.caches.moveSlots(slot + 1, slot + row, length);
    return [0, ...Array.from({ length }, (_, i) => row + i)].map((taken) => ({
      best: choices[taken],
      logits: kept[taken],
    }));
  }

  /** The likeliest token after each row. */
  private argmax(logits: Tensor, found: Tensor<'i32'> | undefined): Int32Array {
    const { network } = this.sequence;
    const cols = network.config.vocabSize;
    let best: Int32Array;
    try {
      best = found?.data ?? network.nk.argmax(logits, { cols });
    } catch (error) {
      throw logits.data.some(Number.isNaN) ? nonFiniteError(network, 'logits') : error;
    }
    const { data } = logits;
    if (best.some((id, row) => !Number.isFinite(data[row * cols + id]))) throw nonFiniteError(network, 'logits');
    return best;
  }
}
