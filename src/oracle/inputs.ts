import { checkBoolean, checkInteger, checkLength, countRows, tagOf, wrongType } from '../common/arguments.js';
import type { Expected } from './expected.js';
import { decodeHalf, F16 } from './floats.js';

/** An array of any kind, a Tensor, or an earlier result. A Uint16Array holds half floats. */
export type Numbers = ArrayLike<number> | { readonly data: ArrayLike<number> } | Expected;

/** Lets one options object serve a kernel and the reference. The reference writes to no argument. */
export interface IgnoresOut {
  out?: unknown;
}

const isArray = (value: unknown): value is ArrayLike<number> =>
  Array.isArray(value) || (ArrayBuffer.isView(value) && 'length' in value);

/** The array behind an argument. */
export function arrayOf(name: string, source: Numbers): ArrayLike<number> {
  if (isArray(source)) return source;
  const holder = source as { values?: unknown; data?: unknown } | null | undefined;
  const array = holder?.values ?? holder?.data;
  if (!isArray(array)) throw wrongType(name, 'an array of numbers or a Tensor', source);
  return array;
}

/** A float64 copy. */
export function readNumbers(name: string, source: Numbers, halfFormat = F16): Float64Array {
  const array = arrayOf(name, source);
  // JSON writes a NaN as null, which a typed array would take for 0.
  const at = Array.isArray(array) ? array.findIndex((value) => typeof value !== 'number') : -1;
  if (at >= 0) throw wrongType(`${name}[${at}]`, 'a number', array[at]);
  if (tagOf(array) === 'Uint16Array') return Float64Array.from(array, (bits) => decodeHalf(bits, halfFormat));
  return tagOf(array)?.startsWith('Big') ? Float64Array.from(array, Number) : new Float64Array(array);
}

export const sliceRows = (values: Float64Array, count: number, width: number): Float64Array[] =>
  Array.from({ length: count }, (_, row) => values.subarray(row * width, (row + 1) * width));

/** `formula` says where the width comes from, for messages. */
export function readRows(name: string, source: Numbers, width: number, formula: string): Float64Array[] {
  const values = readNumbers(name, source);
  return sliceRows(values, countRows(name, values.length, checkInteger(formula, width, 1), formula), width);
}

/** The rows of a matrix of weights, which is stored column by column if `transposed`. */
export function readWeightRows(name: string, source: Numbers, cols: number, transposed = false): Float64Array[] {
  const rows = readRows(name, source, cols, 'cols');
  if (!checkBoolean('transposed', transposed)) return rows;
  const values = readNumbers(name, source);
  return rows.map((row, index) => row.map((_, col) => values[col * rows.length + index]));
}

/** Two arrays of one length. */
export function readPair(first: string, a: Numbers, second: string, b: Numbers): [Float64Array, Float64Array] {
  const [left, right] = [readNumbers(first, a), readNumbers(second, b)];
  checkLength(second, right.length, left.length, `that of ${first}`);
  return [left, right];
}
