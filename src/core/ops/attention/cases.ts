import { CACHE_BITS, type CacheBits } from '../../../encodings/cache-widths.js';
import { type Cases, crossed, REST } from '../../../oracle/cases/cases.js';
import type { CaseData } from '../../../oracle/cases/data.js';
import { headsOfWidth } from '../../../oracle/cases/shapes.js';
import { attentionOfModel, LARGE_ATTENTION, sparseAttention, sparseQueriesAndKeys } from './cases-large.js';
import { type Args, attention, mistakes } from './reference.js';

export type AttentionShape = {
  queries: number;
  keys: number;
  heads: number;
  headDim: number;
  kvHeads?: number;
  causal?: boolean;
  window?: number;
  /** Hands nibblekit's own kernel a KvCache. */
  cacheBits?: CacheBits;
  /** How many tokens that cache has forgotten. */
  start?: number;
  mask?: 'boolean' | 'additive';
  /** Some queries see no key: every other one under a mask, and those before the first key if causal. */
  emptyRows?: boolean;
  /** The mask hides no key, so that an estimate is right. */
  hidesNothing?: boolean;
  /** How many keys at the start no query sees. */
  hiddenKeys?: number;
  /** A bias that hides no key, the same first keys from every row, or other keys from each. */
  bias?: 'finite' | 'padding' | 'gaps';
  scale?: number;
  softcap?: number;
  headMajor?: boolean;
  largeScores?: boolean;
  /** Most terms of the long sums are 0: see cases-large.ts. */
  sparse?: number;
};

const HEADS = { heads: 6, kvHeads: 2, headDim: 64 };
const CACHES = CACHE_BITS.map((cacheBits) => ({ cacheBits }));

function buildMask({ queries, keys, mask, emptyRows, hidesNothing, hiddenKeys = 0 }: AttentionShape, data: CaseData) {
  const visible = Uint8Array.from({ length: queries * keys }, (_, i) => {
    const [query, key] = [Math.floor(i / keys), i % keys];
    if (key < hiddenKeys || (emptyRows && !hidesNothing && query % 2 === 0)) return 0;
    return hidesNothing || key === hiddenKeys || data.next() < 0.6 ? 1 : 0;
  });
  if (mask === 'boolean') return visible;
  return data.array(visible.length, (i) => (visible[i] ? data.between(-2, 2) : -Infinity));
}

function buildBias({ queries, keys, heads, bias }: AttentionShape, data: CaseData) {
  const hides = (key: number) => (bias === 'gaps' ? data.next() < 0.4 : bias === 'padding' && key < keys >> 2);
  return data.array(heads * queries * keys, (i) => (hides(i % keys) ? -Infinity : data.between(-2, 2)));
}

