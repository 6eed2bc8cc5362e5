import { checkInteger, wrongType } from '../common/arguments.js';
import { checkSignal } from '../common/signal.js';

export interface DownloadProgress {
  /** The file, named within its folder. */
  name: string;
  loaded: number;
  /** Infinity where the server does not tell. */
  total: number;
}

/** How a model's files are fetched and kept. */
export interface SourceOptions {
  /** Makes every request in place of the global `fetch`. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
  /** Keeps downloads: in the default cache, or in this folder (Node) or Cache Storage (browsers). Off by default. */
  cache?: boolean | string;
  /** How often a request that fails with no progress is tried again: 6 by default. */
  retries?: number;
  /** The milliseconds without a byte after which a request is made again: HF_HUB_DOWNLOAD_TIMEOUT, or 10,000. */
  stallTimeout?: number;
  onDownload?: (progress: DownloadProgress) => void;
  /** Hears of what a load survives, such as a retry or a full cache. */
  onNote?: (note: string) => void;
  signal?: AbortSignal;
}

export const SOURCE_OPTION_KEYS = [
  'fetch',
  'cache',
  'retries',
  'stallTimeout',
  'onDownload',
  'onNote',
  'signal',
] as const satisfies readonly (keyof SourceOptions)[];

/** Picks them out of a wider set of options. */
export const sourceOptionsOf = (options: SourceOptions): SourceOptions =>
  Object.fromEntries(SOURCE_OPTION_KEYS.map((key) => [key, options[key]]));

export const LONGEST_STALL_MS = 3_600_000;

export function checkCache(cache: unknown): void {
  if (typeof cache !== 'boolean' && (typeof cache !== 'string' || cache === '')) {
    throw wrongType('cache', 'true, false, or the name of a folder or Cache Storage', cache);
  }
}

export function checkSourceOptions(options: SourceOptions): void {
  for (const key of ['fetch', 'onDownload', 'onNote'] as const) {
    if (options[key] !== undefined && typeof options[key] !== 'function') {
      throw wrongType(key, 'a function', options[key]);
    }
  }
  if (options.cache !== undefined) checkCache(options.cache);
  if (options.retries !== undefined) checkInteger('retries', options.retries, 0);
  if (options.stallTimeout !== undefined) checkInteger('stallTimeout', options.stallTimeout, 1, LONGEST_STALL_MS);
  checkSignal(options.signal);
}
