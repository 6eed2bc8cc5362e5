import {
  checkChoice,
  checkFinite,
  checkLength,
  checkOptions,
  countRows,
  outOfRange,
} from '../../../common/arguments.js';
import { roundUp } from '../../../common/multiples.js';
import { CACHE_WIDTHS, cachedHeadBytes, type CacheWidth, cacheWidth } from '../../../encodings/cache-widths.js';
import {
  attentionRecord,
  BAND_ROWS,
  Kernel,
  PARTIAL_HEADER,
  RUN_KEYS,
  STRIP,
  TILE_ROWS,
} from '../../../generated/kernels.js';
import { checkCache, type KvCache, ResidentCache } from '../../runtime/kv-cache.js';
import { elementTypeOf, type Operand, operand, output, sized } from '../../runtime/operand.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Elements, Floats } from '../../runtime/tensor.js';
import { type OperationModel, perform, type Route } from '../route.js';
import { type AttentionQuery, checkHeads, type Shape, shapeOf } from './shape.js';
import { attentionWork, countVisible, noteHidden } from './work.js';

export interface AttentionOptions {
  heads: number;
  /** Divides `heads`, which is the default. */
  kvHeads?: number;
  headDim: number;
  /** Aligns the last query with the last key. */
  causal?: boolean;
  /** A query sees only the last `window` keys, its own included. It implies `causal`. */
  window?: number;
  /** [queries, keys]. Bytes: 0 hides a key. Floats are added to the scores, and -Infinity hides. */
  mask?: Elements<'u8'> | Floats;
  /** [heads, queries, keys]. It is added to the scores beside `mask`, and -Infinity hides. */
  bias?: Floats;
  /** The default is 1 / sqrt(headDim). */
  scale?: number;
  /** A scaled score s becomes softcap × tanh(s / softcap), before `bias` and `mask` are added. */
  softcap?: number;
  /** k and v are [keys, kvHeads, headDim] by default, and [kvHeads, keys, headDim] if 'head-major'. */
  kvLayout?: 'token-major' | 'head-major';
}

/** A cache knows its own `kvHeads` and `headDim`. A mask or a bias has a column for each slot that the cache holds. */
export type CachedAttentionOptions = Omit<AttentionOptions, 'headDim' | 'kvLayout'> & { headDim?: number };

/** Either `cache`, or `k` and `v`. */
interface Source {
  kvHeads: number;
  headDim: number;
  keys: number;
  cache?: ResidentCache;
  k?: Operand;
  v?: Operand;
  headMajor?: boolean;
}

export interface Operands {
  q: Operand;
  source: Source;
  mask: Operand | undefined;
  bias: Operand | undefined;
  out: Operand;
  scale: number;
  /** 0 for none. */
  softcap: number;
}

type WithOut<Options> = Options & { out?: Floats };

const CACHED_KEYS = [
  'heads',
  'kvHeads',
  'headDim',
  'causal',
  'window',
  'mask',
  'bias',
  'scale',
  'softcap',
  'out',
] as const;
const PLAIN_KEYS = [...CACHED_KEYS, 'kvLayout'] as const;
const KV_LAYOUTS = ['token-major', 'head-major'] as const;
const LARGEST_FLOAT = 3.4028234663852886e38;
/** Within these, a score divided by the cap keeps its precision. */
const [LEAST_SOFTCAP, LARGEST_SOFTCAP] = [1e-30, 1e30];
/** A key's dimension takes about as long as this many of matmul's integer multiply-adds. */
const COST = 6;
/** Below both of these, the runs become units of work of their own. Their results need memory for each row and run. */
const FEW_BANDS = 32;
const FEW_ROWS = 16;

