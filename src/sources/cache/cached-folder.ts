import type { ByteSource, Folder } from '../byte-source.js';
import type { Access, Download, Origin } from '../origin.js';
import { hasCode, MissingFileError, SourceError } from '../source-error.js';
import { FillingFile } from './filling-file.js';
import { checkOldEntry, isOldFileSound } from './old-entry.js';
import { emptyRecord, type Entry, type EntryRecord, type FileRecord } from './store.js';

/** Enough of a file to learn its version, where the cache may hold its start already. */
const CONFIRMING_BYTES = 1024;

/** A folder on a server, seen through a cache. A complete entry needs no request, and stays at its commit. */
export class CachedFolder implements Folder {
  readonly label: string;
  private record: EntryRecord;
  /** An old entry that the hub could not confirm is used as it is. */
  private isUnconfirmed = false;
  private hasFailed = false;
  private isReadOnly: boolean;
  private wasComplete = false;
  private unlock?: () => Promise<void>;
  private readonly filling = new Map<string, FillingFile>();
  /** What this load reads from the server, with or without storing it. */
  private readonly downloads = new Map<string, ByteSource>();
  /** The files that this load has found on the server. */
  private readonly confirmed = new Set<string>();

  private constructor(
    private readonly origin: Origin,
    private readonly entry: Entry,
    private readonly access: Access,
  ) {
    this.label = origin.label;
    this.record = emptyRecord(entry.source);
    this.isReadOnly = access.isReadOnly;
  }

  static async open(origin: Origin, entry: Entry, access: Access): Promise<CachedFolder> {
    const folder = new CachedFolder(origin, entry, access);
    if (!access.isReadOnly && entry.lock) {
      folder.unlock = await entry.lock();
      folder.isReadOnly = !folder.unlock;
    }
    try {
      const record = await entry.readRecord();
      await (record ? folder.take(record) : folder.takeOldEntry());
      return folder;
    } catch (error) {
      await folder.close();
      throw error;
    }
  }

  async open(name: string): Promise<ByteSource> {
    const { complete, files, absent } = this.record;
    const file = Object.hasOwn(files, name) ? files[name] : undefined;
    if (complete && file) return this.entry.open(name, file);
    if (this.isUnconfirmed || (complete && absent.includes(name))) {
      throw new MissingFileError(name, `there is no ${name} in ${this.label}`);
    }
    const known = this.downloads.get(name);
    if (known) return known;
    const download = await this.download(name);
    if (download.isLocal) return download.source;
    if (!file?.checked || file.version !== download.version) return this.beginToStore(name, download);
    download.source.close();
    return this.entry.open(name, file);
  }

  /** After a load that succeeded: fetches the bytes that it did not need, and marks the entry complete. */
  async keep(): Promise<void> {
    for (const file of this.filling.values()) await file.fillTo(Infinity);
    // Half a model would only fill the quota.
    if (this.hasFailed) return this.filling.size > 0 ? this.drop() : undefined;
    if (this.record.complete || this.record.partial.some((name) => this.filling.has(name))) return;
    if (Object.keys(this.record.files).length === 0) return;
    // What an interrupted load left, and this one did not open, may be of another commit.
    for (const name of [...Object.keys(this.record.files), ...this.record.partial]) {
      if (!this.confirmed.has(name)) await this.discard(name);
    }
    this.record.complete = true;
    await this.save();
  }

  /** After a load that failed with its download unfinished: damage in what came so far might fail the next one too. */
  async dropUnfinished(): Promise<void> {
    for (const file of this.filling.values()) await file.discard();
  }

  /** After a load that failed for what was in the files: gives up those that no load has proved good. */
  async drop(): Promise<void> {
    if (this.isReadOnly) return;
    await this.dropUnfinished();
    const dropWhole = async () => {
      if (this.record.complete) for (const name of this.filling.keys()) await this.discard(name);
      else if (!(await this.isCompletedByAnother()) && !(await this.entry.isInUse?.())) await this.entry.remove();
    };
    await dropWhole().catch(() => {});
  }

  async close(): Promise<void> {
    for (const file of this.filling.values()) await file.release();
    await this.unlock?.();
  }

  private note(note: string): void {
    this.access.options.onNote?.(note);
  }

  private async take(record: EntryRecord): Promise<void> {
    const asStored = JSON.stringify(record);
    this.wasComplete = record.complete;
    if (record.complete) this.origin.pin?.(record.commit);
    for (const [name, file] of Object.entries(record.files)) {
      if ((await this.entry.holds(name, file)) && (await this.isSound(name, file))) continue;
      this.note(`the cached ${name} is damaged or gone, and is fetched again`);
      delete record.files[name];
      record.complete = false;
    }
    this.record = record;
    if (!record.complete) {
      this.origin.pin?.(undefined);
      Object.assign(record, { absent: [], commit: undefined });
    } else if (!this.isReadOnly && JSON.stringify(record) !== asStored) {
      // This only spares the next load some hashing, so a cache that cannot be written needs no note.
      await this.entry.writeRecord(record).catch(() => {});
    }
  }

  private async isSound(name: string, file: FileRecord): Promise<boolean> {
    try {
      if (!file.checked && this.origin.isOnHub && !(await isOldFileSound(this.entry, name, file, this.origin))) {
        // Otherwise its download would go on from the damaged pieces.
        await this.change(() => this.entry.removeFile(name));
        return false;
      }
      file.checked = true;
    } catch (error) {
      this.passUnchecked(name, error);
    }
    return true;
  }

  /** What is cached still loads while the hub cannot be asked about it. */
  private passUnchecked(name: string, error: unknown): void {
    if (!(error instanceof SourceError)) throw error;
    if (error.code !== 'offline') this.note(`using the cached ${name} unchecked: ${error.message}`);
  }

  private async takeOldEntry(): Promise<void> {
    const { entry } = this;
    const names = await entry.unrecordedFiles?.();
    if (!names) return;
    try {
      this.record = await checkOldEntry(entry, names, this.origin);
      if (!this.record.complete) this.note(`the cached ${entry.source} is not as on the hub, and is fetched again`);
      await this.save();
    } catch (error) {
      this.passUnchecked(entry.source, error);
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
        record: async (whole) => {
          this.record.files[name] = whole;
          setPartial(false);
          await this.save();
          return this.entry.open(name, whole);
        },
      });
      this.filling.set(name, file);
    });
    const file = this.filling.get(name);
    const onVerdict = file && ((isSound: boolean) => (isSound ? file.finish() : file.discard()));
    const checked = await this.access.checks.watch(file ?? source, download.hash, onVerdict);
    this.downloads.set(name, checked);
    return checked;
  }

  private async discard(name: string): Promise<void> {
    delete this.record.files[name];
    this.record.partial = this.record.partial.filter((other) => other !== name);
    await this.change(() => this.entry.removeFile(name));
    await this.save();
  }

  private async save(): Promise<void> {
    this.record.commit ??= this.origin.commit?.();
    if (!this.record.complete && (await this.isCompletedByAnother())) return;
    await this.change(() => this.entry.writeRecord(this.record));
  }

  private async isCompletedByAnother(): Promise<boolean> {
    return !this.wasComplete && Boolean((await this.entry.readRecord())?.complete);
  }

  private async change(step: () => Promise<void>): Promise<boolean> {
    if (this.isReadOnly || this.hasFailed) return false;
    try {
      await step();
    } catch (error) {
      this.hasFailed = true;
      this.note(cacheFailureNote(error));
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
