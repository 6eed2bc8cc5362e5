import type { ByteSource, Folder } from '../byte-source.js';
import type { Download, Origin } from '../origin.js';
import { hasCode, MissingFileError, SourceError } from '../source-error.js';
import type { SourceOptions } from '../source-options.js';
import { FillingFile } from './filling-file.js';
import { checkOldEntry } from './old-entry.js';
import { emptyRecord, type Entry, type EntryRecord } from './store.js';

/** Enough of a file to learn its version, where the cache may hold its start already. */
const CONFIRMING_BYTES = 1024;

/** A folder on a server, seen through a cache. A complete entry needs no request, and stays at its commit. */
export class CachedFolder implements Folder {
  readonly label: string;
  private record: EntryRecord;
  /** An old entry that the hub could not confirm is used as it is. */
  private isUnconfirmed = false;
  private hasFailed = false;
  private readonly filling = new Map<string, FillingFile>();
  /** The files that this load has found on the server. */
  private readonly confirmed = new Set<string>();

  private constructor(
    private readonly origin: Origin,
    private readonly entry: Entry,
    private readonly options: SourceOptions,
    private readonly isReadOnly: boolean,
  ) {
    this.label = origin.label;
    this.record = emptyRecord(entry.source);
  }

  static async open(origin: Origin, entry: Entry, options: SourceOptions, isReadOnly: boolean): Promise<CachedFolder> {
    const folder = new CachedFolder(origin, entry, options, isReadOnly);
    const record = await entry.readRecord();
    await (record ? folder.take(record) : folder.takeOldEntry());
    return folder;
  }

  async open(name: string): Promise<ByteSource> {
    const { complete, files, absent } = this.record;
    const file = Object.hasOwn(files, name) ? files[name] : undefined;
    if (complete && file) return this.entry.open(name, file);
    if (this.isUnconfirmed || (complete && absent.includes(name))) {
      throw new MissingFileError(name, `there is no ${name} in ${this.label}`);
    }
    const known = this.filling.get(name);
    if (known) return known;
    const download = await this.download(name);
    if (download.isLocal) return download.source;
    if (!file || file.version !== download.version) return this.beginToStore(name, download);
    download.source.close();
    return this.entry.open(name, file);
  }

  /** After a load that succeeded: fetches the bytes that it did not need, and marks the entry complete. */
  async keep(): Promise<void> {
    for (const file of this.filling.values()) await file.fillTo(Infinity);
    // Half a model would only fill the quota.
    if (this.hasFailed) return this.filling.size > 0 ? this.drop() : undefined;
    if (this.record.complete || Object.keys(this.record.files).length === 0) return;
    // What an interrupted load left, and this one did not open, may be of another commit.
    for (const name of [...Object.keys(this.record.files), ...this.record.partial]) {
      if (!this.confirmed.has(name)) await this.discard(name);
    }
    this.record.complete = true;
    await this.save();
  }

  /** After a load that failed for what was in the files: gives up those that no load has proved good. */
  async drop(): Promise<void> {
    if (this.isReadOnly) return;
    const removals = this.record.complete
      ? [...this.filling.keys()].map((name) => this.discard(name))
      : [this.entry.remove()];
    await Promise.allSettled(removals);
  }

  close(): void {
    for (const file of this.filling.values()) file.close();
  }

  private async take(record: EntryRecord): Promise<void> {
    for (const [name, file] of Object.entries(record.files)) {
      if (await this.entry.holds(name, file)) continue;
      this.options.onNote?.(`the cached ${name} is damaged or gone, and is fetched again`);
      delete record.files[name];
      record.complete = false;
    }
    if (record.complete) this.origin.pin?.(record.commit);
    else Object.assign(record, { absent: [], commit: undefined });
    this.record = record;
  }

  private async takeOldEntry(): Promise<void> {
    const { entry, options } = this;
    const names = await entry.unrecordedFiles?.();
    if (!names) return;
    try {
      this.record = await checkOldEntry(entry, names, this.origin);
      if (!this.record.complete)
        options.onNote?.(`the cached ${entry.source} is not as on the hub, and is fetched again`);
      await this.save();
    } catch (error) {
      if (!(error instanceof SourceError)) throw error;
      if (error.code !== 'offline') options.onNote?.(`using the cached ${entry.source} unchecked: ${error.message}`);
      for (const name of names) this.record.files[name] = await entry.describe!(name, 'unknown');
      this.isUnconfirmed = this.record.complete = true;
    }
  }

  private async download(name: string): Promise<Download> {
    try {
      const hasBegun = name in this.record.files || this.record.partial.includes(name);
      const download = await this.origin.download(name, hasBegun ? { rangeBytes: CONFIRMING_BYTES } : {});
      this.confirmed.add(name);
      return download;
    } catch (error) {
      if (error instanceof MissingFileError && error.isCertain) {
        this.record.absent.push(name);
        if (this.record.complete) await this.save();
      }
      // A model that has loaded without this file still loads with no network.
      if (this.record.complete && hasCode(error, 'unreachable', 'stalled', 'cors')) {
        throw new MissingFileError(error.file, error.message, { presumedFrom: error });
      }
      throw error;
    }
  }

  private async beginToStore(name: string, download: Download): Promise<ByteSource> {
    const { source, version = `unknown ${Math.random()}` } = download;
    const setPartial = (isPartial: boolean) => {
      this.record.partial = this.record.partial.filter((other) => other !== name).concat(isPartial ? [name] : []);
    };
    delete this.record.files[name];
    setPartial(true);
    await this.save();
    await this.change(async () => {
      const file = new FillingFile(download, await this.entry.begin(name, version, source.size), {
        change: (step) => this.change(step),
        discard: () => this.discard(name),
        record: (whole) => {
          this.record.files[name] = whole;
          setPartial(false);
          return this.save();
        },
      });
      this.filling.set(name, file);
    });
    return this.filling.get(name) ?? source;
  }

  private async discard(name: string): Promise<void> {
    delete this.record.files[name];
    this.record.partial = this.record.partial.filter((other) => other !== name);
    await this.change(() => this.entry.removeFile(name));
    await this.save();
  }

  private async save(): Promise<void> {
    this.record.commit ??= this.origin.commit?.();
    await this.change(() => this.entry.writeRecord(this.record));
  }

  private async change(step: () => Promise<void>): Promise<boolean> {
    if (this.isReadOnly || this.hasFailed) return false;
    try {
      await step();
    } catch (error) {
      this.hasFailed = true;
      this.options.onNote?.(cacheFailureNote(error));
    }
    return !this.hasFailed;
  }
}

export function cacheFailureNote(error: unknown): string {
  const { name, code, message } = error as Error & { code?: unknown };
  const isFull = name === 'QuotaExceededError' || code === 'ENOSPC' || code === 'EDQUOT';
  const cause = isFull ? 'the storage quota is full' : message;
  return `the model cannot be cached, and will be downloaded again next time: ${cause}`;
}
