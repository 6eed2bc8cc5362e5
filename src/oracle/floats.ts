// Rounding to the binary float formats, from their definitions.
import { F16, type FloatFormat } from '../encodings/floats.js';

export { BF16, decodeHalf, F16, F32, type FloatFormat, largestFinite, smallestNormal } from '../encodings/floats.js';

export const clamp = (value: number, min: number, max: number): number => Math.min(Math.max(value, min), max);

export function roundTiesToEven(value: number): number {
  const up = Math.round(value);
  return up - value === 0.5 && up % 2 !== 0 ? up - 1 : up;
}

export const roundTiesAway = (value: number): number => Math.sign(value) * Math.round(Math.abs(value));

const DOUBLE = new DataView(new ArrayBuffer(8));
/** By the biased exponent of a double. */
const POWERS_OF_TWO = Float64Array.from({ length: 2048 }, (_, biased) => 2 ** (biased - 1023));

/** The distance between the format's numbers around `value`. */
function spacingAt(value: number, { exponentBits, fractionBits }: FloatFormat): number {
  DOUBLE.setFloat64(0, Math.abs(value));
  const leastNormal = 1025 - (1 << (exponentBits - 1));
  return POWERS_OF_TWO[Math.max(DOUBLE.getUint16(0) >> 4, leastNormal) - fractionBits];
}

export function roundToFormat(value: number, format: FloatFormat): number {
  if (!Number.isFinite(value)) return value;
  const spacing = spacingAt(value, format);
  const rounded = roundTiesToEven(value / spacing) * spacing;
  return Math.abs(rounded) >= POWERS_OF_TWO[1023 + (1 << (format.exponentBits - 1))] ? value * Infinity : rounded;
}

/** The 16 bits of the nearest f16 or bf16 to a finite number in its range. */
export function encodeHalf(value: number, format = F16): number {
  const size = Math.abs(roundToFormat(value, format));
  const spacing = spacingAt(size, format);
  const binadesAboveSubnormal = Math.round(Math.log2(spacing / spacingAt(0, format)));
  return (value < 0 ? 0x8000 : 0) + binadesAboveSubnormal * 2 ** format.fractionBits + size / spacing;
}
