// Reads tensors from a model's file and its data files, in any order, without keeping a second copy of the weights.
/// <reference lib="es2024.arraybuffer" />
import { dataFileOf, externalOffsetOf, openDataFile } from '../../formats/onnx/constants.js';
import { tooLarge, MAX_MODEL_BYTES } from '../../formats/onnx/open.js';
import type { TensorProto } from '../../formats/onnx/proto.js';
import type { ByteSource, Folder } from '../../sources/byte-source.js';
import { byteLengthOf, cutOff, inlineBytes } from '../graph/constants.js';

const PIECE_BYTES = 2 ** 20;

/**
 * A file from a server, which is fetched once from front to back. Each piece is given back to the system as soon as all that
 * was expected of it has been read, so the download shrinks as the packed weights grow.
 */
class Download implements ByteSource {
  size = 0;
  private readonly pieces: { buffer: ArrayBuffer; expected: number }[] = [];

  constructor(readonly label: string) {}

  static async of(source: ByteSource, mostBytes: number): Promise<Download> {
    const download = new Download(source.label);
    const bytes = new Uint8Array(PIECE_BYTES);
    for (let count = PIECE_BYTES; count === PIECE_BYTES; download.size += count) {
      if (download.size > mostBytes) throw tooLarge(source);
      count = await source.readInto(bytes, download.size);
      // Only a resizable buffer can be freed without waiting for the garbage collector.
      const buffer = new ArrayBuffer(count, { maxByteLength: count });
      new Uint8Array(buffer).set(bytes.subarray(0, count));
      download.pieces.push({ buffer, expected: 0 });
    }
    return download;
  }

  /** Announces a read. Once one has been announced, all must be. */
  expect(offset: number, length: number): void {
    for (const { piece, count } of this.partsOf(offset, length)) piece.expected += count;
  }

  readInto(target: Uint8Array, offset: number): Promise<number> {
    let filled = 0;
    for (const { piece, start, count } of this.partsOf(offset, target.length)) {
      target.set(new Uint8Array(piece.buffer, start, count), filled);
      filled += count;
      if (piece.expected > 0 && (piece.expected -= count) === 0) piece.buffer.resize?.(0);
    }
    return Promise.resolve(filled);
  }

  close(): void {
    for (const { buffer } of this.pieces.splice(0)) buffer.resize?.(0);
  }

  private *partsOf(offset: number, length: number) {
    for (let at = offset, end = Math.min(offset + length, this.size), count; at < end; at += count) {
      const start = at % PIECE_BYTES;
      count = Math.min(PIECE_BYTES - start, end - at);
      yield { piece: this.pieces[(at - start) / PIECE_BYTES], start, count };
    }
  }
}

export class ModelFiles {
  /** The model's own file has the empty name. */
  private readonly sources = new Map<string, ByteSource>();

  /** `isLocal` says that the files are quick to read out of order. */
  constructor(
    private readonly folder: Folder,
    private readonly isLocal: boolean,
    private readonly signal: AbortSignal | undefined,
  ) {}

  async add(name: string, source: ByteSource): Promise<ByteSource> {
    const mostBytes = name ? Infinity : MAX_MODEL_BYTES;
    this.sources.set(name, source);
    if (source.size > mostBytes && source.size < Infinity) throw tooLarge(source);
    if (this.isLocal) return source;
    const download = await Download.of(source, mostBytes);
    source.close();
    this.sources.set(name, download);
    return download;
  }

  /** Says that a tensor will be read once more, and checks that it is all there. */
  async expect(tensor: TensorProto): Promise<void> {
    const place = await this.placeOf(tensor);
    if (place?.source instanceof Download) place.source.expect(place.offset, byteLengthOf(tensor));
  }

  /** Fills `target` from byte `start` of a tensor on. */
  async readInto(target: Uint8Array<ArrayBuffer>, tensor: TensorProto, start = 0): Promise<Uint8Array<ArrayBuffer>> {
    this.signal?.throwIfAborted();
    const place = await this.placeOf(tensor);
    if (place) {
      const count = await place.source.readInto(target, place.offset + start);
      if (count < target.length) throw cutOff(tensor, start + count);
    } else {
      // Elements that were stored as a list of numbers are turned into bytes only once.
      Object.assign(tensor, {
        raw: tensor.raw?.length === byteLengthOf(tensor) ? tensor.raw : inlineBytes(tensor),
        values: [],
      });
      target.set(tensor.raw!.subarray(start, start + target.length));
    }
    return target;
  }

  close(): void {
    for (const source of this.sources.values()) source.close();
  }

  private async placeOf(tensor: TensorProto): Promise<{ source: ByteSource; offset: number } | undefined> {
    const [{ place, external }, length] = [tensor, byteLengthOf(tensor)];
    if (place && place.length !== length) throw cutOff(tensor, place.length);
    if (!external) return place && { source: this.sources.get('')!, offset: place.offset };
    const [name, offset] = [dataFileOf(tensor), externalOffsetOf(tensor, length)];
    const source = this.sources.get(name) ?? (await this.add(name, await openDataFile(this.folder, name)));
    if (offset + length > source.size) throw cutOff(tensor, Math.max(0, source.size - offset));
    return { source, offset };
  }
}
