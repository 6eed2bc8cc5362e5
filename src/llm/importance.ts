// The importances of a matrix's columns as recipes store them: a byte each, in base64. Only their ratios matter, so a
// byte counts eighths of an octave below the largest.

const STEPS_PER_OCTAVE = 8;

export function encodeImportance(values: Float64Array): string {
  const largest = values.reduce((a, b) => Math.max(a, b), 0);
  const byteOf = (value: number) => Math.min(Math.round(STEPS_PER_OCTAVE * Math.log2(largest / value)), 255);
  return btoa(Array.from(values, (value) => String.fromCharCode(largest > 0 ? byteOf(value) : 0)).join(''));
}

export const decodeImportance = (encoded: string): Float32Array =>
  Float32Array.from(atob(encoded), (byte) => 2 ** (-byte.charCodeAt(0) / STEPS_PER_OCTAVE));

export const isEncodedImportance = (value: unknown): boolean =>
  typeof value === 'string' && value.length % 4 === 0 && /^[A-Za-z\d+/]+={0,2}$/.test(value);
