import type { Generation } from './generate-options.js';
import { Lookahead } from './lookahead.js';
import { Sampler } from './sampler.js';
import type { Sequence } from './sequence.js';

/** Chooses the tokens of one generation. The caller adds each to the sequence before it asks for the next. */
export class Decoder {
  private readonly sampler?: Sampler;
  private readonly lookahead?: Lookahead;
  private readonly signal?: AbortSignal;
  /** Verified by lookahead and not yet taken. */
  private ready: number[] = [];
  private hasStarted = false;

  constructor(
    private readonly sequence: Sequence,
    { sampling, lookahead, signal }: Generation,
  ) {
    const { transformer } = sequence;
    const { nk, config } = transformer.network;
    this.sampler = sampling && new Sampler(nk, sampling, config.vocabSize);
    this.lookahead = lookahead && new Lookahead(transformer, lookahead);
    this.signal = signal;
  }

  async next(): Promise<number> {
    const { sequence, sampler, lookahead, signal } = this;
    signal?.throwIfAborted();
    if (this.ready.length > 0) return this.ready.shift()!;
    if (this.hasStarted && lookahead?.fits(sequence.tokens)) {
      this.ready = await lookahead.step(sequence.tokens, signal);
      sequence.cached += this.ready.length;
      return this.ready.shift()!;
    }
    this.hasStarted = true;
    let token = 0;
    await sequence.catchUp(1, signal, (logits) => {
      const best = sequence.transformer.argmax(logits)[0];
      token = sampler ? sampler.pick(logits, best) : best;
    });
    return token;
  }
}
