import type { ByteSource } from './byte-source.js';
import { CheckedSource, type CheckOptions } from './checked-source.js';

/** The hash checks of one load. Every download passes through `watch`, so no loader has to know of them. */
export class Checks {
  private readonly sources: CheckedSource[] = [];
  private isOver = false;

  constructor(private readonly signal?: AbortSignal) {}

  /** A file that is opened after its load has resolved is checked whole, before any of it is handed out. */
  async watch(source: ByteSource, hash?: string, onVerdict?: CheckOptions['onVerdict']): Promise<ByteSource> {
    if (!hash) return source;
    const checked = new CheckedSource(source, hash, { signal: this.signal, onVerdict });
    if (this.isOver) await checked.finish();
    else this.sources.push(checked);
    return checked;
  }

  /** Rejects unless every file that was opened has its hash. */
  async finish(): Promise<void> {
    this.isOver = true;
    for (const source of this.sources) await source.finish();
  }

  /** After a failure that damage might explain. A model that was refused from its headers is not downloaded for this. */
  async finishMostlyRead(): Promise<void> {
    for (const source of this.sources) if (source.isMostlyRead) await source.finish();
  }

  close(): void {
    for (const source of this.sources.splice(0)) source.close();
  }
}
