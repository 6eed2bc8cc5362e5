// Rounding to the binary float formats, from their definitions.
import { F16, type FloatFormat, largestFinite, smallestNormal } from '../formats/floats.js';

export { BF16, decodeHalf, F16, F32, type FloatFormat, largestFinite, smallestNormal } from '../formats/floats.js';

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

/** The 16 bits of the nearest f16 or bf16 to a finite number in its range. */
export function encodeHalf(value: number, format = F16): number {
  const size = Math.abs(roundToFormat(value, format));
  const spacing = spacingAt(size, format);
  const binadesAboveSubnormal = Math.round(Math.log2(spacing / spacingAt(0, format)));
  return (value < 0 ? 0x8000 : 0) + binadesAboveSubnormal * 2 ** format.fractionBits + size / spacing;
}
