// A cache in a browser's Cache Storage. Under an address that is never fetched, it holds
//   SOURCE/record                 the entry's record
//   SOURCE/files/NAME/VERSION/N   piece N of a file
import { PIECE_BYTES, type ByteSource } from '../byte-source.js';
import { BrowserIndex, ROOT } from './browser-index.js';
import { Pieces } from './browser-pieces.js';
import { type Entry, type EntryRecord, type FileRecord, parseRecord, type PartialFile, type Store } from './store.js';

const under = (...parts: string[]): string => ROOT + parts.map((part) => `${encodeURIComponent(part)}/`).join('');

class BrowserEntry implements Entry {
  private readonly recordKey: string;

  constructor(
    private readonly cache: Cache,
    private readonly index: BrowserIndex,
    private readonly storeName: string,
    readonly source: string,
  ) {
    this.recordKey = `${under(source)}record`;
  }

  async readRecord(): Promise<EntryRecord | undefined> {
    const response = await this.cache.match(this.recordKey);
    return response && parseRecord(await response.text());
  }

  async writeRecord(record: EntryRecord): Promise<void> {
    for (const key of [this.recordKey, ...this.prefixesIn(record)]) await this.index.add(key);
    await this.cache.put(this.recordKey, new Response(JSON.stringify(record)));
  }

  /** Tabs share the pieces of a file, so one could write damaged bytes over those that another has checked. */
  async lock(): Promise<(() => Promise<void>) | undefined> {
    // In a Cache that is too long to list, an entry from before the index is found only by its name.
    if ((await this.cache.keys(this.recordKey)).length > 0) await this.index.add(this.recordKey).catch(() => {});
    return new Promise((resolve, reject) => {
      const held: Promise<unknown> = navigator.locks
        .request(`${this.storeName} ${this.recordKey}`, { ifAvailable: true }, (lock) => {
          if (!lock) return resolve(undefined);
          return new Promise<void>((unlock) => resolve(async () => void (unlock(), await held)));
        })
        .catch(reject);
    });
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
    const pieces = this.pieces(name, version);
    await this.removeUnder(under(this.source, 'files', name), pieces.prefix);
    await this.index.add(pieces.prefix);
    return {
      // The last piece may be a short one.
      resumesAt: Math.max(0, (await pieces.count()) - 1) * PIECE_BYTES,
      write: async (piece, offset) => {
        // Nothing would ever find pieces that are written after that.
        if (!(await this.index.has(pieces.prefix))) throw new Error('it was deleted during its download');
        await pieces.write(piece, offset);
      },
      readInto: (target, offset) => pieces.readInto(target, offset),
      finish: (size) => Promise.resolve({ size, version }),
      discard: () => this.removeUnder(pieces.prefix),
    };
  }

  removeFile(name: string): Promise<void> {
    return this.removeUnder(under(this.source, 'files', name));
  }

  async remove(): Promise<void> {
    await this.removeUnder(under(this.source, 'files'));
    await this.cache.delete(this.recordKey);
    await this.index.delete(this.recordKey);
  }

  async byteLength(): Promise<number> {
    const { files = {}, partial = [] } = (await this.readRecord()) ?? {};
    let bytes = Object.values(files).reduce((sum, { size }) => sum + size, 0);
    for (const name of partial) {
      for (const prefix of await this.index.keysUnder(under(this.source, 'files', name))) {
        bytes += (await new Pieces(this.cache, prefix).count()) * PIECE_BYTES;
      }
    }
    return bytes;
  }

  private pieces(name: string, version: string): Pieces {
    return new Pieces(this.cache, under(this.source, 'files', name, version), name);
  }

  private prefixesIn(record: EntryRecord | undefined): string[] {
    return Object.entries(record?.files ?? {}).map(([name, { version }]) => this.pieces(name, version).prefix);
  }

  private async removeUnder(start: string, except?: string): Promise<void> {
    // The record still names the files of an entry that the index lacks.
    for (const prefix of new Set([
      ...(await this.index.keysUnder(start)),
      ...this.prefixesIn(await this.readRecord()),
    ])) {
      if (!prefix.startsWith(start) || prefix === except) continue;
      const pieces = new Pieces(this.cache, prefix);
      const nearEnd = await pieces.remove();
      await this.index.delete(prefix);
      // Until then, a download in another tab could add more.
      await pieces.remove(nearEnd);
    }
  }
}

export async function browserStore(name = 'nibblekit'): Promise<Store> {
  if (!globalThis.caches) throw new Error('a browser keeps files only for pages on https or localhost');
  const cache = await caches.open(name);
  const index = await BrowserIndex.open(cache, name);
  return {
    entry: (source) => new BrowserEntry(cache, index, name, source),
    async sources() {
      const sources = [];
      for (const key of await index.keysUnder(ROOT)) {
        // A page may have deleted the Cache, and left the index.
        const isRecord = key.endsWith('/record') && (await cache.keys(key)).length > 0;
        if (isRecord) sources.push(decodeURIComponent(key.slice(ROOT.length, -'/record'.length)));
      }
      return sources;
    },
  };
}
