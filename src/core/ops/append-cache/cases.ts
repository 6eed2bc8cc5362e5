import { CACHE_BITS, type CacheBits, cacheWidth, DEFAULT_CACHE_BITS } from '../../../encodings/cache-widths.js';
import type { KvCache } from '../../index.js';
import { type Cases, crossed } from '../../../oracle/cases/cases.js';
import { headsOfWidth } from '../../../oracle/cases/shapes.js';
import { appendCache, type Args } from './reference.js';

type AppendShape = { tokens: number; kvHeads: number; headDim: number; bits: CacheBits };

/** How a cache rounds is nibblekit's own choice, so no other backend is held to it. */
export const appendCacheCases: Cases<AppendShape, Args, typeof appendCache> = {
  reference: appendCache,
  parameters: ['k', 'v', 'options'],
  simplest: { tokens: 1, kvHeads: 1, headDim: 1, bits: DEFAULT_CACHE_BITS },
  sizes: ['tokens', 'kvHeads', 'headDim'],
  hard: [],
  edges: crossed<AppendShape>(
    [
      ['ordinary', { tokens: 5, kvHeads: 3, headDim: 64 }],
      ['ragged head, past one block', { tokens: 67, headDim: 21 }],
      ['several slabs', { tokens: 70, kvHeads: 2, headDim: 256 }],
    ],
    CACHE_BITS.map((bits) => ({ bits })),
  ),
  build: ({ tokens, kvHeads, headDim, bits }, data) => [
    data.uniform(tokens * kvHeads * headDim, 20),
    data.uniform(tokens * kvHeads * headDim),
    { kvHeads, headDim, bits },
  ],
  batched: ['k', 'v'],
  // A sliding cache lets a benchmark repeat the call.
  withHandles: (nk, [k, v, options], { tokens }, keep) => [
    keep(nk.kvCache({ ...options, capacity: tokens, sliding: true })),
    k,
    v,
  ],
  takesOut: false,
  contents: (_, cache: KvCache) => cache.read(),
  query: (shape) => shape,
  logical: ({ tokens, kvHeads, headDim, bits }) => ({
    core: cacheWidth(bits).scaledBy ? 2 * tokens * kvHeads * headDim : 0,
  }),
  bench: {
    uses: ['m', 'k'],
    shape({ m, k }) {
      const { heads, headDim } = headsOfWidth(k);
      return { tokens: m, kvHeads: heads, headDim, bits: 8 };
    },
  },
};
