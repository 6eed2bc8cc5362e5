// The results of a run so far, in a file of the cache folder, so that the same command goes on where it was interrupted.
// Each line is JSON of its own. A key holds a fingerprint of the model's logits, so a stale line is never used.
import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { cacheFolder } from '../sources/cache/disk-store.js';
import { fingerprint } from '../numerics/fingerprint.js';
import type { ResultCache } from '../numerics/index.js';
import { noteOwnFolder } from './output/overlap.js';
import { note } from './progress.js';

const HEADING = { format: 'nibblekit-progress', version: 1 };

function parseLine(line: string): [key: string, value: string][] {
  try {
    const { format, version, key, value } = JSON.parse(line) as Record<string, string | number>;
    return format === HEADING.format && version === HEADING.version ? [[key as string, value as string]] : [];
  } catch {
    // The line that was being written when the run ended.
    return [];
  }
}

export class Journal implements ResultCache {
  private readonly path: string;
  private readonly results = new Map<string, string>();
  private canWrite = true;

  /** `run` is whatever tells this run from others. */
  constructor(run: unknown) {
    this.path = join(cacheFolder(), '.progress', `${fingerprint(run)}.jsonl`);
    noteOwnFolder(dirname(this.path), 'the results of unfinished runs');
    if (existsSync(this.path)) this.results = new Map(readFileSync(this.path, 'utf8').split('\n').flatMap(parseLine));
    if (this.results.size > 0) note(`Resuming, with ${this.results.size} results of an unfinished run in ${this.path}`);
  }

  get(key: string): string | undefined {
    return this.results.get(key);
  }

  set(key: string, value: string): void {
    this.results.set(key, value);
    if (!this.canWrite) return;
    try {
      mkdirSync(dirname(this.path), { recursive: true });
      appendFileSync(this.path, `\n${JSON.stringify({ ...HEADING, key, value })}`);
    } catch (error) {
      this.canWrite = false;
      note(`If this run is interrupted, it cannot be resumed: ${(error as Error).message}`);
    }
  }

  /** Once the results are where the user asked for them. */
  remove(): void {
    if (existsSync(this.path)) rmSync(this.path, { force: true });
  }
}
