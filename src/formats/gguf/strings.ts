// The GGUF parser decodes each string as if it were a file, and so drops a U+FEFF at its start as a byte order mark.
// Llama's and Gemma's vocabularies have tokens that start with one.

const MARK = [0xef, 0xbb, 0xbf];
const [ARRAY_TYPE, STRING_TYPE] = [9, 8];

const isAt = (bytes: Uint8Array, at: number, wanted: number[]) => wanted.every((byte, i) => bytes[at + i] === byte);
const littleEndian = (value: number, size: number) => Array.from({ length: size }, (_, i) => (value / 256 ** i) & 0xff);

/** Puts the lost characters back into `strings`, the value of `key` in `header`. */
function restoreIn(header: Uint8Array, key: string, strings: unknown): void {
  if (!Array.isArray(strings)) return;
  // The key's length and text, the two types and the count. Then comes each string's length and text.
  const types = [ARRAY_TYPE, STRING_TYPE].flatMap((type) => littleEndian(type, 4));
  const start = [
    ...littleEndian(key.length, 8),
    ...new TextEncoder().encode(key),
    ...types,
    ...littleEndian(strings.length, 8),
  ];
  let at = header.indexOf(start[0]);
  while (at >= 0 && !isAt(header, at, start)) at = header.indexOf(start[0], at + 1);
  if (at < 0) return;
  at += start.length;
  const view = new DataView(header.buffer, header.byteOffset, header.length);
  for (let i = 0; i < strings.length; i++) {
    const length = view.getUint32(at, true);
    at += 8;
    if (length >= MARK.length && header[at] === MARK[0] && isAt(header, at, MARK)) strings[i] = `\uFEFF${strings[i]}`;
    at += length;
  }
}

/** `pieces` are the file from its start to at least the end of its metadata. */
export async function restoreLeadingMarks(
  metadata: Record<string, unknown>,
  pieces: Uint8Array<ArrayBuffer>[],
): Promise<void> {
  const header = new Uint8Array(await new Blob(pieces).arrayBuffer());
  for (const key of ['tokenizer.ggml.tokens', 'tokenizer.ggml.merges']) restoreIn(header, key, metadata[key]);
}
