// Runs the one resident model as each variant, and scores it against the float pass.
import type { Model, Session } from '../llm/index.js';
import type { Rig } from './rig.js';
import { Baseline, likeliest, type Scores } from './scores.js';
import type { Variant } from './variant.js';
import type { Faults, Peak } from './watch.js';

export interface Measurement extends Scores, Faults {
  name: string;
  /** Of the matrices, as `loadModel` would hold them; unquantized halves count 2 bytes. */
  bytes: number;
  /** Greedy tokens after the start of the text: as text, or as ids without a tokenizer. It ends at a non-finite logit. */
  sample: string;
}

export const PROMPT_TOKENS = 6;
export const SAMPLE_TOKENS = 12;

export class Trials {
  private readonly session: Session;
  private isRunning = false;

  constructor(
    readonly model: Model,
    readonly rig: Rig,
    private readonly signal: AbortSignal | undefined,
  ) {
    this.session = model.watchedSession(rig.watcher);
  }

  async runFloat(ids: number[]): Promise<{ baseline: Baseline; measurement: Measurement; peaks: Peak[] }> {
    const baseline = new Baseline(ids);
    this.rig.showsScores = true;
    const { peaks, ...rest } = await this.run({}, ids, (logits) => baseline.add(logits)).finally(
      () => (this.rig.showsScores = false),
    );
    return {
      baseline,
      peaks,
      measurement: { name: 'float', meanKL: 0, top1Agreement: 1, perplexity: baseline.perplexity, ...rest },
    };
  }

  async measure(baseline: Baseline, name: string, variant: Variant): Promise<Measurement> {
    const scorer = baseline.scorer();
    const { bytes, sample, nonFinite, overflow, vanished } = await this.run(variant, baseline.ids, (logits) =>
      scorer.add(logits),
    );
    return { name, ...scorer.scores(), bytes, sample, nonFinite, overflow, vanished };
  }

  private async run(variant: Variant, ids: readonly number[], useRow: (logits: Float32Array) => void) {
    const { session, rig, signal } = this;
    const { chunkLength, vocabSize } = this.model.config;
    if (this.isRunning) throw new Error('the lab is still running another experiment; await that first');
    this.isRunning = true;
    try {
      session.rewind(0);
      const bytes = rig.apply(variant);
      for (let first = 0; first < ids.length; first += chunkLength) {
        const logits = await session.forward(ids.slice(first, first + chunkLength), { logits: 'all', signal });
        for (let at = 0; at < logits.length; at += vocabSize) useRow(logits.subarray(at, at + vocabSize));
      }
      // Taken before the sample, whose tokens differ from one variant to the next.
      const seen = { ...rig.watch.faults, peaks: rig.watch.peaks };
      return { bytes, ...seen, sample: await this.sample(ids.slice(0, PROMPT_TOKENS)) };
    } finally {
      rig.reset();
      this.isRunning = false;
    }
  }

  private async sample(prompt: number[]): Promise<string> {
    const { session, model, signal } = this;
    const tokens = [...prompt];
    session.rewind(prompt.length - 1);
    while (tokens.length < prompt.length + SAMPLE_TOKENS) {
      const next = likeliest(await session.forward(tokens.slice(-1), { signal }));
      if (next < 0 || model.config.eosTokens.includes(next)) break;
      tokens.push(next);
    }
    return model.hasTokenizer ? model.decode(tokens) : tokens.join();
  }
}
