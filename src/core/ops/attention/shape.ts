import { checkBoolean, checkInteger, checkOptions, outOfRange } from '../../../common/arguments.js';
import { type CacheBits, checkCacheBits } from '../../../encodings/cache-widths.js';

export interface AttentionQuery {
  queries: number;
  keys: number;
  heads: number;
  kvHeads?: number;
  headDim: number;
  causal?: boolean;
  window?: number;
  /** true for a mask of bytes. An estimate counts it as hiding nothing. */
  mask?: boolean | 'additive';
  /** An estimate counts a bias as hiding nothing, too. */
  bias?: boolean;
  softcap?: boolean;
  /** Set where the keys are in a KvCache. */
  cacheBits?: CacheBits;
  /** That cache's `start`. `keys` counts only the slots that it holds. */
  start?: number;
}

/** The slots from `begin` up to `end`. With a mask, `begin` is the first visible one and hidden ones are not counted. */
export type Run = readonly [begin: number, end: number];

export interface Shape extends Required<Omit<AttentionQuery, 'cacheBits'>> {
  cacheBits: CacheBits | undefined;
  /** For a profile: the runs that the mask and the bias leave, by head and query. Without a bias, one head stands for all. */
  maskedRuns?: Run[][][];
  /** For a profile: whether those are such that queries cannot share tiles. */
  listsKeys?: boolean;
}

const KEYS = [
  'queries',
  'keys',
  'heads',
  'kvHeads',
  'headDim',
  'causal',
  'window',
  'mask',
  'bias',
  'softcap',
  'cacheBits',
  'start',
] as const;

export function checkHeads(heads: number, kvHeads: number, headDim: number): void {
  checkInteger('headDim', headDim, 1);
  if (checkInteger('heads', heads, 1) % checkInteger('kvHeads', kvHeads, 1) !== 0) {
    throw outOfRange('kvHeads', `a divisor of heads (${heads})`, kvHeads);
  }
}

/** In the result, `window` is at most `keys`, which is the same as no window. */
export function shapeOf(query: AttentionQuery): Shape {
  const { heads, kvHeads = heads, headDim, window, cacheBits } = checkOptions(query, KEYS, 'shape');
  const { causal = window !== undefined, mask = false, bias = false, softcap = false, start = 0 } = query;
  checkHeads(heads, kvHeads, headDim);
  const keys = checkInteger('keys', query.keys, 0);
  if (!checkBoolean('causal', causal) && window !== undefined) {
    throw outOfRange('causal', 'true or left out where there is a window', causal);
  }
  return {
    queries: checkInteger('queries', query.queries, 0),
    keys,
    heads,
    kvHeads,
    headDim,
    causal,
    window: window === undefined ? keys : Math.min(checkInteger('window', window, 1), keys),
    mask: mask === 'additive' ? mask : checkBoolean('mask', mask),
    bias: checkBoolean('bias', bias),
    softcap: checkBoolean('softcap', softcap),
    cacheBits: cacheBits === undefined ? cacheBits : checkCacheBits('cacheBits', cacheBits),
    start: checkInteger('start', start, 0, cacheBits ? undefined : 0),
  };
}
