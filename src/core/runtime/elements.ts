import { ElementCode } from '../../generated/kernels.js';

/** The typed array that holds each element type. Half floats and bfloat16 are held as their bits. */
export interface ArrayOf {
  f32: Float32Array;
  f16: Uint16Array;
  bf16: Uint16Array;
  i32: Int32Array;
  i8: Int8Array;
  u8: Uint8Array;
}

export type ElementType = keyof ArrayOf;
export type ElementArray = ArrayOf[ElementType];

interface ArrayClass {
  new (length: number): ElementArray;
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): ElementArray;
  readonly BYTES_PER_ELEMENT: number;
}

export const ARRAY_CLASSES: Record<ElementType, ArrayClass & { readonly name: string }> = {
  f32: Float32Array,
  f16: Uint16Array,
  bf16: Uint16Array,
  i32: Int32Array,
  i8: Int8Array,
  u8: Uint8Array,
};

export const ELEMENT_TYPES: readonly ElementType[] = Object.keys(ElementCode) as (keyof typeof ElementCode)[];

export const ELEMENT_BYTES: Record<ElementType, number> = { f32: 4, f16: 2, bf16: 2, i32: 4, i8: 1, u8: 1 };

/** The element type that a typed array's class implies. A Uint16Array could be either kind of half, and implies none. */
export const IMPLIED_TYPES: Record<string, ElementType | undefined> = {
  Float32Array: 'f32',
  Float16Array: 'f16',
  Int32Array: 'i32',
  Int8Array: 'i8',
  Uint8Array: 'u8',
};
