import { MissingFileError, type ByteSource, type Folder } from './byte-source.js';

export interface HttpOptions {
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

const FIRST_RANGE_BYTES = 2 ** 20;
/** Reading through a gap this small is quicker than a new request. */
const MAX_SKIPPED_BYTES = 2 ** 20;
const RANGE_NOT_SATISFIABLE = 416;

/** A query may hold a signature, so messages leave it out. */
export const urlLabel = (url: URL): string =>
  url.protocol === 'data:' ? 'the data URL' : url.href.replace(/\?.*/, '');

export function statusError(label: string, { status, statusText }: Response): Error {
  const message = `${label} answered HTTP ${status} ${statusText}`.trim();
  if (status === 404) return new MissingFileError(message);
  // Object stores and the hub also answer so for a file that does not exist.
  if (status === 401 || status === 403) return new MissingFileError(`${message}: it is private, gated or not there`);
  return new Error(message);
}

/** What lies behind fetch's "fetch failed" or "terminated". */
export function networkCause(error: unknown): string {
  const { message, cause } = error as Error & { cause?: Error & { code?: string } };
  return cause?.message || cause?.code || message;
}

/**
 * Reads a URL through one response at a time. Each range is as long as all that was read in sequence before it, so
 * a header costs little and a whole file takes few requests. A server that ignores Range is read from the start.
 */
class HttpSource implements ByteSource {
  readonly label: string;
  size = Infinity;
  private reader?: ReadableStreamDefaultReader<Uint8Array>;
  /** Received and not yet consumed. It starts at `position` in the file. */
  private chunk: Uint8Array = new Uint8Array(0);
  private position = 0;
  private sequenceStart = 0;
  private ignoresRange = false;

  constructor(
    private readonly url: URL,
    private readonly options: HttpOptions,
  ) {
    this.label = urlLabel(url);
  }

  async request(offset: number, length: number): Promise<void> {
    this.close();
    if (offset !== this.position) this.sequenceStart = offset;
    const end = offset + Math.max(length, FIRST_RANGE_BYTES, offset - this.sequenceStart);
    const headers = { ...this.options.headers, Range: `bytes=${offset}-${end - 1}` };
    const response = await this.explained(fetch(this.url, { headers, signal: this.options.signal }));
    this.reader = response.body?.getReader();
    if (!response.ok) {
      this.close();
      if (response.status !== RANGE_NOT_SATISFIABLE) throw statusError(this.label, response);
      this.size = Math.min(this.size, offset);
      return;
    }
    this.ignoresRange = response.status !== 206;
    this.position = this.ignoresRange ? 0 : offset;
    // Content-Length may count compressed bytes, and another origin's Content-Encoding is hidden.
    const isPlain = response.type !== 'cors' && !response.headers.has('content-encoding');
    const total = this.ignoresRange
      ? isPlain && response.headers.get('content-length')
      : /\/(\d+)$/.exec(response.headers.get('content-range') ?? '')?.[1];
    if (total) this.size = Number(total);
  }

  async readInto(target: Uint8Array, offset: number): Promise<number> {
    let filled = 0;
    let requestedAt = -1;
    while (filled < target.length && offset + filled < this.size) {
      const gap = offset + filled - this.position;
      if (!this.reader || gap < 0 || (gap > MAX_SKIPPED_BYTES && !this.ignoresRange)) {
        if (requestedAt === filled) break;
        requestedAt = filled;
        await this.request(offset + filled, target.length - filled);
      } else if (this.chunk.length === 0) {
        await this.receive(this.reader);
      } else {
        const count = Math.min(this.chunk.length, gap || target.length - filled);
        if (gap === 0) {
          target.set(this.chunk.subarray(0, count), filled);
          filled += count;
        }
        this.chunk = this.chunk.subarray(count);
        this.position += count;
      }
    }
    return filled;
  }

  close(): void {
    // A response that has already failed rejects its cancellation too.
    this.reader?.cancel().catch(() => {});
    this.reader = undefined;
    this.chunk = new Uint8Array(0);
  }

  private async receive(reader: ReadableStreamDefaultReader<Uint8Array>): Promise<void> {
    const { value } = await this.explained(reader.read());
    if (value) {
      this.chunk = value;
    } else {
      this.reader = undefined;
      if (this.ignoresRange) this.size = this.position;
    }
  }

  private async explained<T>(transfer: Promise<T>): Promise<T> {
    try {
      return await transfer;
    } catch (cause) {
      this.options.signal?.throwIfAborted();
      throw new Error(`could not download ${this.label}: ${networkCause(cause)}`, { cause });
    }
  }
}

export async function openUrl(url: URL, options: HttpOptions): Promise<ByteSource> {
  const source = new HttpSource(url, options);
  await source.request(0, 0);
  return source;
}

export const fileUrl = (folder: URL, name: string): URL =>
  new URL(name.split('/').map(encodeURIComponent).join('/') + folder.search, folder);

/** `url` is the folder's, with its final slash, or that of any file in it. */
export function httpFolder(url: URL, options: HttpOptions): Folder {
  return {
    label: urlLabel(url).replace(/[^/]*$/, ''),
    open: (name) => openUrl(fileUrl(url, name), options),
  };
}
