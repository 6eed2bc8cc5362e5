// What a cache must do, on a disk or in a browser.
import type { ByteSource } from '../byte-source.js';

/** A file that is whole. */
export interface FileRecord {
  size: number;
  /** As in `Download`, or else made up so that it matches no other. */
  version: string;
  /** On a disk, where others can change a file: its hash, and the time of its last change when that was taken. */
  sha256?: string;
  modified?: number;
  /** It has been held to the hub's hash, if there is one. Records from before 0.2 lack this. */
  checked?: true;
}

export interface EntryRecord {
  format: 'nibblekit-cache';
  version: 1;
  /** The hub name or URL. */
  source: string;
  commit?: string;
  /** A load has succeeded with these files, and all of them are whole. Until then each is checked with its server. */
  complete: boolean;
  files: Record<string, FileRecord>;
  /** Files whose download has begun. */
  partial: string[];
  /** Files for which the server answered 404. */
  absent: string[];
}

/** The start of a file, which one load writes from front to back. */
export interface PartialFile {
  /** The bytes that earlier downloads left. */
  readonly resumesAt: number;
  write(piece: Uint8Array<ArrayBuffer>, offset: number): Promise<void>;
  /** Reads bytes that have been written. */
  readInto(target: Uint8Array, offset: number): Promise<number>;
  /** `sha256` spares hashing it again. */
  finish(size: number, sha256?: string): Promise<FileRecord>;
  discard(): Promise<void>;
  /** Lets another load go on with it. */
  release?(): Promise<void>;
}

/** The files of one model. */
export interface Entry {
  readonly source: string;
  /** Undefined where there is none, or none that can be read. */
  readRecord(): Promise<EntryRecord | undefined>;
  writeRecord(record: EntryRecord): Promise<void>;
  /** Whether the file is still as it was stored. It brings `file.modified` up to date. */
  holds(name: string, file: FileRecord): Promise<boolean>;
  /** A read rejects with the code `changed` if the file is deleted or replaced meanwhile. */
  open(name: string, file: FileRecord): ByteSource;
  /** Goes on with what there is of this version, and drops the parts of others. */
  begin(name: string, version: string, size: number): Promise<PartialFile>;
  removeFile(name: string): Promise<void>;
  remove(): Promise<void>;
  byteLength(): Promise<number>;
  /** Where only one load at a time may write: resolves to the way to unlock, or to undefined if another has the lock. */
  lock?(): Promise<(() => Promise<void>) | undefined>;
  /** Where several may write: whether one does. */
  isInUse?(): Promise<boolean>;
  /** The files of an entry from nibblekit 0.1, which has no record. */
  unrecordedFiles?(): Promise<string[] | undefined>;
  /** Describes such a file as it is now. */
  describe?(name: string, version: string): Promise<FileRecord>;
}

export interface Store {
  entry(source: string): Entry;
  sources(): Promise<string[]>;
}

export const emptyRecord = (source: string): EntryRecord => ({
  format: 'nibblekit-cache',
  version: 1,
  source,
  complete: false,
  files: {},
  partial: [],
  absent: [],
});

/** A record that is damaged, or from a later release, counts as none: its files are fetched again. */
export function parseRecord(text: string): EntryRecord | undefined {
  try {
    const record = JSON.parse(text) as EntryRecord;
    const isSound =
      record.format === 'nibblekit-cache' &&
      record.version === 1 &&
      Object.values(record.files).every(({ size }) => size >= 0) &&
      [record.partial, record.absent].every(Array.isArray);
    return isSound ? record : undefined;
  } catch {
    return undefined;
  }
}
