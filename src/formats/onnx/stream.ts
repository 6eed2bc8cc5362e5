// Reads a model's graph from front to back, and leaves the elements of its large tensors in the file.
import { PbfReader } from 'pbf';
import { readBytes, type ByteSource } from '../../sources/byte-source.js';
import { readStart } from '../../sources/sniff.js';
import { SourceError } from '../../sources/source-error.js';
import { decodeInto, MODEL, type Schema } from './decode.js';
import type { ModelProto, TensorProto } from './proto.js';

/** A longer field is read piece by piece, or left where it is. */
const LONG_FIELD_BYTES = 2 ** 12;
const WINDOW_BYTES = 2 ** 16;
/** A field's tag and its length. */
const HEAD_BYTES = 20;
const LENGTH_DELIMITED = 2;

export const damaged = (source: ByteSource, cause: unknown): Error =>
  new Error(`${source.label} is cut off, damaged or no ONNX model: ${(cause as Error).message}`, { cause });

/** The source must know its size, and be quick to read out of order. */
export async function streamModel(source: ByteSource): Promise<ModelProto> {
  let [start, window] = [0, new Uint8Array(0)];

  /** A copy, so that a small tensor does not keep the whole window alive. */
  async function bytesAt(offset: number, length: number): Promise<Uint8Array> {
    if (offset < start || offset + length > start + window.length) {
      [start, window] = [offset, await readBytes(source, offset, Math.max(length, WINDOW_BYTES))];
    }
    return window.slice(offset - start, offset - start + length);
  }

  async function read<T>(schema: Schema<T>, at: number, end: number): Promise<T> {
    const message = schema.create();
    while (at < end) {
      const head = new PbfReader(await bytesAt(at, HEAD_BYTES));
      const tag = head.readVarint();
      const length = (tag & 7) === LENGTH_DELIMITED ? head.readVarint() : (head.skip(tag), 0);
      const [field, offset] = [tag >>> 3, at + head.pos];
      if (offset + length > end) throw new Error('a field runs past its end');
      const [part, isLong] = [schema.parts?.[field], length > LONG_FIELD_BYTES];
      if (isLong && part) part.add(message, await read(part.schema(), offset, offset + length));
      else if (isLong && schema.bulk?.includes(field)) (message as TensorProto).place = { offset, length };
      else if (part || field in schema.fields) decodeInto(message, await bytesAt(at, offset + length - at), schema);
      at = offset + length;
    }
    return message;
  }

  await readStart(source);
  try {
    const model = await read(MODEL, 0, source.size);
    if (!model.graph) throw new Error('it holds no graph');
    return model;
  } catch (cause) {
    throw cause instanceof SourceError ? cause : damaged(source, cause);
  }
}
