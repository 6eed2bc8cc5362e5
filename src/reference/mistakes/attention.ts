import type { Calls } from '../backend.js';
import { attention } from '../operations/attention.js';
import { withValues, type Mistakes } from './mistake.js';

type Args = Calls['attention'];

function sizesOf(...[q, k, , { heads, kvHeads, headDim }]: Args) {
  return { queries: q.length / (heads * headDim), keys: k.length / (kvHeads * headDim) };
}

/** Causal attention in which query 0 sees the keys up to `lastKey`. */
const causalUpTo =
  (lastKey: (queries: number, keys: number) => number) =>
  (...[q, k, v, options]: Args) => {
    const { queries, keys } = sizesOf(q, k, v, options);
    const hidden = options.mask instanceof Float32Array ? -Infinity : 0;
    const mask = (options.mask ?? new Uint8Array(queries * keys).fill(1)).map((entry, i) =>
      i % keys <= Math.floor(i / keys) + lastKey(queries, keys) ? entry : hidden,
    );
    return options.causal && attention(q, k, v, { ...options, causal: false, mask });
  };

/** The right result, except in the rows of queries that see nothing. */
const emptyRowsGive =
  (values: (...args: Args) => ArrayLike<number>) =>
  (...args: Args) => {
    const [expected, instead] = [attention(...args), values(...args)];
    return withValues(expected, (want, i) => (expected.magnitude[i] === 0 ? instead[i] : want));
  };

export const attentionMistakes: Mistakes<'attention'> = {
  'top-left causal alignment: it is the last query that lines up with the last key': causalUpTo(() => 0),
  'causal hides the key of the query itself': causalUpTo((queries, keys) => keys - queries - 1),
  'causal shows one key too many': causalUpTo((queries, keys) => keys - queries + 1),
  'ignored causal': (q, k, v, options) => attention(q, k, v, { ...options, causal: false }),
  'ignored mask': (q, k, v, options) => attention(q, k, v, { ...options, mask: undefined }),
  'inverted mask: 1 means visible': (q, k, v, { mask, ...options }) =>
    mask instanceof Uint8Array && attention(q, k, v, { ...options, mask: mask.map((visible) => 1 - visible) }),
  'fully masked rows give NaN, not zeros': emptyRowsGive((q) => q.map(() => NaN)),
  'fully masked rows give the mean of all values, not zeros': emptyRowsGive(
    (q, k, v, options) => attention(q, k, v, { ...options, causal: false, mask: undefined, scale: 0 }).values,
  ),
  'ignored scale option': (q, k, v, options) => attention(q, k, v, { ...options, scale: undefined }),
  'scores are not scaled by 1 / sqrt(headDim)': (q, k, v, options) => attention(q, k, v, { scale: 1, ...options }),
  'the other layout of K and V': (q, k, v, options) =>
    attention(q, k, v, { ...options, kvLayout: options.kvLayout === 'head-major' ? 'token-major' : 'head-major' }),
  'head h reads KV head h mod kvHeads, not floor(h / (heads / kvHeads))': (q, k, v, options) => {
    const { heads, kvHeads, headDim, kvLayout } = options;
    const { keys } = sizesOf(q, k, v, options);
    const oneForEachHead = (rows: Float32Array) =>
      Float32Array.from({ length: keys * heads * headDim }, (_, i) => {
        const [key, kvHead] = [Math.floor(i / (heads * headDim)), Math.floor(i / headDim) % kvHeads];
        return rows[
          (kvLayout === 'head-major' ? kvHead * keys + key : key * kvHeads + kvHead) * headDim + (i % headDim)
        ];
      });
    return attention(q, oneForEachHead(k), oneForEachHead(v), { ...options, kvHeads: heads, kvLayout: undefined });
  },
};
