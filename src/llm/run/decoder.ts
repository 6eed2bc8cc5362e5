import { Chooser, type Choice, type Prediction } from './chooser.js';
import type { Generation } from './generate-options.js';
import { Lookahead } from './lookahead.js';
import type { Sequence } from './sequence.js';

/** Chooses the tokens of one generation. The caller adds each to the sequence before it asks for the next. */
export class Decoder {
  private readonly chooser: Chooser;
  private readonly lookahead?: Lookahead;
  private readonly signal?: AbortSignal;
  /** From lookahead, and not yet taken. Each holds if the best token of the one before it is chosen. */
  private ready: Prediction[] = [];
  private hasStarted = false;

  constructor(
    private readonly sequence: Sequence,
    generation: Generation,
  ) {
    const { transformer } = sequence;
    const { nk, config } = transformer.network;
    this.chooser = new Chooser(nk, generation, config.vocabSize);
    this.lookahead = generation.lookahead && new Lookahead(transformer, generation.lookahead);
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
    const { sequence, lookahead, signal } = this;
    const { needsLogits } = this.chooser;
    if (this.hasStarted && lookahead?.fits(sequence.tokens)) {
      this.ready = await lookahead.step(sequence.tokens, needsLogits, signal);
      sequence.cached += this.ready.length;
      return this.ready.shift()!;
    }
    this.hasStarted = true;
    let prediction!: Prediction;
    await sequence.catchUp(1, signal, (logits) => {
      prediction = {
        best: sequence.transformer.argmax(logits)[0],
        logits: needsLogits ? logits.data.slice() : undefined,
      };
    });
    return prediction;
  }
}
