import { PIECE_BYTES, readBytes, type ByteSource } from '../byte-source.js';
import { isSha256 } from '../hash.js';
import type { Download } from '../origin.js';
import { hasCode } from '../source-error.js';
import type { FileRecord, PartialFile } from './store.js';

/** What a file needs of its entry. */
export interface Keeper {
  /** Runs a change to the cache. Resolves to false where the cache takes no more, as when it is full. */
  change(step: () => Promise<void>): Promise<boolean>;
  /** Resolves to the stored file. */
  record(file: FileRecord): Promise<ByteSource>;
}

/** Downloads a file into a cache as far as it is read, so a model loads while it arrives and a refusal comes early. */
export class FillingFile implements ByteSource {
  readonly label: string;
  private stored: number;
  private whole?: ByteSource;
  private bypassesCache = false;

  constructor(
    private readonly download: Download,
    private readonly partial: PartialFile,
    private readonly keeper: Keeper,
  ) {
    this.label = download.source.label;
    this.stored = partial.resumesAt;
  }

  get size(): number {
    return this.download.source.size;
  }

  async readInto(target: Uint8Array, offset: number): Promise<number> {
    await this.fillTo(offset + target.length);
    if (!this.bypassesCache) {
      try {
        const wanted = target.subarray(0, Math.max(0, this.stored - offset));
        return await (this.whole ?? this.partial).readInto(wanted, offset);
      } catch {
        // Someone has deleted or replaced it, and the server still has it.
        this.bypassesCache = true;
      }
    }
    return this.download.source.readInto(target, offset);
  }

  close(): void {
    this.download.source.close();
  }

  async fillTo(end: number): Promise<void> {
    try {
      while (!this.bypassesCache && this.stored < Math.min(end, this.size)) await this.storePiece();
    } catch (error) {
      if (hasCode(error, 'changed')) await this.discard();
      throw error;
    }
    // A file with a hash waits for its verdict.
    if (!this.download.hash && this.stored >= this.size) await this.finish();
  }

  /** Enters the file in the cache, once all of it is stored and it is known to be sound. */
  async finish(): Promise<void> {
    if (this.whole || this.bypassesCache) return;
    this.close();
    const { hash } = this.download;
    this.bypassesCache = !(await this.keeper.change(async () => {
      const file = await this.partial.finish(this.size, isSha256(hash) ? hash : undefined);
      this.whole = await this.keeper.record({ ...file, checked: true });
    }));
  }

  /** Gives up an unfinished file. */
  async discard(): Promise<void> {
    if (this.whole) return;
    this.bypassesCache = true;
    await this.partial.discard().catch(() => {});
  }

  /** Leaves an unfinished file for a later load to go on with. */
  async release(): Promise<void> {
    this.close();
    if (!this.whole) await this.partial.release?.().catch(() => {});
  }

  private async storePiece(): Promise<void> {
    const piece = await readBytes(this.download.source, this.stored, PIECE_BYTES);
    if (piece.length === 0) return;
    this.bypassesCache = !(await this.keeper.change(() => this.partial.write(piece, this.stored)));
    this.stored += piece.length;
  }
}
