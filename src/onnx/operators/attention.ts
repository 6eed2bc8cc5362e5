// Attention on whole tensors: what a graph spells out, once it is fused, and ONNX Runtime's MultiHeadAttention.
import { sidesOf } from '../run/caches.js';
import type { Step } from '../run/step.js';
import { reshaped, type Value } from '../run/value.js';
import { broadcastsTo, sliced, swapTokensAndHeads } from '../run/views.js';
import { countOf, sameItems } from '../types.js';
import { arithmetic, mapped } from './elementwise.js';
import { expect, misfit, type Operator, operator, REQUIRED } from './operator.js';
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

export const MULTI_HEAD_ATTENTION: Operator = operator({
  inputs:
    'query key value bias? key_padding_mask? attention_bias? past_key? past_value? !past_sequence_length !cache_indirection',
  outputs: 'y present_key present_value !qk',
  attributes: { num_heads: REQUIRED, scale: 0, unidirectional: 0, mask_filter_value: -10000 },
  needsFloats: true,
  run(step, [query, key, value, bias, padding, term, pastKey, pastValue], attributes, { outputs }) {
    const [heads, width] = [attributes.num_heads, query.dims[2]];
    const [q, k, v] = [query, key, value].map((x, i) => {
      // Keys and values with four axes are ready, as those of cross-attention are after the first token.
      if (i > 0 && x.dims.length === 4) return x;
      expect(x.dims.length === 3 && x.dims[2] === width && width % heads === 0, () => misfit(query, key, value));
      expect(!bias || sameItems(bias.dims, [3 * width]), () => misfit(query, bias));
      const biased = bias ? arithmetic(step, 'add', x, sliced(step, bias, 0, i * width, width)) : x;
      return swapTokensAndHeads(step, reshaped(biased, [x.dims[0], x.dims[1], heads, width / heads]));
    });
    const past = pastKey && pastValue ? [pastKey, pastValue] : [];
    const present = past.length > 0 || outputs[1] || outputs[2] ? appended(step, past, k, v) : [k, v];
    expect(present, () => misfit(key, value, ...past));

    const terms = term ? [term] : [];
    if (padding) {
      expect(padding.dims.length > 1, () => 'key_padding_mask must have an entry for each key, and not lengths');
      const hiding = mapped(step, [padding], (isSeen) => (isSeen > 0 ? 0 : attributes.mask_filter_value));
      terms.push(reshaped(hiding, padding.dims.toSpliced(1, 0, ...(padding.dims.length === 2 ? [1, 1] : [1]))));
    }
    const scoring = {
      scale: attributes.scale || undefined,
      causal: !!attributes.unidirectional,
      terms,
      allowsBlind: true,
    };
    const y = attend(step, q, present[0], present[1], scoring);
    expect(y, () => misfit(query, ...present, ...terms));
    return [reshaped(swapTokensAndHeads(step, y), query.dims), ...present];
  },
});
