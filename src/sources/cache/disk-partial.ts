// The start of a file in a cache's folder. No two loads write to the same one, so damage that reaches one load
// reaches no other, and they need no lock.
//   FILE.VERSION_PID_RANDOM.partial   a load of the process PID writes to it
//   FILE.VERSION.partial              a load has left it for the next
import { fileSource, fileSystem, namesIn, paths, statIfPresent } from '../disk.js';

/** A process id may be another machine's, or have been given out again, so silence also ends a claim. */
const LONGEST_SILENCE_MS = 600_000;

interface Found {
  path: string;
  size: number;
  isInUse: boolean;
}

function isRunning(pid: number, since: number): boolean {
  const { process } = globalThis;
  // In a container, each run may have the same id.
  if (pid === process.pid) return since >= Date.now() - 1000 * process.uptime();
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as { code?: string }).code === 'EPERM';
  }
}

/** The partial files of the file at `whole`, longest first. */
export async function partialsOf(whole: string): Promise<Found[]> {
  const found: Found[] = [];
  for (const name of await namesIn(paths().dirname(whole))) {
    const path = paths().join(whole, '..', name);
    const parts = path.startsWith(whole) && /^\.[\da-f]+(?:_(\d+)_\w+)?\.partial$/.exec(path.slice(whole.length));
    const status = parts && (await statIfPresent(path));
    if (!status) continue;
    const { size, mtimeMs } = status;
    const isInUse = Boolean(parts[1]) && Date.now() - mtimeMs < LONGEST_SILENCE_MS && isRunning(+parts[1], mtimeMs);
    found.push({ path, size, isInUse });
  }
  return found.sort((a, b) => b.size - a.size);
}

export async function removeIdlePartials(whole: string): Promise<void> {
  for (const { path, isInUse } of await partialsOf(whole)) if (!isInUse) await fileSystem().rm(path, { force: true });
}

export class DiskPartial {
  resumesAt = 0;
  private readonly path: string;

  private constructor(
    private readonly whole: string,
    private readonly stem: string,
  ) {
    this.path = `${stem}_${globalThis.process.pid}_${crypto.randomUUID().slice(0, 8)}.partial`;
  }

  /** Takes over the longest idle start of this version, which is in hex, and removes the other idle ones. */
  static async begin(whole: string, version: string, size: number): Promise<DiskPartial> {
    const partial = new DiskPartial(whole, `${whole}.${version}`);
    await fileSystem().mkdir(paths().dirname(whole), { recursive: true });
    const idle = (await partialsOf(whole)).find(
      (found) => !found.isInUse && found.path.startsWith(partial.stem) && found.size <= size,
    );
    if (idle) await partial.takeOver(idle.path);
    await fileSystem().appendFile(partial.path, '');
    partial.resumesAt = (await fileSystem().stat(partial.path)).size;
    await removeIdlePartials(whole);
    return partial;
  }

  /** Never creates the file, which would then start with a hole. */
  async write(bytes: Uint8Array, offset: number): Promise<void> {
    const file = await fileSystem().open(this.path, 'r+');
    try {
      for (let done = 0; done < bytes.length;) {
        done += (await file.write(bytes, done, bytes.length - done, offset + done)).bytesWritten;
      }
    } finally {
      await file.close();
    }
  }

  readInto(target: Uint8Array, offset: number): Promise<number> {
    return fileSource(this.path, Infinity).readInto(target, offset);
  }

  /** `describe` sees the file while no other load can replace it. */
  async moveIntoPlace<T>(describe: (path: string) => Promise<T>): Promise<T> {
    const description = await describe(this.path);
    await fileSystem().rename(this.path, this.whole);
    await removeIdlePartials(this.whole);
    return description;
  }

  discard(): Promise<void> {
    return fileSystem().rm(this.path, { force: true });
  }

  release(): Promise<void> {
    return fileSystem().rename(this.path, `${this.stem}.partial`);
  }

  private async takeOver(path: string): Promise<void> {
    try {
      await fileSystem().utimes(path, new Date(), new Date());
      await fileSystem().rename(path, this.path);
    } catch {
      // Another load was quicker, so this one starts from nothing.
    }
  }
}
