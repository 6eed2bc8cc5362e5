// The numbers in a part's bytes.
import { BF16, decodeHalf, F16 } from '../../encodings/floats.js';
import type { BytesOf, Part } from './format.js';

export const wordsOf = ({ buffer, byteOffset, byteLength }: Uint8Array): Int32Array =>
  new Int32Array(buffer, byteOffset, byteLength / 4);

export const halvesOf = ({ buffer, byteOffset, byteLength }: Uint8Array): Uint16Array =>
  new Uint16Array(buffer, byteOffset, byteLength / 2);

export const countOf = ({ shape }: Part): number => shape.reduce((count, size) => count * size, 1);

/** Reads a part of type F32, F16 or BF16. */
export function floatsOf(part: Part, bytesOf: BytesOf): (index: number) => number {
  const bytes = bytesOf(part);
  if (part.type === 'F32') {
    const floats = new Float32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4);
    return (index) => floats[index];
  }
  const [halves, format] = [halvesOf(bytes), part.type === 'F16' ? F16 : BF16];
  return (index) => decodeHalf(halves[index], format);
}

/** Field `index` of a stream of 32-bit words. The first field has the lowest bits, and one may lie across two words. */
export function fieldOf(word: (index: number) => number, index: number, bits: number): number {
  const at = (index * bits) >>> 5;
  const shift = (index * bits) & 31;
  const carried = shift + bits > 32 ? word(at + 1) << (32 - shift) : 0;
  return ((word(at) >>> shift) | carried) & ((1 << bits) - 1);
}

/** The words that `count` fields fill. */
export const wordCount = (count: number, bits: number): number => Math.ceil((count * bits) / 32);
