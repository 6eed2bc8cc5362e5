import { readFileSync } from 'node:fs';
import { parseSafetensorsHeader } from '../../formats/safetensors.js';

export const ARRAY_CLASSES = {
  F64: Float64Array,
  F32: Float32Array,
  F16: Uint16Array,
  BF16: Uint16Array,
  I64: BigInt64Array,
  I32: Int32Array,
  I8: Int8Array,
  U8: Uint8Array,
};

export type Dtype = keyof typeof ARRAY_CLASSES;
export type TypedArray = InstanceType<(typeof ARRAY_CLASSES)[Dtype]>;

export function readBytes(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    throw new Error(code === 'ENOENT' ? `${path} is missing` : `${path} cannot be read: ${message}`, { cause });
  }
}

/** Opens a safetensors file, and returns the means to take tensors from it by name. */
export function openTensorFile(path: string): (name: string) => { dtype: Dtype; shape: number[]; data: TypedArray } {
  const bytes = readBytes(path);
  const { tensors } = parseSafetensorsHeader(bytes, path);
  return (name) => {
    const tensor = tensors.find((candidate) => candidate.name === name);
    if (!tensor) {
      throw new Error(`${path} has no tensor "${name}"; it has ${JSON.stringify(tensors.map(({ name }) => name))}`);
    }
    const { dtype, shape, offset, byteLength } = tensor;
    if (!Object.hasOwn(ARRAY_CLASSES, dtype)) {
      throw new Error(`${path} has "${name}" as ${dtype}; expected one of ${Object.keys(ARRAY_CLASSES).join(', ')}`);
    }
    const { buffer } = new Uint8Array(bytes.subarray(offset, offset + byteLength));
    return { dtype: dtype as Dtype, shape, data: new ARRAY_CLASSES[dtype as Dtype](buffer) };
  };
}
