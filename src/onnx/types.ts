// ONNX's element types, and the arrays that hold them while a graph runs.

/** By TensorProto.DataType. */
const NAMES = `undefined float32 uint8 int8 uint16 int16 int32 int64 string bool float16 float64 uint32 uint64 complex64
  complex128 bfloat16 float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz uint4 int4 float4e2m1 float8e8m0 uint2
  int2`.split(/\s+/);

/**
 * `Stored` is the array of a file or a caller, and `Held` ours. Half floats are computed as floats, and 64-bit integers as
 * doubles, which are exact up to 2⁵³. The 4-bit types are stored two to a byte.
 */
export const TYPES = {
  float32: { bits: 32, Stored: Float32Array, Held: Float32Array },
  float16: { bits: 16, Stored: Uint16Array, Held: Float32Array },
  float64: { bits: 64, Stored: Float64Array, Held: Float64Array },
  int64: { bits: 64, Stored: BigInt64Array, Held: Float64Array },
  int32: { bits: 32, Stored: Int32Array, Held: Int32Array },
  int16: { bits: 16, Stored: Int16Array, Held: Int16Array },
  int8: { bits: 8, Stored: Int8Array, Held: Int8Array },
  int4: { bits: 4, Stored: Uint8Array, Held: Int8Array },
  uint32: { bits: 32, Stored: Uint32Array, Held: Uint32Array },
  uint16: { bits: 16, Stored: Uint16Array, Held: Uint16Array },
  uint8: { bits: 8, Stored: Uint8Array, Held: Uint8Array },
  uint4: { bits: 4, Stored: Uint8Array, Held: Uint8Array },
  bool: { bits: 8, Stored: Uint8Array, Held: Uint8Array },
} as const;

export type DataType = keyof typeof TYPES;

export type Numbers =
  Float32Array | Float64Array | Int32Array | Int16Array | Int8Array | Uint32Array | Uint16Array | Uint8Array;

/** It may be a type that we lack, which `isKnownType` tells. */
export const typeOfCode = (code: number): DataType => (NAMES[code] ?? `number ${code}`) as DataType;
export const isKnownType = (type: string): boolean => Object.hasOwn(TYPES, type);

/** What the kernels compute on. */
export const isFloat = (type: DataType): boolean => type === 'float32' || type === 'float16';
export const isInteger = (type: DataType): boolean => type.includes('int');

export function countOf(dims: readonly number[]): number {
  let count = 1;
  for (let axis = 0; axis < dims.length; axis++) count *= dims[axis];
  return count;
}

export const sameItems = (a: ArrayLike<unknown>, b: ArrayLike<unknown>): boolean => {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (!Object.is(a[i], b[i])) return false;
  return true;
};

export const showDims = (dims: readonly (number | string)[]): string => `[${dims.join(', ')}]`;
