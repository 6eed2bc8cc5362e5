import { wrongType } from './arguments.js';

/** Throws the signal's reason if it has already fired. */
export function checkSignal(signal: AbortSignal | undefined): void {
  if (signal === undefined) return;
  if (typeof signal?.throwIfAborted !== 'function') throw wrongType('signal', 'an AbortSignal', signal);
  signal.throwIfAborted();
}
