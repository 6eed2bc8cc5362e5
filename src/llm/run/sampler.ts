import { Random } from '../../common/random.js';
import type { Kernels } from '../../core/index.js';

export interface Sampling {
  temperature: number;
  temperatureLast: boolean;
  topK: number;
  topP: number;
  minP: number;
  seed: number;
}

/** Each search for candidates looks this much further below the likeliest token. */
const THRESHOLD_STEP = 64;

/** Temperature, then top-k, then top-p of what top-k left, then min-p: the order of transformers, or with the temperature last llama.cpp's. */
export class Sampler {
  private readonly random: Random;
  private candidates = new Int32Array(0);

  constructor(
    private readonly nk: Kernels,
    private readonly sampling: Sampling,
  ) {
    this.random = new Random(sampling.seed);
  }

  /** `best` is the argmax of `logits`, which this overwrites. */
  pick(logits: Float32Array, best: number): number {
    const { temperature, temperatureLast, topK, topP, minP } = this.sampling;
    const isFiltered = topK > 0 || topP < 1 || minP > 0;
    const [early, late] = temperatureLast && isFiltered ? [1, temperature] : [temperature, 1];
    const highest = logits[best];
    if (highest === Infinity) return best;
    if (this.candidates.length !== logits.length) this.candidates = Int32Array.from(logits.keys());
    for (let id = 0; id < logits.length; id++) logits[id] = (logits[id] - highest) / early;
    const chances = logits;
    this.nk.softmax(logits, { cols: logits.length, out: chances });

    let count = isFiltered ? this.rankLikeliest(chances, best) : chances.length;
    if (topK > 0) count = Math.min(count, topK);
    if (topP < 1) count = this.countUpTo(chances, count, topP * (topK > 0 ? this.massOf(chances, count) : 1));
    while (chances[this.candidates[count - 1]] < minP * chances[best]) count--;
    if (late !== 1) this.reweigh(chances, count, chances[best], late);
    return this.candidates[this.countUpTo(chances, count, (1 - this.random.next()) * this.massOf(chances, count)) - 1];
  }

  /** Sorts enough of the likeliest tokens into `candidates`, and counts them. Sorting all would cost a decode step. */
  private rankLikeliest(chances: Float32Array, best: number): number {
    const { topK, topP, minP } = this.sampling;
    const { candidates } = this;
    for (let threshold = chances[best] / THRESHOLD_STEP; ; threshold = Math.fround(threshold / THRESHOLD_STEP)) {
      let count = 0;
      for (let id = 0; id < chances.length; id++) if (chances[id] > threshold) candidates[count++] = id;
      const isEnough =
        topK > 0 ? count >= topK : threshold < minP * chances[best] || this.massOf(chances, count) >= topP;
      if (isEnough || !(threshold > 0)) {
        candidates.subarray(0, count).sort((a, b) => chances[b] - chances[a] || a - b);
        return count;
      }
    }
  }

  private reweigh(chances: Float32Array, count: number, highest: number, temperature: number): void {
    for (const id of this.candidates.subarray(0, count)) {
      chances[id] = chances[id] === highest ? 1 : (chances[id] / highest) ** (1 / temperature);
    }
  }

  private massOf(chances: Float32Array, count: number): number {
    let mass = 0;
    for (let i = 0; i < count; i++) mass += chances[this.candidates[i]];
    return mass;
  }

  /** The fewest candidates, from 1 to `count`, whose chances reach `target`. */
  private countUpTo(chances: Float32Array, count: number, target: number): number {
    let taken = 1;
    for (let mass = chances[this.candidates[0]]; taken < count && mass < target; taken++) {
      mass += chances[this.candidates[taken]];
    }
    return taken;
  }
}
