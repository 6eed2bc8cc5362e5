import { checkInteger, checkLength, checkOptions } from '../../../common/arguments.js';
import {
  type CacheBits,
  type CacheWidth,
  cacheWidth,
  checkCacheBits,
  DEFAULT_CACHE_BITS,
} from '../../../encodings/cache-widths.js';
import { exactly, type Expected } from '../../../oracle/expected.js';
import { arrayOf, type Numbers, readRows, sliceRows } from '../../../oracle/inputs.js';

export interface CacheOptions {
  kvHeads: number;
  headDim: number;
  bits?: CacheBits;
}

const SMALLEST_SCALE = 2 ** -126;

const roundToEven = (x: number): number => (Math.abs(x % 1) === 0.5 ? 2 * Math.round(x / 2) : Math.round(x));

/** One head as a cache keeps it: floats, with a scale of 0, or whole multiples of an f32 scale, which is NaN unless all are finite. */
export function storedHead(
  head: Float64Array,
  { bits, scaledBy }: CacheWidth,
): { values: Float64Array; scale: number } {
  if (!scaledBy) return { values: head, scale: 0 };
  const size =
    scaledBy === 'largest'
      ? head.reduce((most, x) => Math.max(most, Math.abs(x)), 0)
      : Math.sqrt(head.reduce((sum, x) => sum + x * x, 0));
  const scale = Number.isFinite(size) ? Math.max(Math.fround(size / (2 ** (bits - 1) - 1)), SMALLEST_SCALE) : NaN;
  return { values: head.map((x) => (roundToEven(Math.fround(x / scale)) + 0) * scale), scale };
}

/** What `read` gives of a cache that these keys and values were appended to. */
export function appendCache(k: Numbers, v: Numbers, options: CacheOptions): { k: Expected; v: Expected } {
  const { kvHeads, headDim, bits = DEFAULT_CACHE_BITS } = checkOptions(options, ['kvHeads', 'headDim', 'bits']);
  const width = checkInteger('kvHeads', kvHeads, 1) * checkInteger('headDim', headDim, 1);
  const form = cacheWidth(checkCacheBits('bits', bits));
  checkLength('v', arrayOf('v', v).length, arrayOf('k', k).length, 'that of k');
  const stored = (name: string, x: Numbers): Expected => {
    const rows = readRows(name, x, width, 'kvHeads × headDim');
    const values = new Float64Array(rows.length * width);
    rows
      .flatMap((row) => sliceRows(row, kvHeads, headDim))
      .forEach((head, i) => values.set(storedHead(head, form).values, i * headDim));
    return exactly(values.map(Math.fround), [rows.length, kvHeads, headDim]);
  };
  return { k: stored('k', k), v: stored('v', v) };
}

export type Args = [k: Float32Array, v: Float32Array, options: Required<CacheOptions>];
