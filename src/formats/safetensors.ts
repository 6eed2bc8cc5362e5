// The safetensors header: a little-endian u64 length, that many bytes of JSON, then the tensors' bytes.

export interface SafetensorsEntry {
  name: string;
  /** As the file spells it: F32, F16, BF16, I32, U8 and so on. */
  dtype: string;
  shape: number[];
  /** From the start of the file. It need not be aligned. */
  offset: number;
  byteLength: number;
}

export interface SafetensorsHeader {
  /** In the order of their bytes. */
  tensors: SafetensorsEntry[];
  metadata: Record<string, string>;
}

export const SAFETENSORS_PREFIX_BYTES = 8;
/** The format's own limit. */
const MAX_JSON_BYTES = 100_000_000;

const isSize = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) >= 0;
const isSizeList = (value: unknown): value is number[] => Array.isArray(value) && value.every(isSize);
const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Every dtype but BOOL has its width in its name, as in F32 or F8_E4M3. */
export const bitsOf = (dtype: string): number => Number(/\d+/.exec(dtype)?.[0] ?? 8);

const cutOff = (label: string, needed: number, size: number): Error =>
  new Error(`${label} is cut off: its header describes ${needed} bytes, but it has ${size}`);

/** Where the header ends, from the first 8 bytes of a file. `label` names the file in messages. */
export function safetensorsHeaderEnd(prefix: Uint8Array, label: string): number {
  if (prefix.length < SAFETENSORS_PREFIX_BYTES) {
    throw new Error(`${label} is cut off: it has only ${prefix.length} bytes`);
  }
  const length = new DataView(prefix.buffer, prefix.byteOffset).getBigUint64(0, true);
  if (length < 2 || length > MAX_JSON_BYTES) {
    throw new Error(`${label} is not a safetensors file: it claims a header of ${length} bytes`);
  }
  return SAFETENSORS_PREFIX_BYTES + Number(length);
}

function parseEntry(name: string, entry: unknown, dataOffset: number, label: string): SafetensorsEntry {
  const { dtype, shape, data_offsets: range } = isRecord(entry) ? entry : ({} as Record<string, unknown>);
  if (typeof dtype !== 'string' || !isSizeList(shape) || !isSizeList(range) || range.length !== 2) {
    throw new Error(`${label} has a damaged header: tensor ${name} lacks a valid dtype, shape or data_offsets`);
  }
  const byteLength = range[1] - range[0];
  const needed = shape.reduce((count, size) => count * size, bitsOf(dtype)) / 8;
  if (byteLength !== needed) {
    throw new Error(
      `${label} has a damaged header: tensor ${name} is ${dtype} [${shape.join(', ')}], ` +
        `which takes ${needed} bytes, but has ${byteLength}`,
    );
  }
  return { name, dtype, shape, offset: dataOffset + range[0], byteLength };
}

/** `bytes` starts the file and holds at least its header. Give `fileSize` if it is not the whole file. */
export function parseSafetensorsHeader(bytes: Uint8Array, label: string, fileSize = bytes.length): SafetensorsHeader {
  const dataOffset = safetensorsHeaderEnd(bytes, label);
  if (bytes.length < dataOffset) throw cutOff(label, dataOffset, bytes.length);
  let header: unknown;
  try {
    header = JSON.parse(new TextDecoder().decode(bytes.subarray(SAFETENSORS_PREFIX_BYTES, dataOffset)));
  } catch (cause) {
    throw new Error(`${label} is not a safetensors file: its header is not JSON`, { cause });
  }
  if (!isRecord(header)) throw new Error(`${label} is not a safetensors file: its header is not a JSON object`);

  const { __metadata__: metadata, ...entries } = header;
  const tensors = Object.entries(entries).map(([name, entry]) => parseEntry(name, entry, dataOffset, label));
  const end = tensors.reduce((last, { offset, byteLength }) => Math.max(last, offset + byteLength), dataOffset);
  if (end > fileSize) throw cutOff(label, end, fileSize);
  return {
    tensors: tensors.sort((a, b) => a.offset - b.offset),
    metadata: isRecord(metadata) ? (metadata as Record<string, string>) : {},
  };
}