function attend(runtime: Runtime, shape: Shape, { q, source, mask, bias, out, scale, softcap }: Operands): void {
  const { queries, keys, heads, kvHeads, headDim, window, cacheBits } = shape;
  if (queries === 0) return;
  const { cache, headMajor } = source;
  const group = heads / kvHeads;
  const bands = kvHeads * Math.ceil((queries * group) / BAND_ROWS);
  const runs = Math.ceil(window / RUN_KEYS);
  const splits = runs > 1 && bands < FEW_BANDS && queries * group <= FEW_ROWS;
  const partialBytes = PARTIAL_HEADER + 4 * roundUp(headDim, STRIP);
  const partials = splits ? runtime.scratch(queries * heads * runs * partialBytes) : 0;
  const spans = mask || bias ? runtime.scratch(8 * queries + 4) : 0;
  const job = attentionRecord({
    q: runtime.read(q),
    out: runtime.write(out),
    cache: cache?.address ?? 0,
    firstSlot: shape.start,
    k: runtime.read(source.k),
    v: runtime.read(source.v),
    keyStep: 4 * headDim * (headMajor ? 1 : kvHeads),
    headStep: 4 * headDim * (headMajor ? keys : 1),
    mask: runtime.read(mask),
    additive: +(shape.mask === 'additive'),
    bias: runtime.read(bias),
    spans,
    causal: +shape.causal,
    window,
    queries,
    keys,
    heads,
    group,
    headDim,
    scale,
    softcap,
    runs,
    partials,
    // A few rows wait for memory, which the smaller tile reads as one stream.
    roomy: +(runtime.forms.tileRows === 4 && queries * group > 2 * TILE_ROWS),
  });
  const units = splits ? bands * runs : bands;
  const scratchBytes = runtime.kernels.attentionScratchBytes(
    cacheWidth(cacheBits).bits / 8,
    headDim,
    +(!cache || spans > 0),
  );
  if (spans) runtime.share(Kernel.findSpans, job, 1, 0, 0);
  runtime.share(Kernel.attention, job, units, (COST * queries * heads * window * headDim) / units, scratchBytes);
  // The merge is one unit, so it stays on this thread.
  if (splits) runtime.share(Kernel.mergeAttention, job, 1, 0, PARTIAL_HEADER);
}

const cacheRoute = ({ route, bits }: CacheWidth): Route<Shape, Operands> => ({
  name: route,
  condition: `a KvCache of ${bits} bits`,
  applies: ({ cacheBits }) => cacheBits === bits,
  run: attend,
  work: attentionWork,
});

export const ATTENTION: OperationModel<AttentionQuery, Shape, Operands> = {
  name: 'attention',
  shapeOf,
  logical: (shape) => ({ core: 4 * shape.headDim * countVisible(shape) }),
  bytes: ({ queries, keys, heads, kvHeads, headDim, window, mask, bias, cacheBits }) =>
    8 * headDim * queries * heads +
    2 * kvHeads * Math.min(keys, window + Math.max(queries - 1, 0)) * cachedHeadBytes(headDim, cacheBits) +
    queries * window * ((mask === 'additive' ? 4 : +mask) + (bias ? 4 * heads : 0)),
  routes: [
    ...CACHE_WIDTHS.map(cacheRoute),
    { name: 'simd', condition: 'plain arrays', run: attend, work: attentionWork },
  ],
};

function plainSource(runtime: Runtime, k: unknown, v: unknown, options: AttentionOptions): Source {
  const {
    heads,
    kvHeads = heads,
    headDim,
    kvLayout = 'token-major',
  } = checkOptions<WithOut<AttentionOptions>>(options, PLAIN_KEYS);
  checkHeads(heads, kvHeads, headDim);
  const key = operand(runtime, 'k', k, 'f32');
  return {
    kvHeads,
    headDim,
    keys: countRows('k', key.length, kvHeads * headDim, 'kvHeads × headDim'),
    k: key,
    v: sized(runtime, 'v', v, 'f32', key.length, 'k.length'),
    headMajor: checkChoice('kvLayout', kvLayout, KV_LAYOUTS) === 'head-major',
  };
}

function cachedSource(runtime: Runtime, value: KvCache, options: CachedAttentionOptions): Source {
  const cache = checkCache(runtime, 'cache', value);
  checkOptions<WithOut<CachedAttentionOptions>>(options, CACHED_KEYS);
  for (const name of ['kvHeads', 'headDim'] as const) {
    if (options[name] !== undefined) checkChoice(name, options[name], [cache[name]]);
  }
  checkHeads(options.heads, cache.kvHeads, cache.headDim);
  return { kvHeads: cache.kvHeads, headDim: cache.headDim, keys: cache.length - cache.start, cache };
}

/** Unless a mask or a bias names the keys, no query may reach back to slots that a sliding cache has forgotten. */
function checkHeld({ queries, keys, start, mask, bias }: Shape, window: number | undefined): void {
  const longest = keys - queries + 1;
  if (start === 0 || queries === 0 || mask || bias || (window !== undefined && window <= longest)) return;
  throw outOfRange('window', `at most ${longest}, as the cache has forgotten the slots before ${start}`, window);
}

