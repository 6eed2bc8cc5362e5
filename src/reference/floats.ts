// The binary float formats, from their definitions.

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

export const clamp = (value: number, min: number, max: number): number => Math.min(Math.max(value, min), max);

export function roundTiesToEven(value: number): number {
  const up = Math.round(value);
  return up - value === 0.5 && up % 2 !== 0 ? up - 1 : up;
}

export const roundTiesAway = (value: number): number => Math.sign(value) * Math.round(Math.abs(value));

/** The distance between the format's numbers around `value`. */
function spacingAt(value: number, format: FloatFormat): number {
  const size = Math.max(Math.abs(value), smallestNormal(format));
  // log2 may land on the wrong side of a power of two.
  const power = 2 ** Math.round(Math.log2(size));
  return (power > size ? power / 2 : power) / 2 ** format.fractionBits;
}

export function roundToFormat(value: number, format: FloatFormat): number {
  if (!Number.isFinite(value)) return value;
  const spacing = spacingAt(value, format);
  const rounded = roundTiesToEven(value / spacing) * spacing;
  return Math.abs(rounded) > largestFinite(format) ? value * Infinity : rounded;
}

/** The number that the 16 bits of an f16 or bf16 stand for. */
export function decodeHalf(bits: number, format = F16): number {
  const sign = bits & 0x8000 ? -1 : 1;
  const exponent = (bits & 0x7fff) >> format.fractionBits;
  const fraction = (bits % 2 ** format.fractionBits) / 2 ** format.fractionBits;
  if (exponent === 2 ** format.exponentBits - 1) return fraction ? NaN : sign * Infinity;
  return sign * smallestNormal(format) * (exponent === 0 ? fraction : (1 + fraction) * 2 ** (exponent - 1));
}

/** The 16 bits of the nearest f16 or bf16 to a finite number in its range. */
export function encodeHalf(value: number, format = F16): number {
  const size = Math.abs(roundToFormat(value, format));
  const spacing = spacingAt(size, format);
  const binadesAboveSubnormal = Math.round(Math.log2(spacing / spacingAt(0, format)));
  return (value < 0 ? 0x8000 : 0) + binadesAboveSubnormal * 2 ** format.fractionBits + size / spacing;
}
