// The widths of a KV cache. The kernels have the same rows in assembly/attention/widths.ts.
import { checkChoice } from '../common/arguments.js';

interface Width {
  bits: number;
  /** The route that attention takes on such a cache. */
  route: string;
  /**
   * A head of integers has an f32 scale, which makes this measure of it the largest code. Where that is its length, the
   * softmax's weights are also rounded so as to bound their sum. Either keeps sums of products within 32 bits.
   */
  scaledBy?: 'length' | 'largest';
}

/** The first is the default. */
const ROWS = [
  { bits: 32, route: 'cache-f32' },
  { bits: 16, route: 'cache-int16', scaledBy: 'length' },
  { bits: 8, route: 'cache-int8', scaledBy: 'largest' },
] as const satisfies Width[];

export type CacheBits = (typeof ROWS)[number]['bits'];

export interface CacheWidth extends Width {
  bits: CacheBits;
}

export const CACHE_WIDTHS: readonly CacheWidth[] = ROWS;
export const CACHE_BITS: readonly CacheBits[] = ROWS.map(({ bits }) => bits);
export const DEFAULT_CACHE_BITS: CacheBits = CACHE_BITS[0];

export const checkCacheBits = (name: string, bits: unknown): CacheBits => checkChoice(name, bits, CACHE_BITS);

/** Plain arrays, which have no `bits`, are read as the default is. */
export const cacheWidth = (bits = DEFAULT_CACHE_BITS): CacheWidth => CACHE_WIDTHS[CACHE_BITS.indexOf(bits)];

/** One head of a key or value, with its scale. */
export const cachedHeadBytes = (dimensions: number, bits = DEFAULT_CACHE_BITS): number =>
  (dimensions * bits) / 8 + (cacheWidth(bits).scaledBy ? 4 : 0);
