// Compares a variant's logits with the float model's, a row at a time and in float64.
import { fingerprint } from './fingerprint.js';

export interface Scores {
  /** KL(float ‖ variant) in nats, over every position. All three are absent where a logit is not finite. */
  meanKL?: number;
  top1Agreement?: number;
  /** Of each token after the first. */
  perplexity?: number;
}

export interface Scorer {
  add(logits: Float32Array): void;
  scores(): Scores;
  /** Of the logits so far. */
  fingerprint(): string;
}

/** The first maximum; -1 if a value is not finite. */
export function likeliest(logits: Float32Array): number {
  let best = 0;
  let largest = logits[0];
  for (let i = 0; i < logits.length; i++) {
    const logit = logits[i];
    if (!Number.isFinite(logit)) return -1;
    if (logit <= largest) continue;
    best = i;
    largest = logit;
  }
  return best;
}

const TABLE_STEPS = 64;
/** Below this, a term is lost in a float64 sum that holds a 1. */
const LEAST_EXPONENT = -48;
const POWERS = Float64Array.from({ length: 1 - LEAST_EXPONENT * TABLE_STEPS }, (_, i) => Math.exp(-i / TABLE_STEPS));

/** eˣ for x ≤ 0, within 3e-13 of itself. With Math.exp, scoring would take as long as the layers that are rerun. */
function exp(x: number): number {
  if (!(x > LEAST_EXPONENT)) return 0;
  const steps = (0.5 - x * TABLE_STEPS) | 0;
  const rest = x + steps / TABLE_STEPS;
  return POWERS[steps] * (1 + rest * (1 + rest * (1 / 2 + rest * (1 / 6 + rest * (1 / 24)))));
}

/** Σ p · (log p - log q), where log p and log q are the logits less their log totals. */
function divergenceOf(p: Float32Array, pLogTotal: number, q: Float32Array, qLogTotal: number): number {
  let sum = 0;
  for (let i = 0; i < p.length; i++) {
    const logShare = p[i] - pLogTotal;
    sum += exp(logShare) * (logShare - (q[i] - qLogTotal));
  }
  return sum;
}

function logSumExp(logits: Float32Array, largest: number): number {
  let sum = 0;
  for (let i = 0; i < logits.length; i++) sum += exp(logits[i] - largest);
  return largest + Math.log(sum);
}

/** The float model's logits after each token of a text: the one array whose size is tokens × vocabulary. */
export class FloatLogits {
  private readonly rows: { logits: Float32Array; best: number; logTotal: number }[] = [];

  constructor(readonly ids: readonly number[]) {}

  add(logits: Float32Array): void {
    const best = likeliest(logits);
    if (best < 0)
      throw new Error('the float model gives logits that are not finite, so there is nothing to compare with');
    this.rows.push({ logits, best, logTotal: logSumExp(logits, logits[best]) });
  }

  /** Changes with the text, with the weights and with the kernels' rounding. */
  get fingerprint(): string {
    return fingerprint([this.ids, this.rows.map(({ logTotal }) => logTotal)]);
  }

  get perplexity(): number {
    const surprise = this.ids
      .slice(1)
      .reduce((sum, id, at) => sum + this.rows[at].logTotal - this.rows[at].logits[id], 0);
    return Math.exp(surprise / (this.ids.length - 1));
  }

  /** Takes a variant's rows in order. */
  scorer(): Scorer {
    const { ids, rows } = this;
    let [at, divergence, agreements, surprise] = [0, 0, 0, 0];
    return {
      add(logits) {
        const float = rows[at++];
        const best = likeliest(logits);
        const logTotal = logSumExp(logits, best < 0 ? NaN : logits[best]);
        divergence += divergenceOf(float.logits, float.logTotal, logits, logTotal);
        agreements += Number(best === float.best);
        if (at < ids.length) surprise += logTotal - logits[ids[at]];
      },
      fingerprint: () => fingerprint([divergence, surprise]),
      scores: () =>
        Number.isFinite(divergence)
          ? {
              meanKL: Math.max(divergence / at, 0),
              top1Agreement: agreements / at,
              perplexity: Math.min(Math.exp(surprise / (at - 1)), Number.MAX_VALUE),
            }
          : {},
    };
  }
}
