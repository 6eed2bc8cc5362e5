// The requests of one load: credentials, time limits, retries, and failures put in words.
import pRetry from 'p-retry';
import { hasDisk } from './disk.js';
import { hubToken, isOffline, isOnHub } from './hub/settings.js';
import { MissingFileError, SourceError, type SourceErrorCode } from './source-error.js';
import type { SourceOptions } from './source-options.js';

const DEFAULT_RETRIES = 6;
const DEFAULT_STALL_MS = 10_000;
const FIRST_BACK_OFF_MS = 250;
const LONGEST_BACK_OFF_MS = 30_000;
/** The hub counts requests in windows of five minutes. */
const LONGEST_RETRY_AFTER_MS = 300_000;
/** For a stall, which is slow to detect, and for a failure that more likely comes from a wrong address. */
const FEW_RETRIES = 2;
const RANGE_NOT_SATISFIABLE = 416;
const DROPPED_CONNECTION = ['ECONNRESET', 'EPIPE', 'UND_ERR_SOCKET'];

/** A failure that may pass. */
export class TransientError extends SourceError {
  constructor(
    code: SourceErrorCode,
    file: string,
    message: string,
    readonly retry: { atMost?: number; afterMs?: number } = {},
  ) {
    super(code, file, message);
  }
}