/** `window` is the caller's, which `shape` holds only up to the count of keys. */
function setKeys(shape: Shape, keys: number, start: number, window = keys): void {
  shape.keys = keys;
  shape.start = start;
  shape.window = Math.min(window, keys);
}

/** The part of a call that depends on what the cache, the mask and the bias hold at this moment. */
function attendNow(runtime: Runtime, shape: Shape, window: number | undefined, operands: Operands): void {
  const { mask, bias, source } = operands;
  if (source.cache) setKeys(shape, source.cache.length - source.cache.start, source.cache.start, window);
  checkHeld(shape, window);
  if (mask) checkLength('mask', mask.length, shape.queries * shape.keys, 'queries × keys');
  if (bias) checkLength('bias', bias.length, shape.heads * shape.queries * shape.keys, 'heads × queries × keys');
  if ((mask || bias) && runtime.recorders.length > 0) noteHidden(shape, mask?.view(runtime), bias?.view(runtime));
  perform(runtime, ATTENTION, shape, operands);
}

function addToPlan(runtime: Runtime, shape: Shape, window: number | undefined, operands: Operands): void {
  const { cache } = operands.source;
  runtime.recording!.addLive({
    cache,
    perform: () => attendNow(runtime, shape, window, operands),
    rehearse() {
      // A cache that grows takes memory in a run anyway.
      if (cache) setKeys(shape, cache.grows ? shape.keys + shape.queries : cache.capacity, 0, window);
      attend(runtime, shape, operands);
    },
  });
}

declare module '../table.js' {
  interface Operations {
    /** q is [queries, heads, headDim], and so is the result. A query that sees no key gives zeros. */
    attention<Out extends Floats = Float32Array>(
      q: Floats,
      k: Floats,
      v: Floats,
      options: AttentionOptions & { out?: Out },
    ): NoInfer<Out>;
    attention<Out extends Floats = Float32Array>(
      q: Floats,
      cache: KvCache,
      options: CachedAttentionOptions & { out?: Out },
    ): NoInfer<Out>;
  }
}

export function attention(
  runtime: Runtime,
  q: Floats,
  k: Floats | KvCache,
  vOrOptions: Floats | WithOut<CachedAttentionOptions>,
  plainOptions?: WithOut<AttentionOptions>,
) {
  const isCached = k instanceof ResidentCache;
  const options = isCached ? (vOrOptions as WithOut<CachedAttentionOptions>) : plainOptions!;
  const source = isCached ? cachedSource(runtime, k, options) : plainSource(runtime, k, vOrOptions, plainOptions!);
  const { kvHeads, headDim, keys, cache } = source;
  const { heads, causal, window, mask, bias, softcap, scale = 1 / Math.sqrt(headDim) } = options;
  const query = operand(runtime, 'q', q, 'f32');
  const queries = countRows('q', query.length, heads * headDim, 'heads × headDim');
  const additive = elementTypeOf(mask) === 'f32';
  const shape = shapeOf({
    queries,
    keys,
    heads,
    kvHeads,
    headDim,
    causal,
    window,
    mask: additive ? 'additive' : mask !== undefined,
    bias: bias !== undefined,
    softcap: softcap !== undefined,
    cacheBits: cache?.bits,
    start: cache?.start,
  });
  const operands = {
    q: query,
    source,
    mask: mask === undefined ? mask : operand(runtime, 'mask', mask, additive ? 'f32' : 'u8'),
    bias: bias === undefined ? bias : operand(runtime, 'bias', bias, 'f32'),
    out: output(runtime, options.out, 'f32', query.length, 'q.length'),
    scale: checkFinite('scale', scale, -LARGEST_FLOAT, LARGEST_FLOAT),
    softcap: softcap === undefined ? 0 : checkFinite('softcap', softcap, LEAST_SOFTCAP, LARGEST_SOFTCAP),
  };
  const { out } = operands;
  for (const input of [query, source.k, source.v, operands.mask, operands.bias]) out.checkApart(input);
  // A plan follows the cache's length, and a profile what the mask and the bias hide.
  if (runtime.recording && (cache || mask || bias)) addToPlan(runtime, shape, window, operands);
  else attendNow(runtime, shape, window, operands);
  return out.result(runtime);
}
