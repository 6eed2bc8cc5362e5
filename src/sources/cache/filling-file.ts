import { readBytes, type ByteSource } from '../byte-source.js';
import type { Download } from '../origin.js';
import { hasCode, SourceError } from '../source-error.js';
import { PIECE_BYTES, type FileRecord, type PartialFile } from './store.js';

/** What a file needs of its entry. */
export interface Keeper {
  /** Runs a change to the cache. Resolves to false where the cache takes no more, as when it is full. */
  change(step: () => Promise<void>): Promise<boolean>;
  record(file: FileRecord): Promise<void>;
  discard(): Promise<void>;
}

/** Downloads a file into a cache as far as it is read, so a model loads while it arrives and a refusal comes early. */
export class FillingFile implements ByteSource {
  readonly label: string;
  private stored: number;
  private isWhole = false;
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
    if (this.bypassesCache) return this.download.source.readInto(target, offset);
    return this.partial.readInto(target.subarray(0, Math.max(0, this.stored - offset)), offset);
  }

  close(): void {
    this.download.source.close();
  }

  async fillTo(end: number): Promise<void> {
    try {
      while (!this.isWhole && !this.bypassesCache && (this.stored < end || this.stored >= this.size)) {
        await this.storePiece();
      }
    } catch (error) {
      if (hasCode(error, 'changed')) await this.keeper.discard();
      throw error;
    }
  }

  private async storePiece(): Promise<void> {
    const piece = await readBytes(this.download.source, this.stored, PIECE_BYTES);
    let file: FileRecord | undefined;
    this.bypassesCache = !(await this.keeper.change(async () => {
      if (piece.length > 0) await this.partial.write(piece, this.stored);
      this.stored += piece.length;
      if (this.stored >= this.size) file = await this.partial.finish(this.size);
    }));
    if (!file) return;
    const { sha256 = file.sha256 } = this.download;
    if (file.size !== this.size || sha256 !== (file.sha256 ?? sha256)) {
      throw new SourceError(
        'changed',
        this.label,
        `${this.label} arrived damaged: its size or SHA-256 is not the hub's`,
      );
    }
    this.isWhole = true;
    this.close();
    await this.keeper.record(file);
  }
}
