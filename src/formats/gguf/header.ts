import { gguf, GGMLQuantizationType } from '@huggingface/gguf';
import { readBytes, type ByteSource } from '../../sources/byte-source.js';
import { restoreLeadingMarks } from './strings.js';
import { cutOff, extentOf, storedTensor, type StoredTensor } from '../tensors/stored-tensor.js';
import { checkLayout } from '../tensors/tensor-layout.js';

export type GgufMetadata = Record<string, unknown>;

const DEFAULT_ALIGNMENT = 32;

/** Serves the parser's range requests from `source`. The parser pads a short file with zeros and reads on. */
function rangeServer(source: ByteSource, start: Uint8Array) {
  const state = { end: Infinity, failure: undefined as Error | undefined, served: [] as Uint8Array<ArrayBuffer>[] };
  const serve = async (_: unknown, init?: RequestInit): Promise<Response> => {
    const [first, last] = (init!.headers as { Range: string }).Range.match(/\d+/g)!.map(Number);
    // It asks for one range ahead of need; a second range past the end means that it is parsing the padding.
    if (first - state.end > last - first) throw new RangeError('the header runs past the end of the file');
    const known = start.subarray(first, last + 1) as Uint8Array<ArrayBuffer>;
    const rest = await readBytes(source, first + known.length, last + 1 - first - known.length).catch(
      (error: Error) => {
        throw (state.failure = error);
      },
    );
    state.served.push(known, rest);
    const end = first + known.length + rest.length;
    if (end <= last) state.end = Math.min(state.end, end);
    // The parser uses only these. A real Response would make Node load its HTTP client, at some 20 MB.
    return { headers: new Map(), arrayBuffer: () => new Blob([known, rest]).arrayBuffer() } as unknown as Response;
  };
  return { state, serve };
}

// The address is never fetched: it only makes the parser call `serve`.
const ADDRESS = 'https://gguf.invalid/';

/**
 * A sound file's metadata with the type of each value, and the bytes of the file up to its end.
 * @internal Its type is that of a library which users do not install.
 */
export async function readTypedMetadata(source: ByteSource) {
  const { serve } = rangeServer(source, new Uint8Array(0));
  const { typedMetadata, tensorInfoByteRange } = await gguf(ADDRESS, { fetch: serve, typedMetadata: true });
  return { entries: typedMetadata, bytes: await readBytes(source, 0, tensorInfoByteRange[0]) };
}

/** `start` is what has been read of the file so far, which a server that ignores Range would have to send again. */
export async function readGgufHeader(
  source: ByteSource,
  start: Uint8Array,
): Promise<{ metadata: GgufMetadata; tensors: StoredTensor[] }> {
  const { state, serve } = rangeServer(source, start);
  const header = await gguf(ADDRESS, { fetch: serve }).catch((cause: Error) => {
    throw (
      state.failure ?? new Error(`${source.label} has a damaged or cut-off GGUF header: ${cause.message}`, { cause })
    );
  });
  if (header.tensorInfoByteRange[1] > state.end) throw new Error(`${source.label} is cut off inside its GGUF header`);
  if (!header.littleEndian) throw new Error(`${source.label} is a big-endian GGUF file, which is not supported`);

  const tensors = header.tensorInfos.map(({ name, dtype, shape, offset }) =>
    storedTensor({
      name,
      type: GGMLQuantizationType[dtype] ?? `number ${dtype}`,
      shape: shape.map(Number).reverse(),
      source,
      offset: Number(header.tensorDataOffset + offset),
    }),
  );
  tensors.sort((a, b) => a.offset - b.offset);
  const size = Math.min(source.size, state.end);
  const outside = tensors.find(({ offset, rows, rowBytes = 0 }) => offset + rows * rowBytes > size);
  if (outside) {
    const { shape, type } = outside;
    throw new Error(`${cutOff(outside).message}; the header says ${type} [${shape.join(', ')}], in ${size} bytes`);
  }
  const metadata: GgufMetadata = { ...header.metadata };
  const alignment = Number(metadata['general.alignment'] ?? DEFAULT_ALIGNMENT);
  if (!Number.isInteger(Math.log2(alignment))) {
    throw new Error(`${source.label} has a damaged header: general.alignment is ${alignment}, and no power of two`);
  }
  checkLayout(source.label, tensors.map(extentOf), Number(header.tensorDataOffset), alignment);
  await restoreLeadingMarks(metadata, state.served);
  return { metadata, tensors };
}
