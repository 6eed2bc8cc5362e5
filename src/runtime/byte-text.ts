// The binaries as text inside the bundle. In base64 the same instructions read differently at each of three alignments, which
// costs gzip half as much again. Here every byte has a spelling of its own: one character for the commonest, and two for the rest.

const DIGITS = 52;
/** The digits are the characters from '(' to '[', and a byte's first character, if it has two, is from '^' to 'a'. */
const FIRST_DIGIT = 40;
const PREFIX_OF_NONE = 93;
/** Brings 0xfd, which begins every SIMD instruction, among the bytes of one character. */
const ROTATION = 3;

export function bytesToText(bytes: Uint8Array): string {
  const spell = (value: number) =>
    (value < DIGITS ? '' : String.fromCharCode(PREFIX_OF_NONE + value / DIGITS)) +
    String.fromCharCode(FIRST_DIGIT + (value % DIGITS));
  return Array.from(bytes, (byte) => spell((byte + ROTATION) % 256)).join('');
}

export function textToBytes(text: string): Uint8Array<ArrayBuffer> {
  const bytes = new TextEncoder().encode(text);
  let length = 0;
  for (let i = 0; i < bytes.length; i++) {
    const high = bytes[i] > PREFIX_OF_NONE ? (bytes[i++] - PREFIX_OF_NONE) * DIGITS : 0;
    bytes[length++] = high + bytes[i] - FIRST_DIGIT - ROTATION;
  }
  return bytes.subarray(0, length);
}
