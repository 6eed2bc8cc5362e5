import type { ByteSource } from './byte-source.js';
import { TransientError, urlLabel, type HttpClient, type Reply } from './http-client.js';
import { checkIsNoWebPage, SNIFFED_BYTES } from './sniff.js';
import { SourceError } from './source-error.js';

const FIRST_RANGE_BYTES = 2 ** 20;
/** Reading through a gap this small is quicker than a new request. */
const MAX_SKIPPED_BYTES = 2 ** 20;
/** A range starts this much before the end of the last, to show that both are of one file. */
const OVERLAP_BYTES = 256;

export const sameBytes = (a: Uint8Array, b: Uint8Array): boolean =>
  a.length === b.length && a.every((byte, i) => byte === b[i]);

function joined(first: Uint8Array, second: Uint8Array): Uint8Array {
  const both = new Uint8Array(first.length + second.length);
  both.set(first);
  both.set(second, first.length);
  return both;
}

/** Where a response's body lies in the file, as far as it tells. */
function placeOf({ status, headers, type }: Response, asked: number): { start: number; size?: number } {
  if (status === 206) {
    // Another origin may hide Content-Range.
    const [, start = asked, size] = /(\d+)-\d+\/(\d+)?/.exec(headers.get('content-range') ?? '') ?? [];
    return { start: Number(start), size: size ? Number(size) : undefined };
  }
  // Content-Length may count compressed bytes, and another origin's Content-Encoding is hidden.
  const length = type !== 'cors' && !headers.has('content-encoding') && headers.get('content-length');
  return { start: 0, size: length ? Number(length) : undefined };
}

export interface HttpFileOptions {
  /** Where it is known beforehand. */
  size?: number;
  /** The least to ask for at a time. */
  rangeBytes?: number;
}

/**
 * Reads a URL through one response at a time. Each range is as long as all that was read in sequence before it, so
 * a header costs little and a whole file takes few requests. A server that ignores Range is read from the start.
 * After a failure it goes on from the byte it had reached.
 */
export class HttpSource implements ByteSource {
  readonly label: string;
  size: number;
  /** The ETag, or else the date of the last change. */
  validator?: string;
  /** The hub's commit, where the server names one. */
  commit?: string;
  /** For its headers. */
  firstResponse?: Response;
  private reply?: Reply;
  /** Received and not yet consumed. It starts at `position` in the file. */
  private chunk: Uint8Array = new Uint8Array(0);
  private position = 0;
  private sequenceStart = 0;
  private ignoresRange = false;
  /** The last bytes that were handed out, which end at `tailEnd`. */
  private tail: Uint8Array = new Uint8Array(0);
  private tailEnd = 0;
  /** Where the last response ended, while the size is unknown. */
  private lastEnd = -1;

  private constructor(
    private readonly client: HttpClient,
    readonly url: URL,
    private readonly options: HttpFileOptions,
  ) {
    this.label = urlLabel(url);
    this.size = options.size ?? Infinity;
  }

  /** Rejects unless the file is there. */
  static async open(client: HttpClient, url: URL, options: HttpFileOptions = {}): Promise<HttpSource> {
    const source = new HttpSource(client, url, options);
    await source.attempt(() => source.advanceTo(0, 0));
    return source;
  }

