import { PIECE_BYTES } from '../byte-source.js';
import { SourceError } from '../source-error.js';

/** Pieces are looked for this many at a time. A file ends where so many in a row are absent. */
const BATCH = 64;

/** One version of a file in Cache Storage: piece N has the address `prefix` + N. */
export class Pieces {
  /** Neighbouring reads mostly fall in one piece. */
  private last?: { index: number; bytes: Uint8Array };

  constructor(
    private readonly cache: Cache,
    readonly prefix: string,
    private readonly label = prefix,
  ) {}

  /** How many there are from the first on, with no gap. */
  async count(): Promise<number> {
    for (let first = 0; ; first += BATCH) {
      const gap = (await this.presence(first)).indexOf(false);
      if (gap >= 0) return first + gap;
    }
  }

  /**
   * From the last to the first, so that what an interruption leaves can be found again. Resolves to an index that is at
   * most a batch before where the file ended.
   */
  async remove(first = 0): Promise<number> {
    let end = first;
    while ((await this.presence(end)).includes(true)) end += BATCH;
    for (let at = end - BATCH; at >= first; at -= BATCH) {
      await Promise.all(this.batch(at).map((key) => this.cache.delete(key)));
    }
    return Math.max(first, end - BATCH);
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

  private batch(first: number): string[] {
    return Array.from({ length: BATCH }, (_, i) => this.prefix + (first + i));
  }

  private presence(first: number): Promise<boolean[]> {
    return Promise.all(this.batch(first).map(async (key) => (await this.cache.keys(key)).length > 0));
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
