import { checkInteger, checkOptions, countRows } from '../../../common/arguments.js';
import { roundUp } from '../../../common/multiples.js';
import {
  type CacheBits,
  cachedHeadBytes,
  type CacheWidth,
  cacheWidth,
  checkCacheBits,
  DEFAULT_CACHE_BITS,
} from '../../../encodings/cache-widths.js';
import { Kernel, tokensRecord } from '../../../generated/kernels.js';
import { checkCache, ELEMENT_COST, type KvCache, type ResidentCache } from '../../runtime/kv-cache.js';
import { type Operand, operand, sized } from '../../runtime/operand.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Floats } from '../../runtime/tensor.js';
import { ONLY_ROUTE, type OperationModel, perform } from '../route.js';
import { lanes, slabOf } from '../shapes.js';

export interface AppendQuery {
  tokens: number;
  kvHeads: number;
  headDim: number;
  bits?: CacheBits;
}

/** For assembly/attention/quantize.ts: finding the scale, and then a division and a rounding in each lane. */
export const quantizeHeadFlops = (headDim: number, scaledBy: Required<CacheWidth>['scaledBy']): number =>
  (scaledBy === 'largest' ? 1 : 2 * lanes(headDim) + 5) + 2 * roundUp(headDim, 8);

export interface Operands {
  cache: ResidentCache;
  keys: Operand;
  values: Operand;
}

type Shape = Required<AppendQuery>;

/** The command for `count` of the tokens, from `first` on. */
function store(
  runtime: Runtime,
  { tokens, kvHeads, headDim }: Shape,
  operands: Operands,
  first: number,
  count: number,
) {
  const { cache, keys, values } = operands;
  const job = tokensRecord({
    cache: cache.address,
    firstSlot: cache.length,
    count,
    k: runtime.read(keys.rows(tokens, first, count)),
    v: runtime.read(values.rows(tokens, first, count)),
  });
  runtime.share(Kernel.appendCache, job, 2 * kvHeads, ELEMENT_COST * count * headDim, 2 * roundUp(headDim, 8));
}

export const APPEND_CACHE: OperationModel<AppendQuery, Shape, Operands> = {
  name: 'appendCache',
  shapeOf(query) {
    const {
      tokens,
      kvHeads,
      headDim,
      bits = DEFAULT_CACHE_BITS,
    } = checkOptions(query, ['tokens', 'kvHeads', 'headDim', 'bits'], 'shape');
    return {
      tokens: checkInteger('tokens', tokens, 0),
      kvHeads: checkInteger('kvHeads', kvHeads, 1),
      headDim: checkInteger('headDim', headDim, 1),
      bits: checkCacheBits('bits', bits),
    };
  },
  logical: ({ tokens, kvHeads, headDim, bits }) => ({
    core: cacheWidth(bits).scaledBy ? 2 * tokens * kvHeads * headDim : 0,
  }),
  bytes: ({ tokens, kvHeads, headDim, bits }) => 2 * tokens * kvHeads * (4 * headDim + cachedHeadBytes(headDim, bits)),
  routes: [
    {
      ...ONLY_ROUTE,
      run(runtime, shape, operands) {
        const { tokens, kvHeads, headDim } = shape;
        const { cache, keys, values } = operands;
        cache.reserve(tokens);
        runtime.inSlabs(
          tokens,
          keys.outside || values.outside ? slabOf(8 * kvHeads * headDim) : tokens,
          (first, count) => {
            store(runtime, shape, operands, first, count);
            cache.extend(count);
          },
        );
      },
      work({ tokens, kvHeads, headDim, bits }) {
        const { scaledBy } = cacheWidth(bits);
        return scaledBy ? { quantize: 2 * tokens * kvHeads * quantizeHeadFlops(headDim, scaledBy) } : {};
      },
    },
  ],
};

declare module '../table.js' {
  interface Operations {
    /** Adds k and v, both [tokens, kvHeads, headDim], to the end of a cache, and returns the cache. */
    appendCache(cache: KvCache, k: Floats, v: Floats): KvCache;
  }
}

function appendNow(runtime: Runtime, shape: Shape, operands: Operands): void {
  const { room } = operands.cache;
  if (shape.tokens > room)
    throw new RangeError(`k must hold at most the ${room} tokens that the cache has room for, got ${shape.tokens}`);
  perform(runtime, APPEND_CACHE, shape, operands);
}

function addToPlan(runtime: Runtime, shape: Shape, operands: Operands): void {
  const { cache } = operands;
  let start = 0;
  runtime.recording!.addLive({
    cache,
    perform() {
      start = cache.start;
      appendNow(runtime, shape, operands);
    },
    undo: () => cache.retract(shape.tokens, start),
    rehearse: () => store(runtime, shape, operands, 0, shape.tokens),
  });
}

export function appendCache(runtime: Runtime, handle: KvCache, k: Floats, v: Floats): KvCache {
  const cache = checkCache(runtime, 'cache', handle);
  const { kvHeads, headDim, bits } = cache;
  const keys = operand(runtime, 'k', k, 'f32');
  const tokens = countRows('k', keys.length, kvHeads * headDim, 'kvHeads × headDim');
  const values = sized(runtime, 'v', v, 'f32', keys.length, 'k.length');
  (runtime.recording ? addToPlan : appendNow)(runtime, { tokens, kvHeads, headDim, bits }, { cache, keys, values });
  return cache;
}
