import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';

/** V8's strings end at 537 million characters. */
const MAX_TEXT_BYTES = 500e6;

export function checkTextSize(bytes: number): void {
  if (bytes > MAX_TEXT_BYTES)
    throw new RangeError(`it is too large: a text may have at most ${MAX_TEXT_BYTES / 1e6} MB`);
}

/**
 * The one reader of text that users save. A byte order mark selects UTF-16, which PowerShell's `>` writes, and every
 * line ends in LF, as when Python reads a file. Anything else that is not UTF-8 is refused, since a guess could be wrong.
 */
export function decodeText(bytes: Uint8Array): string {
  checkTextSize(bytes.length);
  const advice = 'save it as UTF-8, or as UTF-16 with a byte order mark';
  let text: string;
  try {
    text = new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new Error(`it is not valid Unicode text; ${advice}`, { cause });
  }
  if (text.includes('\0')) throw new Error(`it holds NUL characters, which text does not; ${advice}`);
  return text.replace(/\r\n?/g, '\n');
}