/** A query may hold a signature, so messages leave it out, as they do a password. */
export const urlLabel = (url: URL): string =>
  url.protocol === 'data:' ? 'the data URL' : url.href.replace(/[?#].*/, '').replace(/\/\/[^/]*@/, '//');

/** A response whose body is read under the time limit. */
export interface Reply {
  response: Response;
  /** Resolves to undefined at the body's end. */
  read(): Promise<Uint8Array | undefined>;
  close(): void;
}

/** Retry-After holds seconds or a date. The hub instead tells when a spent limit resets, as in "api";r=0;t=55. */
function retryAfterMs({ headers }: Response): number {
  const value = headers.get('retry-after') ?? /r=0;\s*t=(\d+)/.exec(headers.get('ratelimit') ?? '')?.[1] ?? '';
  return Math.max(0, (/^[\d.]+$/.test(value) ? 1000 * Number(value) : Date.parse(value) - Date.now()) || 0);
}

function deniedAdvice(url: URL, { headers }: Response, hasToken: boolean): string {
  if (!isOnHub(url)) return 'it is private, gated or not there';
  const cause =
    headers.get('x-error-code') === 'GatedRepo'
      ? 'the model is gated'
      : 'the model is private or gated, or its name is wrong';
  const accept = `accept its terms at ${urlLabel(url).replace(/\/api\/models|\/(resolve|revision)\/.*/g, '')}`;
  if (hasToken) return `${cause}, and your token was refused; ${accept}, or log in again with "hf auth login"`;
  const logIn = hasDisk() ? 'log in with "hf auth login" or set HF_TOKEN' : 'send a token through the fetch option';
  return `${cause}; ${accept}, then ${logIn}`;
}

function statusError(url: URL, response: Response, hasToken: boolean): SourceError {
  const { status, headers } = response;
  const label = urlLabel(url);
  const message = `${label} answered HTTP ${status}`;
  if (status === 404) {
    const [, lacking] = /^(Repo|Revision)NotFound$/.exec(headers.get('x-error-code') ?? '') ?? [];
    if (!lacking) return new MissingFileError(label, `${message}: there is no such file`);
    return new SourceError(
      'missing',
      label,
      `${message}: there is no such ${lacking === 'Repo' ? 'model' : 'revision'}`,
    );
  }
  if (status === 401 || status === 403) {
    return new SourceError('denied', label, `${message}: ${deniedAdvice(url, response, hasToken)}`);
  }
  if (status !== 408 && status !== 429 && status < 500) return new SourceError('server', label, message);
  const afterMs = retryAfterMs(response);
  return afterMs > LONGEST_RETRY_AFTER_MS
    ? new SourceError('server', label, `${message}, and asks for a wait of ${Math.ceil(afterMs / 60_000)} minutes`)
    : new TransientError('server', label, message, { afterMs });
}

/** `fetch` refuses an address with a password in it, and drops this header on a redirect to another origin. */
function authorizationFor(url: URL): string | undefined {
  if (url.username || url.password) return `Basic ${btoa(unescape(`${url.username}:${url.password}`))}`;
  const token = isOnHub(url) ? hubToken() : undefined;
  return token && `Bearer ${token}`;
}

export function withoutPassword(url: URL): string {
  return Object.assign(new URL(url), { username: '', password: '' }).href;
}

export class HttpClient {
  private hasBeenAnswered = false;
  /** Stalls in a row. Each doubles the time limit, for a server that is only slow to start. */
  private stalls = 0;

  constructor(readonly options: SourceOptions) {}

  /** Runs `attempt` again while it fails with a TransientError. */
  retry<T>(attempt: () => Promise<T>): Promise<T> {
    const { retries = DEFAULT_RETRIES, signal, onNote } = this.options;
    const shouldRetry = async ({ error, retriesConsumed }: { error: Error; retriesConsumed: number }) => {
      if (!(error instanceof TransientError) || retriesConsumed >= (error.retry.atMost ?? retries)) return false;
      const { afterMs } = error.retry;
      onNote?.(`${error.message}; trying again${afterMs ? ` in ${Math.ceil(afterMs / 1000)} s` : ''}`);
      if (afterMs) await this.within(afterMs, new Promise(() => {}), () => {});
      return true;
    };
    const delays = { minTimeout: FIRST_BACK_OFF_MS, maxTimeout: LONGEST_BACK_OFF_MS };
    return pRetry(attempt, { retries, signal, shouldRetry, ...delays }).catch((error: unknown) => {
      // The library would wrap a reason that is no Error.
      signal?.throwIfAborted();
      throw error;
    });
  }

  /** One attempt. It resolves for a success, and for a range past the file's end. */
  async get(url: URL, range?: { first: number; last: number }): Promise<Reply> {
    if (isOffline() && isOnHub(url))
      throw new SourceError('offline', urlLabel(url), 'HF_HUB_OFFLINE forbids downloads');
    const authorization = authorizationFor(url);
    const controller = new AbortController();
    const guarded = <T>(transfer: () => Promise<T>) =>
      this.guard(url, transfer, authorization).catch((error: unknown) => {
        controller.abort();
        throw error;
      });
    const headers = {
      ...(authorization && { Authorization: authorization }),
      ...(range && { Range: `bytes=${range.first}-${range.last}` }),
    };
    // A browser's HTTP cache would hold a second copy, and could answer with part of an older file.
    const cache = this.options.cache ? 'no-store' : undefined;
    const response = await guarded(() => this.fetch(url, { headers, cache, signal: controller.signal }));
    this.hasBeenAnswered = true;
    const reader = response.body?.getReader();
    // A response that has already failed rejects its cancellation too.
    const close = () => void reader?.cancel().catch(() => {});
    if (!response.ok && !(range && response.status === RANGE_NOT_SATISFIABLE)) {
      close();
      throw statusError(url, response, authorization !== undefined);
    }
    const read = async () => {
      const chunk = reader && (await guarded(() => reader.read())).value;
      this.stalls = 0;
      return chunk;
    };
    return { response, read, close };
  }

  getText(url: URL): Promise<string> {
    return this.retry(async () => {
      const reply = await this.get(url);
      const chunks: Uint8Array[] = [];
      for (let chunk; (chunk = await reply.read());) chunks.push(chunk);
      return new Blob(chunks as Uint8Array<ArrayBuffer>[]).text();
    });
  }

  private fetch(url: URL, init: RequestInit): Promise<Response> {
    return (this.options.fetch ?? fetch)(withoutPassword(url), init);
  }

  /** Settles as `work` does, or as `onTimeout` does after `ms`, or with the reason of the caller's signal. */
  private async within<T>(ms: number, work: Promise<T>, onTimeout: () => T): Promise<T> {
    const { signal } = this.options;
    let stop!: () => void;
    const stopped = new Promise<void>((resolve) => (stop = resolve));
    const timer = setTimeout(stop, signal?.aborted ? 0 : ms);
    signal?.addEventListener('abort', stop);
    try {
      const done = await Promise.race([work.then((value) => ({ value })), stopped]);
      signal?.throwIfAborted();
      return done ? done.value : onTimeout();
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', stop);
    }
  }

  private get timeLimit(): number {
    return (this.options.stallTimeout ?? DEFAULT_STALL_MS) * 2 ** Math.min(this.stalls, FEW_RETRIES);
  }

  private async guard<T>(url: URL, transfer: () => Promise<T>, authorization?: string): Promise<T> {
    const [label, limit] = [urlLabel(url), this.timeLimit];
    try {
      return await this.within(limit, transfer(), () => {
        this.stalls++;
        const message = `the download of ${label} stalled: no data came for ${limit / 1000} s`;
        throw new TransientError('stalled', label, message, { atMost: FEW_RETRIES });
      });
    } catch (error) {
      this.options.signal?.throwIfAborted();
      throw error instanceof SourceError ? error : await this.networkError(url, error, authorization);
    }
  }

  /** The original error is left behind, since it may quote a header or the whole address. */
  private async networkError(url: URL, error: unknown, authorization?: string): Promise<SourceError> {
    const label = urlLabel(url);
    if (!this.hasBeenAnswered && (await this.answersOpaquely(url))) {
      const message = `${label} cannot be read from this page: its server does not allow cross-origin requests (CORS)`;
      return new TransientError('cors', label, message, { atMost: FEW_RETRIES });
    }
    // What lies behind fetch's "fetch failed" or "terminated".
    const { message, cause } = Object(error) as Partial<Error> & { cause?: Error & { code?: string } };
    let reason = (cause?.message || cause?.code || message || String(error)).replaceAll(withoutPassword(url), label);
    if (authorization) reason = reason.replaceAll(authorization.replace(/^\w+ /, ''), '***');
    const isThere = this.hasBeenAnswered || DROPPED_CONNECTION.includes(cause?.code ?? '');
    const retry = isThere ? {} : { atMost: FEW_RETRIES };
    return new TransientError('unreachable', label, `could not download ${label}: ${reason}`, retry);
  }

  /** Browsers report CORS and a dead server alike, but only a live one answers a request whose answer stays unread. */
  private answersOpaquely(url: URL): Promise<boolean> | false {
    if (hasDisk() || url.origin === globalThis.location?.origin) return false;
    const ask = async () => (await this.fetch(url, { method: 'HEAD', mode: 'no-cors' })).type === 'opaque';
    return this.within(this.timeLimit, ask(), () => false).catch(() => false);
  }
}
