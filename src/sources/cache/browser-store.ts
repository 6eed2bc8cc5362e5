// A cache in a browser's Cache Storage. Under an address that is never fetched, it holds
//   SOURCE/record                 the entry's record
//   SOURCE/files/NAME/VERSION/N   piece N of a file
import type { ByteSource } from '../byte-source.js';
import { SourceError } from '../source-error.js';
import {
  type Entry,
  type EntryRecord,
  type FileRecord,
  parseRecord,
  type PartialFile,
  PIECE_BYTES,
  type Store,
} from './store.js';

const ROOT = 'https://nibblekit.invalid/';
const under = (...parts: string[]): string => ROOT + parts.map((part) => `${encodeURIComponent(part)}/`).join('');
const keysOf = async (cache: Cache, prefix: string): Promise<string[]> =>
  (await cache.keys()).map(({ url }) => url).filter((url) => url.startsWith(prefix));

class Pieces {
  /** Neighbouring reads mostly fall in one piece. */
  private last?: { index: number; bytes: Uint8Array };

  constructor(
    private readonly cache: Cache,
    private readonly prefix: string,
    private readonly label: string,
  ) {}

  /** How many there are from the first on, with no gap. */
  async count(): Promise<number> {
    const keys = new Set(await keysOf(this.cache, this.prefix));
    let count = 0;
    while (keys.has(this.prefix + count)) count++;
    return count;
  }

  async write(bytes: Uint8Array<ArrayBuffer>, offset: number): Promise<void> {
    const index = offset / PIECE_BYTES;
    await this.cache.put(this.prefix + index, new Response(bytes));
    this.last = { index, bytes };
  }

  async readInto(target: Uint8Array, offset: number): Promise<number> {
    for (let filled = 0; filled < target.length;) {
      const index = Math.floor((offset + filled) / PIECE_BYTES);
      const piece = this.last?.index === index ? this.last.bytes : await this.read(index);
      const bytes = piece.subarray((offset + filled) % PIECE_BYTES).subarray(0, target.length - filled);
      if (bytes.length === 0) throw await this.lost(index);
      target.set(bytes, filled);
      filled += bytes.length;
    }
    return target.length;
  }

  private async read(index: number): Promise<Uint8Array> {
    const response = await this.cache.match(this.prefix + index);
    const buffer = await response?.arrayBuffer().catch(() => undefined);
    return (this.last = { index, bytes: new Uint8Array(buffer ?? new ArrayBuffer(0)) }).bytes;
  }

  private async lost(index: number): Promise<SourceError> {
    await this.cache.delete(this.prefix + index);
    return new SourceError('changed', this.label, `the browser lost a part of its copy of ${this.label}`);
  }
}

class BrowserEntry implements Entry {
  private readonly recordKey: string;

  constructor(
    private readonly cache: Cache,
    readonly source: string,
  ) {
    this.recordKey = `${under(source)}record`;
  }

  async readRecord(): Promise<EntryRecord | undefined> {
    const response = await this.cache.match(this.recordKey);
    return response && parseRecord(await response.text());
  }

  writeRecord(record: EntryRecord): Promise<void> {
    return this.cache.put(this.recordKey, new Response(JSON.stringify(record)));
  }

  async holds(name: string, { size, version }: FileRecord): Promise<boolean> {
    return (await this.pieces(name, version).count()) * PIECE_BYTES >= size;
  }

  open(name: string, { size, version }: FileRecord): ByteSource {
    const pieces = this.pieces(name, version);
    return {
      label: name,
      size,
      readInto: (target, offset) => pieces.readInto(target.subarray(0, Math.max(0, size - offset)), offset),
      close() {},
    };
  }

  async begin(name: string, version: string): Promise<PartialFile> {
    await this.removeUnder(under(this.source, 'files', name), under(this.source, 'files', name, version));
    const pieces = this.pieces(name, version);
    return {
      // The last piece may be a short one.
      resumesAt: Math.max(0, (await pieces.count()) - 1) * PIECE_BYTES,
      write: (piece, offset) => pieces.write(piece, offset),
      readInto: (target, offset) => pieces.readInto(target, offset),
      finish: (size) => Promise.resolve({ size, version }),
    };
  }

  removeFile(name: string): Promise<void> {
    return this.removeUnder(under(this.source, 'files', name));
  }

  remove(): Promise<void> {
    return this.removeUnder(under(this.source));
  }

  async byteLength(): Promise<number> {
    const { files = {}, partial = [] } = (await this.readRecord()) ?? {};
    let bytes = Object.values(files).reduce((sum, { size }) => sum + size, 0);
    for (const name of partial)
      bytes += (await keysOf(this.cache, under(this.source, 'files', name))).length * PIECE_BYTES;
    return bytes;
  }

  private pieces(name: string, version: string): Pieces {
    return new Pieces(this.cache, under(this.source, 'files', name, version), name);
  }

  private async removeUnder(prefix: string, except?: string): Promise<void> {
    const keys = (await keysOf(this.cache, prefix)).filter((key) => !except || !key.startsWith(except));
    await Promise.all(keys.map((key) => this.cache.delete(key)));
  }
}

export async function browserStore(name = 'nibblekit'): Promise<Store> {
  if (!globalThis.caches) throw new Error('a browser keeps files only for pages on https or localhost');
  const cache = await caches.open(name);
  return {
    entry: (source) => new BrowserEntry(cache, source),
    sources: async () =>
      (await keysOf(cache, ROOT))
        .filter((key) => key.endsWith('/record'))
        .map((key) => decodeURIComponent(key.slice(ROOT.length, -'/record'.length))),
  };
}
