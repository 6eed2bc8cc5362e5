/** The input does not fit the session's context. The session is as it was before the call. */
export class ContextFullError extends RangeError {
  readonly code = 'CONTEXT_FULL';
  /** The length of context that the session's tokens and the input would take together. */
  readonly needed: number;
  /** False where a huge text was counted only in part, and so needs at least that. */
  readonly isExact: boolean;
  readonly contextLength: number;

  /** @internal */
  constructor(name: string, count: number, position: number, contextLength: number, isExact = true) {
    super(
      `${name} has ${isExact ? '' : 'at least '}${count} tokens, but the context of ${contextLength} has room for ${contextLength - position}; ` +
        'rewind, or use a larger contextLength',
    );
    this.needed = position + count;
    this.isExact = isExact;
    this.contextLength = contextLength;
  }
}
