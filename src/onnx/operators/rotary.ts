import type { RopeOptions } from '../../core/index.js';
import type { Step } from '../run/step.js';
import { reshaped, type Value } from '../run/value.js';
import { swapTokensAndHeads } from '../run/views.js';
import { countOf, sameItems } from '../types.js';
import { onEach } from './elementwise.js';
import { expect, misfit, type Operator, operator } from './operator.js';

type Places = Pick<RopeOptions, 'interleaved' | 'position' | 'positions'>;

/** Rotates x[..., heads, headDim] by the tables cos and sin, whose rows have an angle for each pair. */
export function rotated(step: Step, x: Value, cos: Value, sin: Value, places: Places): Value {
  expect(sameItems(cos.dims, sin.dims), () => misfit(cos, sin));
  const [heads, headDim] = x.dims.slice(-2);
  const [length, rotaryDim] = [countOf(cos.dims.slice(0, -1)), 2 * cos.dims.at(-1)!];
  const table = { length, rotaryDim, cos: step.tensor(cos), sin: step.tensor(sin) };
  return onEach(step, x, (nk, x, out) => nk.rope(x, table, { heads, headDim, ...places, out }));
}

/** The kernel checks them against the table. */
export const positionsOf = (step: Step, ids: Value) =>
  step.upload(Int32Array.from(step.read(ids), (id) => Math.min(Math.max(id, -1), 2 ** 31 - 1)));

const ATTRIBUTES = { interleaved: 0, num_heads: 0, rotary_embedding_dim: 0 };

/** x is [batch, tokens, heads × headDim], or [batch, heads, tokens, headDim]. */
function embed(step: Step, [x, cos, sin, ids]: Value[], attributes: typeof ATTRIBUTES): Value {
  const [batch, tokens, width] = x.dims.length === 4 ? x.dims.toSpliced(1, 1) : x.dims;
  const pairs = cos.dims.at(-1)!;
  const heads = x.dims.length === 4 ? x.dims[1] : attributes.num_heads || width / (2 * pairs);
  const dims = [batch, tokens, heads, x.dims.length === 4 ? width : width / heads];
  const fits =
    dims.every(Number.isInteger) &&
    countOf(dims) === countOf(x.dims) &&
    (attributes.rotary_embedding_dim || dims[3]) === 2 * pairs;
  expect(fits && (ids || sameItems(cos.dims, [batch, tokens, pairs])), () => misfit(x, cos));

  let positions = ids && positionsOf(step, ids);
  if (ids?.dims.length < 2 && positions.length === 1) {
    const first = step.scalar(ids);
    positions = step.upload(Int32Array.from({ length: batch * tokens }, (_, i) => first + (i % tokens)));
  }
  const places = { interleaved: !!attributes.interleaved, positions };
  if (x.dims.length === 4)
    return swapTokensAndHeads(step, rotated(step, swapTokensAndHeads(step, x), cos, sin, places));
  return reshaped(rotated(step, reshaped(x, dims), cos, sin, places), x.dims);
}

export const ROTARY: Record<string, Operator> = {
  RotaryEmbedding: operator({
    inputs: 'x cos sin position_ids?',
    attributes: ATTRIBUTES,
    needsFloats: true,
    run: embed,
  }),
  'com.microsoft.RotaryEmbedding': operator({
    inputs: 'x position_ids cos sin',
    // ONNX Runtime's kernel ignores the scale.
    attributes: { ...ATTRIBUTES, scale: 1, is_packed_batching: 0 },
    only: { is_packed_batching: [0] },
    needsFloats: true,
    run: (step, [x, ids, cos, sin], attributes) => embed(step, [x, cos, sin, ids], attributes),
  }),
};
