import { MissingFileError } from './source-error.js';

/** Files are hashed and stored in pieces of this size, so an interrupted download loses less than one. */
export const PIECE_BYTES = 2 ** 20;

/** One file, wherever it is. Reads must not overlap in time. */
export interface ByteSource {
  /** Names the file in messages. */
  readonly label: string;
  /** Infinity where a server does not tell. */
  readonly size: number;
  /** Fills `target` from `offset` on. Resolves to the count of bytes read, which is short only at the file's end. */
  readInto(target: Uint8Array, offset: number): Promise<number>;
  close(): void;
}

/** The files beside each other in a directory, under a URL or in a list. */
export interface Folder {
  readonly label: string;
  /** Rejects with a MissingFileError where there is no such file. */
  open(name: string): Promise<ByteSource>;
}

export interface Location {
  folder: Folder;
  /** Where the source is one file, and not its folder. */
  file?: { name: string; open: () => Promise<ByteSource> };
}

/** With no name, the folder itself. */
export const fileIn = (folder: Folder, name: string | undefined): Location =>
  name === undefined ? { folder } : { folder, file: { name, open: () => folder.open(name) } };

export async function readBytes(source: ByteSource, offset: number, length: number): Promise<Uint8Array<ArrayBuffer>> {
  const bytes = new Uint8Array(Math.max(0, Math.min(length, source.size - offset)));
  return bytes.subarray(0, await source.readInto(bytes, offset));
}

export async function ifPresent<T>(attempt: Promise<T>): Promise<T | undefined> {
  try {
    return await attempt;
  } catch (error) {
    if (error instanceof MissingFileError) return undefined;
    throw error;
  }
}

export function blobSource(blob: Blob, label: string): ByteSource {
  return {
    label,
    size: blob.size,
    async readInto(target, offset) {
      const bytes = new Uint8Array(await blob.slice(offset, offset + target.length).arrayBuffer());
      target.set(bytes);
      return bytes.length;
    },
    close() {},
  };
}

export function blobFolder(blobs: ReadonlyMap<string, Blob>, label: string): Folder {
  return {
    label,
    open(name) {
      const blob = blobs.get(name);
      return blob
        ? Promise.resolve(blobSource(blob, name))
        : Promise.reject(new MissingFileError(name, `${name} is not among ${label}`));
    },
  };
}
