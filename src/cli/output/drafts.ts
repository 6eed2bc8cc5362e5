// A file is written as NAME.PID.partial, and takes its name once it is whole. No draft outlasts its process, unless that
// is killed outright; then the next run that writes NAME removes it.
import { readdirSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { isRead } from './overlap.js';

const DRAFT_NAME = /^(.+)\.(\d{1,10})\.partial$/s;
const ENDING_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** A name may have 255 bytes, and a UTF-16 unit takes up to 3. */
const MOST_NAME_UNITS = 78;

interface Leftover {
  path: string;
  /** Of the file that it was to become. */
  name: string;
}

function isAnotherProcess(pid: number): boolean {
  try {
    // Signal 0 only asks whether the process exists.
    return pid !== process.pid && process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

function ifAllowed<Result>(attempt: () => Result): Result | undefined {
  try {
    return attempt();
  } catch {
    return undefined;
  }
}

function findLeftovers(folder: string): Leftover[] {
  return (ifAllowed(() => readdirSync(folder)) ?? []).flatMap((entry) => {
    const [, name, pid] = DRAFT_NAME.exec(entry) ?? [];
    return name && !isAnotherProcess(Number(pid)) ? [{ path: join(folder, entry), name }] : [];
  });
}

const remove = (path: string): void => ifAllowed(() => rmSync(path));

/** Removes what killed runs left of the files whose names `isOwn` accepts. */
export function removeLeftovers(folder: string, isOwn: (name: string) => boolean, found = findLeftovers(folder)): void {
  for (const { path, name } of found) if (isOwn(name) && !isRead(path)) remove(path);
}

/** The drafts of one write. Dispose of it, whether or not they took their names. */
export class Drafts {
  private readonly paths: string[] = [];
  /** By folder, since one may get thousands of files. */
  private readonly leftovers = new Map<string, Leftover[]>();

  constructor() {
    process.once('exit', this.dispose);
    for (const signal of ENDING_SIGNALS) process.once(signal, this.endBy);
  }

  /** A free path in the same folder, from which a rename is atomic. */
  pathFor(target: string): string {
    const [folder, name] = [dirname(target), basename(target).slice(-MOST_NAME_UNITS)];
    if (!this.leftovers.has(folder)) this.leftovers.set(folder, findLeftovers(folder));
    removeLeftovers(folder, (other) => other === name, this.leftovers.get(folder));
    const path = join(folder, `${name}.${process.pid}.partial`);
    this.paths.push(path);
    return path;
  }

  readonly dispose = (): void => {
    process.off('exit', this.dispose);
    for (const signal of ENDING_SIGNALS) process.off(signal, this.endBy);
    this.paths.forEach(remove);
  };

  private readonly endBy = (signal: NodeJS.Signals): void => {
    this.dispose();
    process.kill(process.pid, signal);
  };
}
