// Runs the one resident float model under each setup, and scores it against the float pass.
import type { PackedMatrix } from '../core/index.js';
import type { SourceOptions } from '../sources/source-options.js';
import type { Model, WeightInfo } from '../llm/index.js';
import type { Watcher } from '../llm/run/steps.js';
import { isMatrix } from '../llm/weights.js';
import { feed, type Runner, sampleOf, sampleText } from './passes.js';
import { inTurn, type OnProgress } from './progress.js';
import { Residuals } from './residuals.js';
import { Rig } from './rig.js';
import { FloatLogits, type Scores } from './scores.js';
import { bytesOf, changedMatrices, type Setup, setupOf } from './setup.js';
import type { Variant } from './variant.js';
import type { Faults, Peak } from './watch.js';

export interface Measurement extends Scores, Faults {
  name: string;
  /** Of the matrices, as `loadModel` would hold them; unquantized halves count 2 bytes. */
  bytes: number;
  /** Greedy tokens after the start of the text: as text, or as ids without a tokenizer. It ends at a non-finite logit. */
  sample: string;
}

/** Where the lab keeps each result as JSON, and looks for it before working it out. A Map will do. */
export interface ResultCache {
  get(key: string): string | undefined;
  set(key: string, value: string): unknown;
}

export interface TrialOptions extends SourceOptions {
  /** To resume an interrupted run, give one that outlives the process. */
  results?: ResultCache;
  onProgress?: OnProgress;
}

/** The float model's pass over one text. */
export interface Baseline {
  logits: FloatLogits;
  residuals: Residuals;
  /** Absent where measurements need no sample. */
  sample: number[] | undefined;
  measurement: Measurement;
  peaks: Peak[];
}

/** The head, the scoring and the sample, as a share of the time of all blocks. */
const FIXED_COST = 0.4;

export class Trials {
  readonly matrices: WeightInfo[] = [];
  readonly handles = new Map<string, PackedMatrix>();
  readonly runner: Runner;
  readonly onProgress: OnProgress | undefined;
  private readonly results: ResultCache;
  private watcher: Watcher | undefined;

  constructor(
    readonly model: Model,
    { results = new Map<string, string>(), onProgress, signal }: TrialOptions,
  ) {
    for (const { handle, ...info } of model.weights.filter(isMatrix)) {
      this.matrices.push(info);
      this.handles.set(info.name, handle);
    }
    this.runner = { model, session: model.watchedSession((step, run) => this.watcher!(step, run)), signal };
    this.onProgress = onProgress;
    this.results = results;
  }

  /** Runs `work`, whose passes go through `watcher`. */
  async watched<Result>(watcher: Watcher, work: () => Promise<Result>): Promise<Result> {
    if (this.watcher) throw new Error('the lab is still running another experiment; await that first');
    this.watcher = watcher;
    try {
      return await work();
    } finally {
      this.watcher = undefined;
    }
  }

  /** The result of `work` under this key, from the cache if it is there. */
  async cached<Result>(key: string, work: () => Promise<Result>): Promise<Result> {
    this.runner.signal?.throwIfAborted();
    let json = this.results.get(key);
    if (json === undefined) this.results.set(key, (json = JSON.stringify(await work())));
    return JSON.parse(json) as Result;
  }

  async runFloat(ids: number[], { withPeaks = false, withSamples = true } = {}): Promise<Baseline> {
    this.onProgress?.({ name: 'float', done: 0, total: 1 });
    const setup = setupOf({}, this.matrices);
    const [logits, residuals] = [new FloatLogits(ids), new Residuals(ids.length)];
    const rig = new Rig(this.model, this.handles, setup);
    if (withPeaks) rig.sees = 'results and scores';
    await this.watched(
      (step, run) => (rig.step(step, run), residuals.record(step)),
      () => feed(this.runner, ids, (row) => logits.add(row)),
    );
    const sample = withSamples
      ? await this.watched(
          (_, run) => run(),
          () => sampleOf(this.runner, ids),
        )
      : undefined;
    const measurement = {
      ...{ name: 'float', meanKL: 0, top1Agreement: 1, perplexity: logits.perplexity },
      ...{ bytes: bytesOf(setup, this.handles), ...rig.watch.faults, sample: this.textOf(sample) },
    };
    return { logits, residuals, sample, measurement, peaks: rig.watch.peaks };
  }

  /** All variants are checked before any runs. */
  measureVariants(baseline: Baseline, variants: [name: string, variant: Variant][]): Promise<Measurement[]> {
    return this.measure(
      baseline,
      variants.map(([name, variant]) => [name, setupOf(variant, this.matrices)]),
    );
  }

  measure(baseline: Baseline, setups: [name: string, setup: Setup][]): Promise<Measurement[]> {
    const prefix = `${baseline.logits.fingerprint} ${baseline.sample ? 'sampled' : 'scored'}`;
    const items = setups.map(([name, setup]) => {
      const key = `${prefix} ${setup.key}`;
      const cost = FIXED_COST + baseline.residuals.shareAfter(changedMatrices(setup));
      return { name, setup, key, cost: this.results.get(key) === undefined ? cost : 0 };
    });
    return inTurn(items, this.onProgress, async ({ name, setup, key }) => ({
      name,
      ...(await this.cached(key, () => this.run(baseline, setup))),
    }));
  }

  private async run({ logits, residuals, sample }: Baseline, setup: Setup): Promise<Omit<Measurement, 'name'>> {
    const rig = new Rig(this.model, this.handles, setup);
    const score = async () => {
      const scorer = logits.scorer();
      await feed(this.runner, logits.ids, (row) => scorer.add(row));
      return scorer.scores();
    };
    const measure = async () => {
      rig.start = residuals.before(changedMatrices(setup));
      const scores = await score();
      if (scores.meanKL === undefined && !setup.half) {
        rig.sees = 'results';
        await score();
      }
      // Taken before the sample, whose tokens differ from one variant to the next.
      const faults = { ...rig.watch.faults };
      rig.start = undefined;
      const tokens = sample && (await sampleOf(this.runner, logits.ids, sample));
      return { ...scores, bytes: bytesOf(setup, this.handles), sample: this.textOf(tokens), ...faults };
    };
    try {
      return await this.watched((step, run) => rig.step(step, run), measure);
    } finally {
      rig.dispose();
    }
  }

  private textOf(tokens: number[] | undefined): string {
    return tokens ? sampleText(this.model, tokens) : '';
  }
}
