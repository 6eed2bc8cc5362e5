// Compares a variant's logits with the float model's, a row at a time and in float64.

export interface Scores {
  /** KL(float ‖ variant) in nats, over every position. All three are absent where a logit is not finite. */
  meanKL?: number;
  top1Agreement?: number;
  /** Of each token after the first. */
  perplexity?: number;
}

/** The first maximum; -1 if a value is not finite. */
export function likeliest(logits: Float32Array): number {
  let best = 0;
  for (let i = 0; i < logits.length; i++) {
    if (!Number.isFinite(logits[i])) return -1;
    if (logits[i] > logits[best]) best = i;
  }
  return best;
}

function logSumExp(logits: Float32Array, largest: number): number {
  let sum = 0;
  for (let i = 0; i < logits.length; i++) sum += Math.exp(logits[i] - largest);
  return largest + Math.log(sum);
}

/** The float model's logits after each token of a text: the one array whose size is tokens × vocabulary. */
export class Baseline {
  private readonly rows: { logits: Float32Array; best: number; logTotal: number }[] = [];

  constructor(readonly ids: readonly number[]) {}

  add(logits: Float32Array): void {
    const best = likeliest(logits);
    if (best < 0)
      throw new Error('the float model gives logits that are not finite, so there is nothing to compare with');
    this.rows.push({ logits, best, logTotal: logSumExp(logits, logits[best]) });
  }

  get perplexity(): number {
    const surprise = this.ids
      .slice(1)
      .reduce((sum, id, at) => sum + this.rows[at].logTotal - this.rows[at].logits[id], 0);
    return Math.exp(surprise / (this.ids.length - 1));
  }

  /** Takes a variant's rows in order. */
  scorer(): { add(logits: Float32Array): void; scores(): Scores } {
    const { ids, rows } = this;
    let [at, divergence, agreements, surprise] = [0, 0, 0, 0];
    return {
      add(logits) {
        const float = rows[at++];
        const best = likeliest(logits);
        const logTotal = logSumExp(logits, best < 0 ? NaN : logits[best]);
        for (let i = 0; i < logits.length; i++) {
          const logShare = float.logits[i] - float.logTotal;
          divergence += Math.exp(logShare) * (logShare - (logits[i] - logTotal));
        }
        agreements += Number(best === float.best);
        if (at < ids.length) surprise += logTotal - logits[ids[at]];
      },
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
