import { PIECE_BYTES, readBytes, type ByteSource } from './byte-source.js';
import { Digest, isSha256 } from './hash.js';
import { SourceError } from './source-error.js';

/** Loaders go back a little, as from the end of a header to the first tensor. */
const RECENT_PIECES = 8;

export interface CheckOptions {
  signal?: AbortSignal;
  /** Told once the whole file is hashed, before any reader hears of it. */
  onVerdict?(isSound: boolean): Promise<void>;
}

/**
 * Hashes a file while it is read, in pieces from front to back. Bytes are handed out before the verdict is in, but
 * always the very bytes that are hashed: what a reader skips is read anyway, and a piece that is read again must
 * hash as it did the first time.
 */
export class CheckedSource implements ByteSource {
  readonly label: string;
  /** Item i is of the pieces before piece i. */
  private readonly digests: Digest[] = [];
  private readonly recent = new Map<number, Uint8Array>();
  private isHashed = false;
  /** It is thrown again by every later call, so a reader that passes over it cannot hide it. */
  private damage?: SourceError;
  private lastCall: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly source: ByteSource,
    private readonly hash: string,
    private readonly options: CheckOptions = {},
  ) {
    this.label = source.label;
  }

  get size(): number {
    return this.source.size;
  }

  get isMostlyRead(): boolean {
    return this.isHashed || 2 * this.hashedPieces * PIECE_BYTES >= this.size;
  }

  readInto(target: Uint8Array, offset: number): Promise<number> {
    return this.inTurn(async () => {
      let filled = 0;
      while (filled < target.length && offset + filled < this.size) {
        const piece = await this.piece(Math.floor((offset + filled) / PIECE_BYTES));
        const bytes = piece.subarray((offset + filled) % PIECE_BYTES).subarray(0, target.length - filled);
        if (bytes.length === 0) break;
        target.set(bytes, filled);
        filled += bytes.length;
      }
      return filled;
    });
  }

  /** Reads the rest, and rejects if the file is damaged. */
  finish(): Promise<void> {
    return this.inTurn(async () => {
      while (!this.isHashed) await this.hashNextPiece();
      this.recent.clear();
      this.close();
    });
  }

  close(): void {
    this.source.close();
  }

  private get hashedPieces(): number {
    return Math.max(0, this.digests.length - 1);
  }

  private inTurn<T>(call: () => Promise<T>): Promise<T> {
    const run = () => (this.damage ? Promise.reject(this.damage) : call());
    return (this.lastCall = this.lastCall.then(run, run));
  }

  private async piece(index: number): Promise<Uint8Array> {
    while (!this.isHashed && this.hashedPieces <= index) await this.hashNextPiece();
    if (index >= this.hashedPieces) return new Uint8Array(0);
    return this.remember(index, this.recent.get(index) ?? (await this.readAgain(index)));
  }

  private readPiece(index: number): Promise<Uint8Array> {
    this.options.signal?.throwIfAborted();
    return readBytes(this.source, index * PIECE_BYTES, PIECE_BYTES);
  }

  private async hashNextPiece(): Promise<void> {
    const index = this.hashedPieces;
    const piece = this.remember(index, await this.readPiece(index));
    if (index === 0) {
      // A blob id starts with the size, which some servers tell only by coming to an end.
      for (let next = 1; this.size === Infinity && !isSha256(this.hash); next++) await this.readPiece(next);
      this.digests.push(Digest.start(this.hash, this.size));
    }
    const digest = this.digests[index].extended(piece);
    this.digests.push(digest);
    if (piece.length === PIECE_BYTES && (index + 1) * PIECE_BYTES < this.size) return;
    this.isHashed = true;
    const isSound = digest.hashes().includes(this.hash);
    if (!isSound) this.damage = this.damaged();
    await this.options.onVerdict?.(isSound);
    if (this.damage) throw this.damage;
  }

  private async readAgain(index: number): Promise<Uint8Array> {
    const piece = await this.readPiece(index);
    const [hash] = this.digests[index].extended(piece).hashes();
    if (hash !== this.digests[index + 1].hashes()[0]) throw (this.damage = this.damaged());
    return piece;
  }

  private remember(index: number, piece: Uint8Array): Uint8Array {
    this.recent.delete(index);
    this.recent.set(index, piece);
    if (this.recent.size > RECENT_PIECES) this.recent.delete(this.recent.keys().next().value!);
    return piece;
  }

  private damaged(): SourceError {
    const kind = isSha256(this.hash) ? 'SHA-256' : 'git blob id';
    return new SourceError('changed', this.label, `${this.label} arrived damaged: its ${kind} is not the hub's`);
  }
}

/** For a file that is on this machine. One that vanishes meanwhile does not have the hash. */
export async function hasHash(source: ByteSource, hash: string, signal?: AbortSignal): Promise<boolean> {
  try {
    await new CheckedSource(source, hash, { signal }).finish();
    return true;
  } catch (error) {
    if (error instanceof SourceError) return false;
    throw error;
  }
}
