// The two builds travel inside the bundle as one Zstandard frame, in base64. They are much alike, but lie too far apart for
// a server's gzip to notice, so compressing them together halves their download.
import { decompress } from 'fzstd';
import { BINARIES, PACKED_BINARIES } from '../../generated/embedded.js';

/** A copy of a build's binary, for a memory that is shared or not. */
export function binaryOf(build: keyof typeof BINARIES, shared: boolean): Uint8Array<ArrayBuffer> {
  const text = atob(PACKED_BINARIES);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const { start, end, sharedFlagAt } = BINARIES[build];
  const bytes = decompress(packed).slice(start, end);
  if (shared) bytes[sharedFlagAt] |= 2;
  return bytes;
}
