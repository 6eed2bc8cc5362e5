// The tensors that callers give and get, which are those of onnxruntime-common.
import { checkLength, checkObject, tagOf, wrongType } from '../common/arguments.js';
import type { Kernels } from '../core/index.js';
import { decodeHalf } from '../encodings/floats.js';
import type { Port } from './graph/build.js';
import { exactly, roundEven } from './operators/elementwise.js';
import { type CacheSide, isWholeSide } from './run/caches.js';
import { elementsIn, hostValue, type Value } from './run/value.js';
import { countOf, type DataType, isFloat, type Numbers, sameItems, showDims, TYPES } from './types.js';

export interface OnnxTensor {
  /** Such as 'float32' or 'int64'. */
  readonly type: string;
  readonly dims: readonly number[];
  /** A typed array. For 'float16' it is a Float16Array, or the bits in a Uint16Array. */
  readonly data: ArrayLike<unknown>;
}

type HalfFloats = Uint16Array;
type DataOf<Type extends DataType> = Type extends 'float16' ? HalfFloats : InstanceType<(typeof TYPES)[Type]['Stored']>;

/** Its `data` is the caller's own. For 'float16' it is a Float16Array where the engine has that class. */
export type OutputTensor = {
  [Type in Exclude<DataType, 'int4' | 'uint4'>]: { type: Type; dims: number[]; data: DataOf<Type> };
}[Exclude<DataType, 'int4' | 'uint4'>];

/** The outputs that are parts of a KV cache, as long as nobody has read their data and so might have changed it. */
const unread = new WeakMap<object, Value>();

export const isUnread = (tensor: object): boolean => unread.has(tensor);

/** The nearest half float's bits, with ties to even. It serves outputs that are read after the kernels are gone. */
function halfBitsOf(value: number): number {
  const [sign, size] = [value < 0 || Object.is(value, -0) ? 0x8000 : 0, Math.abs(value)];
  if (!(size < 65520)) return sign | (size >= 65520 ? 0x7c00 : 0x7e00);
  const exponent = Math.max(Math.floor(Math.log2(size)), -14);
  return sign | ((exponent + 14) * 1024 + roundEven(size * 2 ** (10 - exponent)));
}

function dataOf(
  type: DataType,
  elements: Numbers,
  isOwn: boolean,
  toHalves: (floats: Float32Array) => Uint16Array,
): unknown {
  if (type === 'int64') return BigInt64Array.from(elements, (value) => BigInt(exactly(value)));
  if (type !== 'float16') return isOwn ? elements : elements.slice();
  const { buffer } = toHalves(elements as Float32Array);
  return new ((globalThis as { Float16Array?: Uint16ArrayConstructor }).Float16Array ?? Uint16Array)(buffer);
}

export function outputOf(nk: Kernels, { edge: { type, value } }: Port): OutputTensor {
  const { storage, walk, dims } = value!;
  if (!isWholeSide(value!)) {
    const elements = elementsIn(storage.kind === 'wasm' ? storage.tensor.data : storage.data, value!);
    const data = dataOf(type, elements, !!walk, (floats) => nk.convert(floats, { from: 'f32', to: 'f16' }));
    return { type, dims: [...dims], data } as OutputTensor;
  }
  let data: unknown;
  const tensor = {
    type,
    dims: [...dims],
    get data() {
      const side = unread.get(tensor);
      if (side)
        data = dataOf(type, (side.storage as CacheSide).data, true, (floats) => Uint16Array.from(floats, halfBitsOf));
      unread.delete(tensor);
      return data;
    },
    set data(given) {
      unread.delete(tensor);
      data = given;
    },
  };
  unread.set(tensor, value);
  return tensor as OutputTensor;
}

export function feedOf({ name, dims: declared, edge: { type } }: Port, tensor: OnnxTensor): Value {
  const path = `feeds.${name}`;
  checkObject(path, tensor);
  const { dims } = tensor;
  if (tensor.type !== type) throw wrongType(`${path}.type`, `"${type}"`, tensor.type);
  if (!Array.isArray(dims) || !dims.every((size) => Number.isSafeInteger(size) && size >= 0)) {
    throw wrongType(`${path}.dims`, 'an array of sizes', dims);
  }
  const isOpen = (size: number | string) => typeof size === 'string' || size < 0;
  if (declared && (declared.length !== dims.length || declared.some((size, i) => !isOpen(size) && size !== dims[i]))) {
    throw new RangeError(
      `${path}.dims must be ${showDims(declared.map((size) => (size === '' ? '?' : size)))}, got ${showDims(dims)}`,
    );
  }
  const side = unread.get(tensor);
  if (side && sameItems(side.dims, dims)) return { ...side, type };

  const [{ data }, { name: className }] = [tensor, TYPES[type].Stored];
  const isHalves = type === 'float16' && tagOf(data) === 'Float16Array';
  if (tagOf(data) !== className && !isHalves) throw wrongType(`${path}.data`, `a ${className}`, data);
  checkLength(`${path}.data`, data.length, countOf(dims), 'the product of dims');
  return hostValue(type, [...(dims as number[])], heldCopy(path, type, data as Numbers), isFloat(type));
}

/** A copy, as a later run compares its own feeds with these. */
function heldCopy(path: string, type: DataType, data: Numbers): Numbers {
  if (type === 'float16' && tagOf(data) === 'Uint16Array') return Float32Array.from(data, (bits) => decodeHalf(bits));
  if (type !== 'int64') return new (TYPES[type].Held as Float32ArrayConstructor)(data);
  const numbers = new Float64Array(data.length);
  for (let i = 0; i < numbers.length; i++) numbers[i] = Number(data[i]);
  if (!numbers.every(Number.isSafeInteger)) throw new RangeError(`${path}.data must hold integers within ±2^53`);
  return numbers;
}
