// The operators that ONNX Runtime's optimizer makes of an encoder's attention and embeddings.
import { present } from '../graph/graph.js';
import type { Step } from '../run/step.js';
import { reshaped, type Value } from '../run/value.js';
import { sliced, swapTokensAndHeads } from '../run/views.js';
import { sameItems } from '../types.js';
import type { Matrix } from '../weights/matrices.js';
import { appended, attend } from './attention.js';
import { arithmetic, mapped } from './elementwise.js';
import { lookUp } from './indexing.js';
import { normalized } from './norms.js';
import { expect, misfit, NO_LIST, type Operator, operator, REQUIRED } from './operator.js';
import { linear } from './products.js';
import { reduced, sumOf } from './reductions.js';

const ATTRIBUTES = { num_heads: REQUIRED, scale: 0, unidirectional: 0, mask_filter_value: -10000 };

/** From [batch, tokens, heads × headDim] to [batch, heads, tokens, headDim]. */
function byHead(step: Step, x: Value, heads: number): Value {
  expect(x.dims.length === 3 && x.dims[2] % heads === 0, () => `${misfit(x)} ${heads} heads`);
  return swapTokensAndHeads(step, reshaped(x, [x.dims[0], x.dims[1], heads, x.dims[2] / heads]));
}

/** A mask has a flag for each key, or for each query and key. Or it has where each row's keys end, and then where they start. */
function paddingTerm(step: Step, mask: Value, [batch, , keys]: readonly number[], hiding: number): Value {
  if (mask.dims.length > 1) {
    const term = mapped(step, [mask], (isSeen) => (isSeen > 0 ? 0 : hiding));
    return reshaped(term, mask.dims.toSpliced(1, 0, ...(mask.dims.length === 2 ? [1, 1] : [1])));
  }
  const ends = step.numbers(mask);
  expect(ends.length === batch || ends.length === 2 * batch, () => `${misfit(mask)} a batch of ${batch}`);
  return step.host([batch, 1, 1, keys], (out) => {
    for (let row = 0; row < batch; row++) {
      const [start, end] = [ends[batch + row] ?? 0, ends[row]].map((key) => Math.max(key, 0));
      out
        .subarray(row * keys, (row + 1) * keys)
        .fill(hiding)
        .fill(0, start, end);
    }
  });
}

function attendAll(
  step: Step,
  [q, k, v]: Value[],
  mask: Value | undefined,
  term: Value | undefined,
  attributes: typeof ATTRIBUTES,
): Value {
  const terms = present([term, mask && paddingTerm(step, mask, k.dims, attributes.mask_filter_value)]);
  const scoring = {
    scale: attributes.scale || undefined,
    causal: !!attributes.unidirectional,
    terms,
    allowsBlind: true,
  };
  const y = attend(step, q, k, v, scoring);
  expect(y, () => misfit(q, k, v, ...terms));
  const [batch, heads, tokens, headDim] = y.dims;
  return reshaped(swapTokensAndHeads(step, y), [batch, tokens, heads * headDim]);
}

export const MULTI_HEAD: Record<string, Operator> = {
  'com.microsoft.MultiHeadAttention': operator({
    inputs:
      'query key value bias? key_padding_mask? attention_bias? past_key? past_value? !past_sequence_length !cache_indirection',
    outputs: 'y present_key present_value !qk',
    attributes: ATTRIBUTES,
    needsFloats: true,
    run(step, [query, key, value, bias, mask, term, pastKey, pastValue], attributes, { outputs }) {
      const width = query.dims[2];
      expect(!bias || sameItems(bias.dims, [3 * width]), () => misfit(query, bias));
      const [q, k, v] = [query, key, value].map((x, i) => {
        // Keys and values with four axes are ready, as those of cross-attention are after the first token.
        if (i > 0 && x.dims.length === 4) return x;
        const biased = bias ? arithmetic(step, 'add', x, sliced(step, bias, 0, i * width, width)) : x;
        return byHead(step, biased, attributes.num_heads);
      });
      const past = pastKey && pastValue ? [pastKey, pastValue] : [];
      const sides = past.length > 0 || outputs[1] || outputs[2] ? appended(step, past, k, v) : [k, v];
      expect(sides, () => misfit(key, value, ...past));
      return [attendAll(step, [q, ...sides], mask, term, attributes), ...sides];
    },
  }),

  'com.microsoft.Attention': operator({
    inputs: 'x weights bias? mask_index? !past attention_bias? !past_sequence_length',
    outputs: 'y !present',
    attributes: { ...ATTRIBUTES, qkv_hidden_sizes: NO_LIST, do_rotary: 0, past_present_share_buffer: 0 },
    only: { do_rotary: [0], past_present_share_buffer: [0] },
    needsFloats: true,
    prepare(node, matrices, { qkv_hidden_sizes: widths = [] }) {
      const matrix = matrices.ofEdge(node.inputs[1]!, true);
      if (!matrix || matrix.rows % 3 !== 0 || new Set(widths).size > 1)
        return 'weights that are not three constant matrices of one size';
      [node.matrices, node.inputs] = [[matrix], node.inputs.with(1, undefined)];
    },
    run(step, [x, , bias, mask, , term], attributes, { matrices: weights }) {
      const [[joined], width] = [
        linear(step, [x, bias], { weights: weights!, activations: 'f32' }),
        weights![0].rows / 3,
      ];
      const parts = [0, 1, 2].map((i) => sliced(step, joined, x.dims.length - 1, i * width, width));
      return attendAll(
        step,
        parts.map((part) => byHead(step, part, attributes.num_heads)),
        mask,
        term,
        attributes,
      );
    },
  }),

  'com.microsoft.EmbedLayerNormalization': operator({
    inputs: 'input_ids segment_ids? words positions segments? gamma beta mask? position_ids?',
    outputs: 'y mask_index sum',
    attributes: { epsilon: 1e-12, mask_index_type: 1 },
    type: ({ inputs }) => [inputs[5]!.type, 'int32', inputs[5]!.type],
    prepare(node, matrices) {
      const tables = present(node.inputs.slice(2, 5)).map((edge) => matrices.ofEdge(edge, false));
      if (tables.includes(undefined) || !node.inputs[1] !== !node.inputs[4])
        return 'tables that are not constant, or not one for each kind of ids';
      [node.matrices, node.inputs] = [tables as Matrix[], node.inputs.toSpliced(2, 3, undefined, undefined, undefined)];
    },
    run(step, [ids, segments, , , , gamma, beta, mask, positions], { epsilon }, { matrices: tables }) {
      expect(ids.dims.length === 2, () => misfit(ids));
      const counted = step.host([ids.dims[1]], (out) => out.forEach((_, i) => (out[i] = i)), 'int32');
      const sum = tables!
        .map((table, i) => lookUp(step, [[ids, positions ?? counted, segments][i]], { table }))
        .reduce((total, rows) => arithmetic(step, 'add', total, rows));
      const lengths = mask
        ? reduced(step, mask, [1], false, (row) => sumOf(row, (flag) => +(flag === 1)), 'int32')
        : step.host([ids.dims[0]], () => {}, 'int32');
      return [normalized(step, [sum, gamma, beta], { isCentred: true, axis: -1, epsilon }), lengths, sum];
    },
  }),
};
