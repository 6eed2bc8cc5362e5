// The binary float formats, from their definitions.
import { tagOf } from '../common/arguments.js';

export interface FloatFormat {
  exponentBits: number;
  fractionBits: number;
}

export const F32: FloatFormat = { exponentBits: 8, fractionBits: 23 };
export const F16: FloatFormat = { exponentBits: 5, fractionBits: 10 };
export const BF16: FloatFormat = { exponentBits: 8, fractionBits: 7 };

const biasOf = ({ exponentBits }: FloatFormat): number => 2 ** (exponentBits - 1) - 1;
export const smallestNormal = (format: FloatFormat): number => 2 ** (1 - biasOf(format));
export const largestFinite = (format: FloatFormat): number => (2 - 2 ** -format.fractionBits) * 2 ** biasOf(format);

/** The number that the 16 bits of an f16 or bf16 stand for. */
export function decodeHalf(bits: number, format = F16): number {
  const sign = bits & 0x8000 ? -1 : 1;
  const exponent = (bits & 0x7fff) >> format.fractionBits;
  const fraction = (bits % 2 ** format.fractionBits) / 2 ** format.fractionBits;
  if (exponent === 2 ** format.exponentBits - 1) return fraction ? NaN : sign * Infinity;
  return sign * smallestNormal(format) * (exponent === 0 ? fraction : (1 + fraction) * 2 ** (exponent - 1));
}

/** Element `index` of an array of floats, where a Uint16Array holds half floats. */
export function floatAt(array: ArrayBufferView, index: number): number {
  const element = (array as unknown as ArrayLike<number>)[index];
  return tagOf(array) === 'Uint16Array' ? decodeHalf(element) : element;
}
