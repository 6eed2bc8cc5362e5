import type { CaseData } from './data.js';
import { crossed, type Family } from './family.js';

type AttentionShape = {
  queries: number;
  keys: number;
  heads: number;
  headDim: number;
  kvHeads?: number;
  causal?: boolean;
  mask?: 'boolean' | 'additive';
  /** Every other query sees no key. */
  emptyRows?: boolean;
  /** How many keys at the start no query sees. */
  hiddenKeys?: number;
  scale?: number;
  headMajor?: boolean;
  largeScores?: boolean;
};

function buildMask({ queries, keys, mask, emptyRows, hiddenKeys = 0 }: AttentionShape, data: CaseData) {
  const visible = Uint8Array.from({ length: queries * keys }, (_, i) => {
    const [query, key] = [Math.floor(i / keys), i % keys];
    if (key < hiddenKeys || (emptyRows && query % 2 === 0)) return 0;
    return key === hiddenKeys || data.next() < 0.6 ? 1 : 0;
  });
  if (mask === 'boolean') return visible;
  return data.array(visible.length, (i) => (visible[i] ? data.between(-2, 2) : -Infinity));
}

export const attention: Family<'attention', AttentionShape> = {
  simplest: { queries: 1, keys: 1, heads: 1, headDim: 1 },
  sizes: ['queries', 'keys', 'heads', 'headDim'],
  cases: [
    ...crossed<AttentionShape>(
      [
        ['ordinary', { queries: 8, keys: 8, heads: 2, headDim: 64 }],
        ['one query', { queries: 1, keys: 131, heads: 2, headDim: 32 }],
        ['more keys than queries', { queries: 5, keys: 37, heads: 1, headDim: 16 }],
        ['many queries', { queries: 35, keys: 35, heads: 1, headDim: 8 }],
        ['grouped heads', { queries: 4, keys: 12, heads: 6, kvHeads: 2, headDim: 16 }],
        ['ragged head', { queries: 3, keys: 7, heads: 3, kvHeads: 1, headDim: 21 }],
        ['own scale', { queries: 3, keys: 9, heads: 1, headDim: 16, scale: 0.625 }],
        ['large scores', { queries: 4, keys: 20, heads: 1, headDim: 16, largeScores: true }],
        ['head-major K and V', { queries: 3, keys: 11, heads: 4, kvHeads: 2, headDim: 16, headMajor: true }],
        ['mask', { queries: 5, keys: 19, heads: 2, headDim: 16, mask: 'boolean' }],
      ],
      [{}, { causal: true }],
    ),
    ...crossed<AttentionShape>(
      [
        ['aligned mask', { queries: 4, keys: 24, heads: 2, headDim: 16 }],
        ['fully masked rows', { queries: 4, keys: 12, heads: 2, headDim: 16, emptyRows: true }],
        ['a hidden start', { queries: 2, keys: 150, heads: 1, headDim: 16, hiddenKeys: 130 }],
      ],
      [{ mask: 'boolean' }, { mask: 'additive' }],
    ),
  ],
  isValid: ({ queries, keys, heads, kvHeads = heads, causal, hiddenKeys = 0, emptyRows, mask }) =>
    heads % kvHeads === 0 && !(causal && queries > keys) && hiddenKeys < keys && !(!mask && (emptyRows || hiddenKeys)),
  build(shape, data) {
    const { queries, keys, heads, headDim, kvHeads = heads, causal = false, scale } = shape;
    return [
      data.uniform(queries * heads * headDim, shape.largeScores ? 3 * data.overflowingScore : 3),
      data.uniform(keys * kvHeads * headDim),
      data.uniform(keys * kvHeads * headDim),
      {
        heads,
        kvHeads,
        headDim,
        causal,
        ...(shape.mask && { mask: buildMask(shape, data) }),
        ...(scale !== undefined && { scale }),
        ...(shape.headMajor && { kvLayout: 'head-major' }),
      },
    ];
  },
};
