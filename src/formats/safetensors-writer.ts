import { SAFETENSORS_PREFIX_BYTES } from './safetensors.js';

export interface NamedTensor {
  name: string;
  dtype: string;
  shape: number[];
  data: ArrayBufferView & { BYTES_PER_ELEMENT: number };
}

const ALIGNMENT = 8;

/** The bytes of a safetensors file. The widest types come first, which aligns every tensor without gaps. */
export function encodeSafetensors(tensors: readonly NamedTensor[], metadata?: Record<string, string>): Uint8Array {
  const ordered = tensors.toSorted((a, b) => b.data.BYTES_PER_ELEMENT - a.data.BYTES_PER_ELEMENT);
  let size = 0;
  const entries = ordered.map(({ name, dtype, shape, data }) => {
    const begin = size;
    size += data.byteLength;
    return [name, { dtype, shape, data_offsets: [begin, size] }] as const;
  });
  const json = new TextEncoder().encode(JSON.stringify({ __metadata__: metadata, ...Object.fromEntries(entries) }));
  const headerLength = Math.ceil(json.length / ALIGNMENT) * ALIGNMENT;
  const start = SAFETENSORS_PREFIX_BYTES + headerLength;

  const file = new Uint8Array(start + size).fill(' '.charCodeAt(0), SAFETENSORS_PREFIX_BYTES, start);
  new DataView(file.buffer).setBigUint64(0, BigInt(headerLength), true);
  file.set(json, SAFETENSORS_PREFIX_BYTES);
  ordered.forEach(({ data }, i) => {
    file.set(new Uint8Array(data.buffer, data.byteOffset, data.byteLength), start + entries[i][1].data_offsets[0]);
  });
  return file;
}
