// Reads, and never writes, the cache that Hugging Face's own tools keep:
//   models--OWNER--NAME/refs/REVISION         the commit that the revision last stood for
//   models--OWNER--NAME/snapshots/COMMIT/     the files that were downloaded, mostly as links to blobs/HASH
//   models--OWNER--NAME/.no_exist/COMMIT/     an empty file for each that the hub said is not there
import { ifPresent, type ByteSource } from '../byte-source.js';
import { announced, diskFolder, fileSystem, namesIn, paths, statIfPresent } from '../disk.js';
import { hashIn } from '../hash.js';
import { hubCacheFolder } from './settings.js';

export const isCommit = (text: unknown): text is string => typeof text === 'string' && /^[\da-f]{40}$/i.test(text);

export class Snapshots {
  private readonly root: string;

  constructor(repository: string) {
    this.root = paths().join(hubCacheFolder(), `models--${repository.replace('/', '--')}`);
  }

  async commitOf(revision: string): Promise<string | undefined> {
    const saved = await fileSystem()
      .readFile(announced(paths().join(this.root, 'refs', revision)), 'utf8')
      .catch(() => revision);
    const commit = saved.trim();
    return isCommit(commit) && (await statIfPresent(this.folder(commit))) ? commit : undefined;
  }

  async files(commit: string): Promise<string[]> {
    const names = await namesIn(this.folder(commit), true);
    return names.map((name) => name.replaceAll(paths().sep, '/'));
  }

  open(commit: string, path: string): Promise<ByteSource | undefined> {
    return ifPresent(diskFolder(this.folder(commit)).open(path));
  }

  /** What the hub said that the file hashes to. Those tools do not check it. */
  async hashOf(commit: string, path: string): Promise<string | undefined> {
    const blob = await fileSystem()
      .readlink(paths().join(this.folder(commit), path))
      .catch(() => '');
    return hashIn(paths().basename(blob));
  }

  async knowsAbsent(commit: string, path: string): Promise<boolean> {
    return (await statIfPresent(paths().join(this.root, '.no_exist', commit, path))) !== undefined;
  }

  private folder(commit: string): string {
    return paths().join(this.root, 'snapshots', commit);
  }
}
