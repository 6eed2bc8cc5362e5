// ONNX Runtime's GroupQueryAttention: RoPE, the KV cache and causal attention in one node.
//
// `seqlens_k` has, for each row of the batch, how many tokens its cache holds after this step, less one. A row's tokens
// lie at the start of its part of the cache. So the operator knows only padding on the right: fusion/attention.ts also hands
// it the attention mask, from which it learns of padding on the left.
import { isWholeSide, sidesOf, type Snapshot } from '../run/caches.js';
import type { Step } from '../run/step.js';
import { reshaped, type Value, viewOf } from '../run/value.js';
import { sliced } from '../run/views.js';
import { countOf, sameItems, showDims } from '../types.js';
import { scalar } from './elementwise.js';
import { expect, misfit, type Operator, operator, REQUIRED } from './operator.js';
import { positionsOf, rotated } from './rotary.js';
import { scoreTerms, termOfRow } from './score-terms.js';

const INPUTS =
  `query key? value? past_key? past_value? seqlens_k total_sequence_length cos_cache? sin_cache? position_ids?
  attention_bias? !head_sink !k_scale !v_scale !q_norm_weight !k_norm_weight !query_seqlens`.split(/\s+/);

/** The place of the attention mask among the inputs. */
export const MASK_INPUT = INPUTS.length;

/** Caches that grow although their node asks for a windowed one, since they began with no room for a window. */
const unwindowed = new WeakSet<Snapshot>();

/** Of the `tokens` in a step, how many of a row are padding on the left, and how many are real. */
function paddingOf(step: Step, mask: Value | undefined, row: number, tokens: number): [lead: number, real: number] {
  if (!mask || mask.dims.length !== 2 || mask.dims[1] < tokens) return [0, tokens];
  const flags = step.read(mask).subarray((row + 1) * mask.dims[1] - tokens, (row + 1) * mask.dims[1]);
  let [lead, end] = [0, tokens];
  while (lead < end && !flags[lead]) lead++;
  while (lead < end && !flags[end - 1]) end--;
  expect(
    !flags.subarray(lead, end).includes(0),
    () => `row ${row} of the attention mask has padding between its new tokens`,
  );
  return [lead, end - lead];
}

/** How many slots a windowed cache holds after `total` tokens. When it is full, it drops all that the window does not need. */
function windowedSlots(total: number, capacity: number, window: number): number {
  const dropped = capacity - window + 1;
  return total - dropped * Math.max(0, Math.ceil((total - capacity) / dropped));
}

