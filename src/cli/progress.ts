import { printable } from '../common/table.js';

const BAR_WIDTH = 24;
const REDRAW_MS = 80;
const LOG_MS = 3000;

/** A line for people, kept apart from the result on stdout. */
export const note = (line: string): void => void process.stderr.write(`${line}\n`);

/** Progress on stderr: a bar on a terminal, an occasional line in a log. */
export class Progress {
  private shownAt = -Infinity;

  update(label: string, done: number, total: number): void {
    const { isTTY, columns } = process.stderr;
    if (performance.now() - this.shownAt < (isTTY ? REDRAW_MS : LOG_MS)) return;
    this.shownAt = performance.now();
    const share = total > 0 ? Math.min(done / total, 1) : 0;
    const bar = '#'.repeat(Math.round(share * BAR_WIDTH)).padEnd(BAR_WIDTH, '.');
    const line = `[${bar}] ${String(Math.floor(100 * share)).padStart(3)}% ${printable(label)}`;
    process.stderr.write(isTTY ? `\r\x1b[K${line.slice(0, (columns || 80) - 1)}` : `${line}\n`);
  }

  clear(): void {
    if (process.stderr.isTTY) process.stderr.write('\r\x1b[K');
  }
}
