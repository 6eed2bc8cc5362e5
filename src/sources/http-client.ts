// The requests of one load: credentials, time limits, retries, and failures put in words.
import pRetry from 'p-retry';
import { hasDisk } from './disk.js';
import { downloadTimeout, hubToken, isOffline, isOnHub } from './hub/settings.js';
import { MissingFileError, SourceError, type SourceErrorCode } from './source-error.js';
import { LONGEST_STALL_MS, type SourceOptions } from './source-options.js';

const DEFAULT_RETRIES = 6;
const DEFAULT_STALL_MS = 10_000;
const FIRST_BACK_OFF_MS = 250;
const LONGEST_BACK_OFF_MS = 30_000;
/** The hub counts requests in windows of five minutes. */
const LONGEST_RETRY_AFTER_MS = 300_000;
/** For a stall, which is slow to detect, and for a failure that more likely comes from a wrong address. */
const FEW_RETRIES = 2;
const UNAUTHORIZED = 401;
const RANGE_NOT_SATISFIABLE = 416;
const DROPPED_CONNECTION = ['ECONNRESET', 'EPIPE', 'UND_ERR_SOCKET'];
const CORS_HEADER = 'the header Access-Control-Allow-Origin';
const NO_CORS = `its server does not allow cross-origin requests (CORS); it must send ${CORS_HEADER}`;
const CORS_ON_ERRORS =
  'its server allows cross-origin requests (CORS) for other files but not in this answer, probably a 404; ' +
  `it must send ${CORS_HEADER} with errors too, which in nginx takes "always" at the end of add_header`;
const RENEW_TOKEN = 'if the token has expired, log in again with "hf auth login"';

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
  close: () => void;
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
  if (hasToken) return `${cause}, and your token was refused; ${accept}, or ${RENEW_TOKEN}`;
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
  if (status === UNAUTHORIZED || status === 403) {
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
  /** The addresses whose answers could be read. */
  private readonly answered = new Set<string>();
  /** Stalls in a row. Each doubles the time limit, for a server that is only slow to start. */
  private stalls = 0;

  private hasNotedToken = false;

  /** With `isRepeat`, a browser does not answer from its HTTP cache, which may hold what was damaged. */
  constructor(
    readonly options: SourceOptions,
    private readonly isRepeat = false,
  ) {}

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
    const reply = await this.ask(url, range ? { Range: `bytes=${range.first}-${range.last}` } : {});
    const { response } = reply;
    if (response.ok || (range && response.status === RANGE_NOT_SATISFIABLE)) return reply;
    reply.close();
    throw statusError(url, response, authorizationFor(url) !== undefined);
  }

  /** The headers of a redirect, which is not followed. */
  getRedirect(url: URL): Promise<Headers> {
    return this.retry(async () => {
      const { response, close } = await this.ask(url, { Range: 'bytes=0-0' }, 'manual');
      close();
      if (response.status >= 400) throw statusError(url, response, authorizationFor(url) !== undefined);
      return response.headers;
    });
  }

  getText(url: URL): Promise<string> {
    return this.retry(async () => {
      const reply = await this.get(url);
      const chunks: Uint8Array[] = [];
      for (let chunk; (chunk = await reply.read());) chunks.push(chunk);
      return new Blob(chunks as Uint8Array<ArrayBuffer>[]).text();
    });
  }

  /** The hub refuses an expired token even for a public model, which needs none. */
  private async ask(url: URL, headers: Record<string, string>, redirect?: RequestRedirect): Promise<Reply> {
    if (isOffline() && isOnHub(url))
      throw new SourceError('offline', urlLabel(url), 'HF_HUB_OFFLINE forbids downloads');
    const authorization = authorizationFor(url);
    const reply = await this.send(
      url,
      { ...headers, ...(authorization && { Authorization: authorization }) },
      redirect,
    );
    if (reply.response.status !== UNAUTHORIZED || !authorization?.startsWith('Bearer')) return reply;
    reply.close();
    const anonymous = await this.send(url, headers, redirect);
    if (anonymous.response.ok && !this.hasNotedToken) {
      this.hasNotedToken = true;
      this.options.onNote?.(`the hub refused your token, so the load goes on without it; ${RENEW_TOKEN}`);
    }
    return anonymous;
  }

  private async send(url: URL, headers: Record<string, string>, redirect?: RequestRedirect): Promise<Reply> {
    const controller = new AbortController();
    const guarded = <T>(transfer: () => Promise<T>) =>
      this.guard(url, transfer, headers.Authorization).catch((error: unknown) => {
        controller.abort();
        throw error;
      });
    // A browser's HTTP cache would hold a second copy, and could answer with part of an older file.
    const cache = this.options.cache ? 'no-store' : this.isRepeat ? 'reload' : undefined;
    const response = await guarded(() => this.fetch(url, { headers, cache, redirect, signal: controller.signal }));
    this.answered.add(url.href);
    const reader = response.body?.getReader();
    // A response that has already failed rejects its cancellation too.
    const close = () => void reader?.cancel().catch(() => {});
    const read = async () => {
      const chunk = reader && (await guarded(() => reader.read())).value;
      this.stalls = 0;
      return chunk;
    };
    return { response, read, close };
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

  private timeLimit(url: URL): number {
    const limit = this.options.stallTimeout ?? (isOnHub(url) ? downloadTimeout() : undefined) ?? DEFAULT_STALL_MS;
    return Math.min(limit, LONGEST_STALL_MS) * 2 ** Math.min(this.stalls, FEW_RETRIES);
  }

  private async guard<T>(url: URL, transfer: () => Promise<T>, authorization?: string): Promise<T> {
    const [label, limit] = [urlLabel(url), this.timeLimit(url)];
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
    const hasBeenAnswered = this.answered.size > 0;
    // The hub's own 404s have the header, so there a failure after a success is more likely the network's.
    const mayBeCors = !this.answered.has(url.href) && !(hasBeenAnswered && isOnHub(url));
    if (mayBeCors && (await this.isAlive(url))) {
      const message = `${label} cannot be read from this page: ${hasBeenAnswered ? CORS_ON_ERRORS : NO_CORS}`;
      return new TransientError('cors', label, message, { atMost: FEW_RETRIES });
    }
    // What lies behind fetch's "fetch failed" or "terminated".
    const { message, cause } = Object(error) as Partial<Error> & { cause?: Error & { code?: string } };
    let reason = (cause?.message || cause?.code || message || String(error)).replaceAll(withoutPassword(url), label);
    if (authorization) reason = reason.replaceAll(authorization.replace(/^\w+ /, ''), '***');
    const isThere = hasBeenAnswered || DROPPED_CONNECTION.includes(cause?.code ?? '');
    const retry = isThere ? {} : { atMost: FEW_RETRIES };
    return new TransientError('unreachable', label, `could not download ${label}: ${reason}`, retry);
  }

  /**
   * Browsers report CORS and a dead server alike. A live one still answers for a file that it has sent before, or else
   * a request whose answer stays unread, though an isolated page is refused even that.
   */
  private isAlive(url: URL): Promise<boolean> | false {
    if (hasDisk() || url.origin === globalThis.location?.origin) return false;
    const [known] = this.answered;
    const ask = async () =>
      known
        ? Boolean(await this.fetch(new URL(known), { method: 'HEAD', cache: 'no-store' }))
        : (await this.fetch(url, { method: 'HEAD', mode: 'no-cors' })).type === 'opaque';
    return this.within(this.timeLimit(url), ask(), () => false).catch(() => false);
  }
}