export const GROUP_QUERY_ATTENTION: Operator = operator({
  inputs: INPUTS.join(' '),
  outputs: 'y present_key present_value !output_qk',
  attributes: {
    ...{ num_heads: REQUIRED, kv_num_heads: REQUIRED, scale: 0, softcap: 0, causal: 1 },
    ...{ local_window_size: -1, sliding_window_cache: 0, do_rotary: 0, rotary_interleaved: 0 },
    ...{ smooth_softmax: 0, qk_output: 0, kv_cache_bit_width: 0, k_quant_type: 'NONE', v_quant_type: 'NONE' },
  },
  only: {
    causal: [1],
    smooth_softmax: [0, -1],
    qk_output: [0],
    kv_cache_bit_width: [0],
    k_quant_type: ['NONE'],
    v_quant_type: ['NONE'],
  },
  needsFloats: true,
  prepare({ inputs }, _, { do_rotary, sliding_window_cache, local_window_size }) {
    if (!inputs[1] !== !inputs[2] || !inputs[3] !== !inputs[4]) return 'keys but no values, or values but no keys';
    if (do_rotary && !(inputs[7] && inputs[8])) return 'do_rotary but no cos_cache and sin_cache';
    if (local_window_size === 0) return 'local_window_size = 0';
    return sliding_window_cache && inputs[10] ? 'both sliding_window_cache and attention_bias' : undefined;
  },
  run(step, inputs, attributes) {
    const [query, key, value, pastKey, pastValue, lastSlots, totalLength, cos, sin, ids, bias] = inputs;
    const { num_heads: heads, kv_num_heads: kvHeads, local_window_size: windowSize } = attributes;
    const [batch, tokens, width] = query.dims;
    const headDim = width / (key ? heads : heads + 2 * kvHeads);
    const isApart = (x: Value) => sameItems(x.dims, [batch, tokens, kvHeads * headDim]);
    const fits = query.dims.length === 3 && Number.isInteger(headDim) && (!key || (isApart(key) && isApart(value)));
    expect(fits && countOf(lastSlots.dims) === batch, () => misfit(query, key, value, lastSlots));
    const room = pastKey?.dims[2] ?? 0;
    const past = room > 0 ? [pastKey, pastValue] : [];
    expect(
      past.every(({ dims }) => sameItems(dims, [batch, kvHeads, room, headDim])),
      () => misfit(query, ...past),
    );

    const total = step.scalar(totalLength);
    const window = windowSize > 0 ? windowSize : undefined;
    const hasGrown = pastKey && isWholeSide(pastKey) && unwindowed.has(pastKey.storage.snapshot);
    const isWindowed = attributes.sliding_window_cache && window && room >= window && !hasGrown;
    const slotsAfter = (count: number) => (isWindowed ? windowedSlots(count, room, window) : count);
    const slots = isWindowed ? room : Math.max(total, room);
    const rows = step.numbers(lastSlots).map((last, row) => {
      const [lead, real] = paddingOf(step, inputs[MASK_INPUT], row, tokens);
      const before = total === tokens ? 0 : last + 1 - real;
      const isHeld = before >= 0 && slotsAfter(before) <= room && slotsAfter(before + tokens - lead) <= slots;
      expect(
        isHeld,
        () =>
          `row ${row} has ${last + 1} of ${total} tokens, ${tokens} of them new, which does not fit a past of ${showDims(pastKey?.dims ?? [])}`,
      );
      return { lead, before };
    });

    const { caches } = step.machine;
    const spans = caches.resume(
      step,
      past,
      rows.map(({ before }) => slotsAfter(before)),
      kvHeads,
      headDim,
    );
    const sources = (key ? [query, key, value] : [query]).map((x) => (x.walk ? step.copy(x) : x));
    const result = step.buffer([batch, tokens, heads * headDim]);
    rows.forEach(({ lead, before }, row) => {
      const [count, span] = [tokens - lead, spans[row]];
      const partOf = (x: Value, firstHead: number, headCount: number) =>
        viewOf(
          x,
          [count, headCount, headDim],
          [x.dims[2], headDim, 1],
          (row * tokens + lead) * x.dims[2] + firstHead * headDim,
        );
      if (lead > 0) {
        const padded = step.tensor(viewOf(result, [lead * heads * headDim], [1], row * tokens * heads * headDim));
        step.copyInto(padded, viewOf(scalar(0), [padded.length], [0]));
      }
      if (count === 0) return;
      let [q, k] = [
        partOf(sources[0], 0, heads),
        key ? partOf(sources[1], 0, kvHeads) : partOf(sources[0], heads, kvHeads),
      ];
      if (attributes.do_rotary) {
        const own =
          ids &&
          countOf(ids.dims) > 1 &&
          sliced(step, reshaped(ids, [countOf(ids.dims)]), 0, row * tokens + lead, count);
        expect(!own || countOf(ids.dims) === batch * tokens, () => misfit(query, ids));
        const where = own ? { positions: positionsOf(step, own) } : { position: ids ? step.scalar(ids) : before };
        [q, k] = [q, k].map((x) =>
          rotated(step, x, cos, sin, { interleaved: !!attributes.rotary_interleaved, ...where }),
        );
      }
      caches.append(step, span, k, key ? partOf(sources[2], 0, kvHeads) : partOf(sources[0], heads + kvHeads, kvHeads));

      const options = {
        heads,
        causal: true,
        window,
        scale: attributes.scale || undefined,
        softcap: attributes.softcap || undefined,
      };
      if (bias) {
        expect(bias.dims.length === 4 && bias.dims[3] >= span.end && [1, batch].includes(bias.dims[0]), () =>
          misfit(query, bias),
        );
        const term = sliced(step, termOfRow(step, bias, row), 3, 0, span.end);
        const { mask, bias: perHead } = scoreTerms(step, [term], [1, heads, count, span.end]);
        Object.assign(options, { mask, bias: perHead });
      }
      const [x, cache, out] = [step.tensor(q), span.sequence.cache!, step.tensor(partOf(result, 0, heads))];
      step.emit(() => step.nk.attention(x, cache, { ...options, out }));
      span.start = span.end - slotsAfter(before + count);
    });
    const snapshot = { spans, dims: [batch, kvHeads, slots, headDim] };
    if (attributes.sliding_window_cache && !isWindowed) unwindowed.add(snapshot);
    return [result, ...sidesOf(snapshot, step.type)];
  },
});
