// Attention at the sizes of real models.
//
// Over thousands of keys of equal weight, the loss of a few hides in the roundings. So in a sparse case each query sees
// only a few keys: the first dimensions of a head are channels, a query has a large entry in one channel, and all keys
// but a few have a very negative entry there, which makes their shares exactly 0.
import type { Tolerance } from '../../../oracle/bounds.js';
import type { ModelSizes, Named } from '../../../oracle/cases/cases.js';
import { type CaseData, piecesOf } from '../../../oracle/cases/data.js';
import { LARGE, SHORT_SUM, stretched, visibleTerms } from '../../../oracle/cases/large.js';
import type { AttentionShape } from './cases.js';

type Variant = Partial<AttentionShape>;

const GROUPED = { heads: 4, kvHeads: 2, headDim: 8 };
const OPTIONS: Variant[] = [
  {},
  { causal: true },
  { causal: true, mask: 'additive', scale: 0.625, headMajor: true },
  { mask: 'boolean' },
];
const each = (sizes: Variant, variants = OPTIONS): Variant[] => variants.map((variant) => ({ ...sizes, ...variant }));

export const LARGE_ATTENTION: Named<AttentionShape>[] = [
  ...stretched<AttentionShape>(
    each({ keys: 5, heads: 2, kvHeads: 1, headDim: 4 }, [
      {},
      { mask: 'boolean' },
      { mask: 'additive', scale: 0.625, headMajor: true },
    ]),
    { queries: LARGE.tokens },
  ),
  ...stretched<AttentionShape>(
    [
      ...each({ queries: 1, ...GROUPED }, [{ causal: true }]),
      ...each({ queries: 2, ...GROUPED }, [...OPTIONS, { causal: true, window: 4100 }]),
    ],
    { keys: LARGE.keys },
  ),
  ...stretched<AttentionShape>(
    each({ queries: 2, keys: 5, headDim: 8 }, [
      {},
      { causal: true, kvHeads: 64 },
      { ...OPTIONS[2], kvHeads: 33 },
      { ...OPTIONS[3], kvHeads: 1 },
    ]),
    { heads: LARGE.heads },
  ),
  ...stretched<AttentionShape>(each({ queries: 2, keys: 5, heads: 2, kvHeads: 1 }), { headDim: LARGE.headDim }),
  // In its sparse form, these are enough channels for every tile of keys to be seen, even in bf16.
  ['large keys', { queries: 1, keys: LARGE.keys[0], heads: 36, kvHeads: 9, headDim: 8, causal: true }],
  ['a long prompt', { queries: 1061, keys: 1061, heads: 1, headDim: 2, causal: true }],
  ['a long prompt', { queries: 300, keys: 333, heads: 1, headDim: 4, causal: true, window: 130 }],
];

export const attentionOfModel = ({ heads, kvHeads, headDim, slidingWindow: window }: ModelSizes): Variant[] =>
  [
    { queries: 1, keys: 2048 },
    { queries: 16, keys: 256 },
    ...(window ? [{ queries: 1, keys: window + 37, window }] : []),
  ].map((sizes) => ({ ...sizes, heads, kvHeads, headDim, causal: true }));

/** `sparse` is how many keys a channel lets through, or for short rows of keys how many dimensions of a query are not 0. */
export function sparseAttention({ keys, headDim, window = keys }: AttentionShape, tolerance: Required<Tolerance>) {
  return Math.min(keys, window) > SHORT_SUM || headDim > SHORT_SUM
    ? { sparse: 2 * visibleTerms(tolerance) }
    : undefined;
}

const MOST_CHANNELS = 4;
/** Their product is within f16's range, and far below where exp gives 0, at any usual scale. */
const [CHOSEN, HIDDEN] = [128, -128];

export function sparseQueriesAndKeys(shape: AttentionShape, data: CaseData): Float32Array[] {
  const { queries, keys, heads, kvHeads = heads, headDim, sparse = keys, headMajor, window = keys } = shape;
  const [q, k] = [data.uniform(queries * heads * headDim), data.uniform(keys * kvHeads * headDim)];
  if (keys <= headDim) {
    // Here the long sum is that of a score. Its few terms are large enough for each to matter.
    const size = Math.sqrt(headDim / sparse) * (shape.scale ? 1 / shape.scale / Math.sqrt(headDim) : 1);
    piecesOf(q.fill(0), headDim).forEach((query, row) => {
      for (const at of data.places(sparse, headDim, row)) query[at] = data.round(2 * size * data.sign());
    });
    return [q, k];
  }
  const channels = Math.min(MOST_CHANNELS, Math.ceil(headDim / 2));
  piecesOf(q, headDim).forEach((query, row) => {
    query.fill(0, 0, channels)[(row + Math.floor(row / heads) * 2) % channels] = CHOSEN;
  });
  for (let kvHead = 0; kvHead < kvHeads; kvHead++) {
    for (let channel = 0; channel < channels; channel++) {
      // Every query sees one of these, whatever else hides keys from it.
      const certain = [
        0,
        ...(window < keys ? Array.from({ length: keys / window }, (_, i) => (i + 1) * window - 1) : []),
      ];
      // A mask's entry for one key may happen to change little, so the ragged end has several.
      const end = shape.mask ? [keys - 1 - channel, keys - 1 - channels - channel] : [];
      const seen = new Set([...certain, ...end, ...data.places(sparse, keys, kvHead * channels + channel)]);
      for (let key = 0; key < keys; key++) {
        const row = headMajor ? kvHead * keys + key : key * kvHeads + kvHead;
        k[row * headDim + channel] = seen.has(key) ? 0 : data.round(HIDDEN * data.between(1, 2));
      }
    }
  }
  return [q, k];
}