  async readInto(target: Uint8Array, offset: number): Promise<number> {
    const name = unescape(this.url.pathname.replace(/.*\//, ''));
    let filled = 0;
    while (filled < target.length && offset + filled < this.size) {
      await this.attempt(() => this.advanceTo(offset + filled, target.length - filled));
      const bytes = this.consume(Math.min(target.length - filled, Math.max(0, this.size - this.position)));
      target.set(bytes, filled);
      filled += bytes.length;
      this.remember(bytes);
      this.client.options.onDownload?.({ name, loaded: this.position, total: this.size });
    }
    return filled;
  }

  close(): void {
    this.reply?.close();
    this.reply = undefined;
    this.chunk = new Uint8Array(0);
  }

  private attempt(step: () => Promise<void>): Promise<void> {
    return this.client.retry(() =>
      step().catch((error: unknown) => {
        this.close();
        throw error;
      }),
    );
  }

  /** Leaves `chunk` starting at `offset`, or empty if the file ends before that. */
  private async advanceTo(offset: number, length: number): Promise<void> {
    let hasAsked = false;
    while (offset < this.size) {
      const gap = offset - this.position;
      if (!this.reply || gap < 0 || (gap > MAX_SKIPPED_BYTES && !this.ignoresRange && !hasAsked)) {
        hasAsked = true;
        await this.request(offset, length);
      } else if (this.chunk.length === 0) {
        await this.receive(this.reply, hasAsked);
      } else if (gap > 0) {
        this.skip(gap);
      } else {
        return;
      }
    }
    this.close();
  }

  private async request(offset: number, length: number): Promise<void> {
    this.close();
    const continues = offset === this.tailEnd;
    if (!continues) this.sequenceStart = offset;
    const first = continues ? offset - this.tail.length : offset;
    const count = Math.max(length, this.options.rangeBytes ?? FIRST_RANGE_BYTES, offset - this.sequenceStart);
    this.reply = await this.client.get(this.url, { first, last: offset + count - 1 });
    const { response } = this.reply;
    if (!response.ok) {
      if (this.size < Infinity || first < this.tailEnd) throw this.changed();
      this.size = first;
      return;
    }
    const { start, size = this.size } = placeOf(response, first);
    if (start > first) {
      throw new TransientError('server', this.label, `${this.label} sent bytes from ${start} on, not from ${first}`);
    }
    this.ignoresRange = response.status !== 206;
    this.position = start;
    if (start === 0) await this.sniff(this.reply);
    this.checkIsSameFile(response.headers, size);
    this.firstResponse ??= response;
  }

  private async sniff(reply: Reply): Promise<void> {
    for (let next; this.chunk.length < SNIFFED_BYTES && (next = await reply.read());) {
      this.chunk = joined(this.chunk, next);
    }
    const start = new TextDecoder().decode(this.chunk.subarray(0, SNIFFED_BYTES));
    checkIsNoWebPage(this.label, start, reply.response.headers.get('content-type'));
  }

  private checkIsSameFile(headers: Headers, size: number): void {
    // A server weakens an ETag when it compresses.
    const validator = headers.get('etag')?.replace(/^W\//, '') ?? headers.get('last-modified') ?? this.validator;
    this.validator ??= validator;
    this.commit ??= headers.get('x-repo-commit') ?? undefined;
    if (this.size === Infinity) this.size = size;
    if (validator !== this.validator || size !== this.size) throw this.changed();
  }

  /** `isNew` says that the response has brought nothing that was wanted. */
  private async receive(reply: Reply, isNew: boolean): Promise<void> {
    const chunk = await reply.read();
    if (chunk) {
      this.chunk = chunk;
      return;
    }
    this.reply = undefined;
    const { position, label } = this;
    const isFurthest = position >= Math.max(this.lastEnd, this.tailEnd);
    if (this.size === Infinity && isFurthest) {
      // With no length, a cut-off body looks like a whole one. So the end counts only when it comes twice.
      const isDeclared = this.ignoresRange && reply.response.headers.get('content-length') === String(position);
      if (isDeclared || (isNew && position === this.lastEnd)) this.size = position;
      this.lastEnd = position;
    } else if (isNew) {
      const total = this.size < Infinity ? ` of ${this.size}` : '';
      throw new TransientError(
        'unreachable',
        label,
        `could not download ${label}: it is cut off at ${position}${total} bytes`,
      );
    }
  }

  private consume(count: number): Uint8Array {
    const bytes = this.chunk.subarray(0, count);
    this.chunk = this.chunk.subarray(bytes.length);
    this.position += bytes.length;
    return bytes;
  }

  /** Passes over bytes, and checks those of them that came before. */
  private skip(count: number): void {
    const [start, tailStart] = [this.position, this.tailEnd - this.tail.length];
    const bytes = this.consume(count);
    const [from, to] = [Math.max(start, tailStart), Math.min(this.position, this.tailEnd)];
    if (from >= to) return;
    const earlier = this.tail.subarray(from - tailStart, to - tailStart);
    if (!sameBytes(bytes.subarray(from - start, to - start), earlier)) throw this.changed();
  }

  /** `bytes` were just consumed. */
  private remember(bytes: Uint8Array): void {
    if (bytes.length === 0) return;
    const before = this.position - bytes.length === this.tailEnd ? this.tail : new Uint8Array(0);
    this.tail = joined(before, bytes.subarray(-OVERLAP_BYTES)).subarray(-OVERLAP_BYTES);
    this.tailEnd = this.position;
  }

  private changed(): SourceError {
    return new SourceError('changed', this.label, `${this.label} changed on its server during the download`);
  }
}
