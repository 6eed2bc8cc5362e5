// Writes a GGUF file that has another's metadata and tensors of its own: the header, then each tensor and its padding.
import {
  GGMLFileQuantizationType,
  GGMLQuantizationType,
  type GGUFTypedMetadata,
  GGUFValueType,
  serializeGgufMetadata,
} from '@huggingface/gguf';
import { roundUp } from '../../common/multiples.js';
import { QUANTIZER_TYPES } from '../../encodings/ggml-encodings.js';
import type { ByteSource } from '../../sources/byte-source.js';
import { readTypedMetadata } from './header.js';

export interface TensorInfo {
  name: string;
  type: string;
  /** The outermost dimension first. */
  shape: number[];
  bytes: number;
}

/** A file's metadata, both as its bytes from the start of the file and as @huggingface/gguf parses them. */
export interface Metadata {
  bytes: Buffer;
  entries: GGUFTypedMetadata;
}

/** The magic number, the version, and the counts of tensors and of entries. */
const PREAMBLE_BYTES = 24;
const DEFAULT_ALIGNMENT = 32;
/** The layout of the blocks, as ggml numbers it. */
const QUANTIZATION_VERSION = 2;
/** What described the source's types, or its place among shards. */
const OUTDATED = /^(general\.(file_type|quantization_version)$|split\.)/;

export async function readMetadata(source: ByteSource): Promise<Metadata> {
  const { entries, bytes } = await readTypedMetadata(source);
  return { entries, bytes: Buffer.from(bytes) };
}

export const alignmentOf = ({ entries }: Metadata): number =>
  Number(entries['general.alignment']?.value ?? DEFAULT_ALIGNMENT);

function serialize({ version, tensor_count, kv_count }: GGUFTypedMetadata, entries: object): Buffer {
  const bytes = serializeGgufMetadata({ version, tensor_count, kv_count, ...entries }, { alignment: 1 });
  return Buffer.from(bytes).subarray(PREAMBLE_BYTES);
}

/**
 * The entries that stay are copied as bytes. Writing them from their parsed values would change some: the parser
 * drops a token's leading U+FEFF, which leaves a vocabulary with duplicates that llama.cpp refuses.
 */
function carryOver({ bytes, entries }: Metadata, fileType: number, tensorCount: number): Buffer {
  const outdated = Object.keys(entries).filter((key) => OUTDATED.test(key));
  let kept = bytes.subarray(PREAMBLE_BYTES);
  for (const key of outdated) {
    const entry = serialize(entries, { [key]: entries[key] });
    const at = kept.indexOf(entry);
    if (at < 0) throw new Error(`the model's header has a damaged ${key}`);
    kept = Buffer.concat([kept.subarray(0, at), kept.subarray(at + entry.length)]);
  }
  const added = {
    'general.quantization_version': { type: GGUFValueType.UINT32, value: QUANTIZATION_VERSION },
    'general.file_type': { type: GGUFValueType.UINT32, value: fileType },
  };
  const entryCount = Number(entries.kv_count.value) - outdated.length + Object.keys(added).length;
  return Buffer.concat([bytes.subarray(0, 8), longs(tensorCount, entryCount), kept, serialize(entries, added)]);
}

const word = (value: number): Uint8Array => new Uint8Array(Uint32Array.of(value).buffer);
const longs = (...values: number[]): Uint8Array => new Uint8Array(BigUint64Array.from(values, BigInt).buffer);

/** llama.cpp's name for a file whose commonest quantized type is this one's. */
function fileTypeOf(tensors: readonly TensorInfo[]): number {
  const types = tensors.map(({ type }) => type).filter((type) => QUANTIZER_TYPES.some((known) => known === type));
  const countOf = (type: string) => types.filter((other) => other === type).length;
  const [commonest = 'F16'] = [...new Set(types)].sort((a, b) => countOf(b) - countOf(a));
  const numbers = GGMLFileQuantizationType as unknown as Record<string, number>;
  return numbers[commonest] ?? numbers[`${commonest}_S`];
}

export const paddingAfter = (metadata: Metadata, { bytes }: TensorInfo): Uint8Array =>
  new Uint8Array(roundUp(bytes, alignmentOf(metadata)) - bytes);

/** The tensors follow it in this order. */
export function ggufHeader(metadata: Metadata, tensors: readonly TensorInfo[]): Buffer {
  const alignment = alignmentOf(metadata);
  let end = 0;
  const infos = tensors.flatMap(({ name, type, shape, bytes }) => {
    const [text, offset] = [Buffer.from(name), end];
    end += roundUp(bytes, alignment);
    const typeNumber = GGMLQuantizationType[type as keyof typeof GGMLQuantizationType];
    return [
      longs(text.length),
      text,
      word(shape.length),
      longs(...[...shape].reverse()),
      word(typeNumber),
      longs(offset),
    ];
  });
  const header = Buffer.concat([carryOver(metadata, fileTypeOf(tensors), tensors.length), ...infos]);
  return Buffer.concat([header], roundUp(header.length, alignment));
}