export const attentionCases: Cases<AttentionShape, Args, typeof attention> = {
  reference: attention,
  mistakes,
  parameters: ['q', 'k', 'v', 'options'],
  simplest: { queries: 1, keys: 1, heads: 1, headDim: 1 },
  sizes: ['queries', 'keys', 'heads', 'headDim'],
  hard: [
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
    ['a window of one', { queries: 3, keys: 5, heads: 1, headDim: 8, causal: true, window: 1 }],
    ['window', { queries: 9, keys: 40, heads: 4, kvHeads: 2, headDim: 16, causal: true, window: 3 }],
    ['window', { queries: 1, keys: 75, heads: 2, headDim: 16, causal: true, window: 13 }],
    ['window and mask', { queries: 35, keys: 35, heads: 1, headDim: 8, causal: true, window: 6, mask: 'additive' }],
  ],
  edges: [
    ...crossed<AttentionShape>(
      [
        ['one query', { queries: 1, keys: 200, ...HEADS }],
        ['runs as units of work', { queries: 2, keys: 513, heads: 2, kvHeads: 1, headDim: 8, causal: true }],
        ['several runs in a band', { queries: 18, keys: 265, heads: 1, headDim: 5, causal: true }],
        ['partial tiles', { queries: 19, keys: 70, heads: 3, kvHeads: 1, headDim: 32, causal: true }],
        ['several bands', { queries: 2, keys: 9, heads: 67, kvHeads: 1, headDim: 18 }],
        ['more queries than keys', { queries: 9, keys: 5, heads: 1, headDim: 23, causal: true, emptyRows: true }],
        ['a window of one', { queries: 6, keys: 9, heads: 1, headDim: 8, causal: true, window: 1 }],
        ['window', { queries: 9, keys: 75, heads: 4, kvHeads: 2, headDim: 16, causal: true, window: 13 }],
        ['a window of several runs', { queries: 5, keys: 330, heads: 1, headDim: 4, causal: true, window: 260 }],
        ['window and mask', { queries: 5, keys: 40, heads: 2, headDim: 8, causal: true, window: 20, mask: 'additive' }],
        ['a mask over several runs', { queries: 2, keys: 500, heads: 3, kvHeads: 1, headDim: 6, mask: 'boolean' }],
        ['a bias and a cap', { queries: 5, keys: 43, heads: 4, kvHeads: 2, headDim: 8, bias: 'finite', softcap: 1.5 }],
        ['a bias that pads', { queries: 3, keys: 350, heads: 2, headDim: 4, causal: true, bias: 'padding' }],
        [
          'a bias with gaps',
          { queries: 2, keys: 70, heads: 4, kvHeads: 2, headDim: 4, bias: 'gaps', mask: 'additive' },
        ],
      ],
      [{}, ...CACHES],
    ),
    ...crossed<AttentionShape>(
      [['a sliding cache', { queries: 7, keys: 60, heads: 2, headDim: 8, causal: true, window: 54, start: 37 }]],
      CACHES,
    ),
    ...crossed<AttentionShape>(
      [['a mask that hides nothing', { queries: 5, keys: 41, ...HEADS, hidesNothing: true }]],
      [{ mask: 'boolean' }, { mask: 'additive' }],
    ),
  ],
  isValid(shape) {
    const { queries, keys, heads, kvHeads = heads, causal, hiddenKeys = 0, emptyRows, hidesNothing, mask } = shape;
    const { window, cacheBits, start, headMajor } = shape;
    const causalEmptiesRows = causal && queries > keys;
    const maskHides = mask && !hidesNothing;
    return (
      heads % kvHeads === 0 &&
      (!window || !!causal) &&
      !(cacheBits && headMajor) &&
      (!start || (!!cacheBits && !!window && window <= keys - queries + 1)) &&
      hiddenKeys < keys &&
      (maskHides || !hiddenKeys) &&
      (emptyRows ? !!(maskHides || causalEmptiesRows) : !causalEmptiesRows)
    );
  },
  large: LARGE_ATTENTION,
  ofModel: attentionOfModel,
  sparse: sparseAttention,
  cost: ({ queries, keys, heads, kvHeads = heads, headDim, mask, bias }) => ({
    elements: Math.max(
      queries * heads * headDim,
      keys * kvHeads * headDim,
      (bias ? heads : mask ? 1 : 0) * queries * keys,
    ),
    terms: 8 * queries * keys * heads * headDim,
  }),
  build(shape, data) {
    const { queries, keys, heads, headDim, kvHeads = heads, causal = false, scale } = shape;
    const [q, k] = shape.sparse
      ? sparseQueriesAndKeys(shape, data)
      : [
          data.uniform(queries * heads * headDim, shape.largeScores ? 3 * data.overflowingScore : 3),
          data.uniform(keys * kvHeads * headDim),
        ];
    return [
      q,
      k,
      data.uniform(keys * kvHeads * headDim),
      {
        heads,
        kvHeads,
        headDim,
        causal,
        ...(shape.window && { window: shape.window }),
        ...(shape.cacheBits && { cacheBits: shape.cacheBits }),
        ...(shape.mask && { mask: buildMask(shape, data) }),
        ...(shape.bias && { bias: buildBias(shape, data) }),
        ...(scale !== undefined && { scale }),
        ...(shape.softcap && { softcap: shape.softcap }),
        ...(shape.headMajor && { kvLayout: 'head-major' }),
      },
    ];
  },
  dimensions({ queries, heads, kvHeads = heads, headDim, headMajor }) {
    const k = headMajor ? [kvHeads, REST, headDim] : [REST, kvHeads, headDim];
    return {
      q: [REST, heads, headDim],
      k,
      v: k,
      'options.mask': [queries, REST],
      'options.bias': [heads, queries, REST],
    };
  },
  batched: ['q', 'options.mask'],
  withHandles(nk, [q, k, v, { cacheBits: bits, ...options }], { keys, start = 0 }, keep) {
    if (!bits) return [q, k, v, options];
    const { kvHeads, headDim } = options;
    const cache = keep(nk.kvCache({ kvHeads, headDim, bits, capacity: keys, sliding: start > 0 }));
    const forgotten = new Float32Array(start * kvHeads * headDim).fill(NaN);
    return [q, nk.appendCache(nk.appendCache(cache, forgotten, forgotten), k, v), options];
  },
  query: ({ queries, keys, heads, kvHeads, headDim, causal, window, cacheBits, start, mask, bias, softcap }) => ({
    queries,
    keys,
    heads,
    kvHeads,
    headDim,
    causal,
    window,
    cacheBits,
    start,
    mask: mask === 'boolean' || mask,
    bias: !!bias,
    softcap: !!softcap,
  }),
  workDependsOnData: ({ mask, hidesNothing, bias = 'finite' }) => (!!mask && !hidesNothing) || bias !== 'finite',
  logical({ queries, keys, heads, headDim, causal, window = keys }, [, , , { mask, bias }]) {
    const hiding = mask instanceof Uint8Array ? 0 : -Infinity;
    let seen = 0;
    for (let row = 0; row < (bias ? heads : 1) * queries; row++) {
      const query = row % queries;
      const end = causal ? query + 1 + keys - queries : keys;
      for (let key = Math.max(end - window, 0); key < end; key++)
        if (mask?.[query * keys + key] !== hiding && bias?.[row * keys + key] !== -Infinity) seen++;
    }
    return { core: 4 * (bias ? 1 : heads) * headDim * seen };
  },
  bench: {
    uses: ['m', 'n', 'k'],
    shape: ({ m, n, k }) => ({ queries: m, keys: n, ...headsOfWidth(k), causal: true, emptyRows: m > n }),
  },
};
