// The binaries as text inside the bundle. In base64 the same instructions read differently at each of three alignments, which
// costs gzip half as much again. Here every byte has a spelling of its own: one character for the commonest, and two for the rest.
// The text lists the 256 values of a byte from the commonest on, and then gives each byte as its place in that list.

const DIGITS = 57;
/** The digits are the characters from '#' to '[', and a number's first character, if it has two, is from '^' to 'a'. */
const FIRST_DIGIT = 35;
const PREFIX_OF_NONE = 93;
const VALUES = 256;

export function bytesToText(bytes: Uint8Array): string {
  const counts = new Uint32Array(VALUES);
  for (const byte of bytes) counts[byte]++;
  const values = [...counts.keys()].sort((a, b) => counts[b] - counts[a]);
  const spell = (number: number) =>
    (number < DIGITS ? '' : String.fromCharCode(PREFIX_OF_NONE + number / DIGITS)) +
    String.fromCharCode(FIRST_DIGIT + (number % DIGITS));
  return [...values, ...bytes.map((byte) => values.indexOf(byte))].map(spell).join('');
}

export function textToBytes(text: string): Uint8Array<ArrayBuffer> {
  const bytes = new TextEncoder().encode(text);
  let length = 0;
  for (let i = 0; i < bytes.length; i++, length++) {
    const high = bytes[i] > PREFIX_OF_NONE ? (bytes[i++] - PREFIX_OF_NONE) * DIGITS : 0;
    const number = high + bytes[i] - FIRST_DIGIT;
    bytes[length] = length < VALUES ? number : bytes[number];
  }
  return bytes.subarray(VALUES, length);
}
