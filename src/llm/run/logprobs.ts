export interface TokenLogprob {
  token: number;
  logprob: number;
}

/** Natural logarithms of the model's own chances, before any penalty, processing or temperature. */
export interface Logprobs {
  /** Of the chosen token. */
  logprob: number;
  /** Of the likeliest tokens, in order. */
  logprobs: TokenLogprob[];
}

/** Sorts only the few that beat the worst kept so far. Sorting all would cost a decode step. */
function likeliestTokens(logits: Float32Array, count: number): number[] {
  let kept: number[] = [];
  const trimmed = () => kept.sort((a, b) => logits[b] - logits[a] || a - b).slice(0, count);
  for (let id = 0, floor = -Infinity; id < logits.length && count > 0; id++) {
    if (logits[id] < floor || kept.push(id) < 2 * count) continue;
    kept = trimmed();
    floor = logits[kept[count - 1]];
  }
  return trimmed();
}

/** `best` is the argmax of `logits`. */
export function logprobsOf(logits: Float32Array, best: number, chosen: number, count: number): Logprobs {
  const highest = logits[best];
  let sum = 0;
  for (let id = 0; id < logits.length; id++) sum += Math.exp(logits[id] - highest);
  const logprobOf = (token: number) => logits[token] - highest - Math.log(sum);
  const logprobs = likeliestTokens(logits, count).map((token) => ({ token, logprob: logprobOf(token) }));
  return { logprob: logprobOf(chosen), logprobs };
}
