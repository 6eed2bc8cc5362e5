export type SourceErrorCode =
  /** There is no such file, repository or revision. */
  | 'missing'
  /** HTTP 401 or 403: private or gated. */
  | 'denied'
  /** The server is there, but does not let this page read its answer. */
  | 'cors'
  /** No connection, or one that keeps dropping. */
  | 'unreachable'
  | 'stalled'
  /** HTML came in place of the file. */
  | 'web-page'
  /** An address without its https://. */
  | 'no-scheme'
  /** Any other wrong answer. */
  | 'server'
  /** The bytes that came are damaged, or do not belong to one version of the file. */
  | 'changed'
  /** HF_HUB_OFFLINE forbids the download. */
  | 'offline';

/** A model's file could not be had. Neither `message` nor `file` holds a token, a password or a query. */
export class SourceError extends Error {
  override readonly name = 'SourceError';

  constructor(
    readonly code: SourceErrorCode,
    readonly file: string,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** The one failure that lets a load go on without an optional file. */
export class MissingFileError extends SourceError {
  /** False where the file is only presumed absent, which no cache may remember. */
  readonly isCertain: boolean;

  /** A presumed absence keeps the code of the failure behind it, for when the file turns out to be needed. */
  constructor(file: string, message: string, { presumedFrom }: { presumedFrom?: SourceError } = {}) {
    super(presumedFrom?.code ?? 'missing', file, message);
    this.isCertain = !presumedFrom;
  }
}

export const hasCode = (error: unknown, ...codes: SourceErrorCode[]): error is SourceError =>
  error instanceof SourceError && codes.includes(error.code);
