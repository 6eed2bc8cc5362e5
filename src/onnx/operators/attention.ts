// Attention on whole tensors: what a graph spells out comes here once it is fused, and so do multi-head.ts's operators.
import { sidesOf } from '../run/caches.js';
import type { Step } from '../run/step.js';
import type { Value } from '../run/value.js';
import { broadcastsTo, sliced, swapTokensAndHeads } from '../run/views.js';
import { countOf, sameItems } from '../types.js';
import { scoreTerms, termOfRow } from './score-terms.js';

export interface Scoring {
  scale: number | undefined;
  softcap?: number;
  causal?: boolean;
  /** Added to the scores. */
  terms: Value[];
  /** A query that sees no key gets zeros from the kernel. Unless that is wanted, `attend` gives up on meeting one. */
  allowsBlind: boolean;
}

/** q is [batch, heads, queries, headDim], and so is the result. k and v are [batch, kvHeads, keys, headDim]. */
export function attend(step: Step, q: Value, k: Value, v: Value, scoring: Scoring): Value | undefined {
  const { terms, allowsBlind, ...options } = scoring;
  const [[batch, heads, queries, headDim], [, kvHeads, keys]] = [q.dims, k.dims];
  const fits = q.dims.length === 4 && sameItems(k.dims, [batch, kvHeads, keys, headDim]) && sameItems(k.dims, v.dims);
  const scores = [batch, heads, queries, keys];
  if (!fits || heads % kvHeads !== 0 || countOf(scores) * headDim === 0) return undefined;
  if (!terms.every((term) => broadcastsTo(term, scores))) return undefined;

  const rowOf = (value: Value, row: number) => step.tensor(sliced(step, value, 0, row, 1));
  const inOrder = (value: Value) => (value.walk ? step.copy(value) : value);
  const spans = step.machine.caches.spansOf(k, v);
  const isCached = spans?.every(
    ({ sequence, start, end }) => start === 0 && end === keys && sequence.cache!.length === keys,
  );
  // By the next run the cache may have grown, or moved out.
  if (isCached) step.isVolatile = true;
  const isHeadMajor = !k.walk && !v.walk;
  const plain = isCached ? [] : [k, v].map((value) => inOrder(isHeadMajor ? value : swapTokensAndHeads(step, value)));
  const byToken = inOrder(swapTokensAndHeads(step, q));
  const result = step.buffer(byToken.dims);
  for (let row = 0; row < batch; row++) {
    const { blinds, ...added } = scoreTerms(
      step,
      terms.map((term) => termOfRow(step, term, row)),
      scores.with(0, 1),
    );
    if (blinds && !allowsBlind) return undefined;
    const [query, key, value] = [byToken, ...plain].map((whole) => rowOf(whole, row));
    const call = { heads, kvHeads, headDim, ...options, ...added, out: rowOf(result, row) };
    const [cache, kvLayout] = [spans?.[row].sequence.cache, isHeadMajor ? 'head-major' : 'token-major'] as const;
    step.emit(() =>
      isCached ? step.nk.attention(query, cache!, call) : step.nk.attention(query, key, value, { ...call, kvLayout }),
    );
  }
  return swapTokensAndHeads(step, result);
}

/** Joins past and new keys and values, all [batch, kvHeads, tokens, headDim], in a cache. */
export function appended(step: Step, past: Value[], k: Value, v: Value): Value[] | undefined {
  const [batch, kvHeads, tokens, headDim] = k.dims;
  const held = past[0]?.dims[2] ?? 0;
  const fits = k.dims.length === 4 && sameItems(k.dims, v.dims) && batch * kvHeads * headDim > 0;
  if (!fits || !past.every(({ dims }) => sameItems(dims, k.dims.with(2, held)))) return undefined;
  const { caches } = step.machine;
  const spans = caches.resume(step, past, new Array<number>(batch).fill(held), kvHeads, headDim);
  const [keys, values] = [k, v].map((value) => swapTokensAndHeads(step, value));
  spans.forEach((span, row) =>
    caches.append(step, span, sliced(step, keys, 0, row, 1), sliced(step, values, 0, row, 1)),
  );
  return sidesOf({ spans, dims: k.dims.with(2, held + tokens) }, step.type);
}
