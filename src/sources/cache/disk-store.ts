// A cache in a folder. A hub model's files lie under OWNER/NAME or OWNER/NAME@REVISION as they do in its repository,
// and those of a URL under .urls/HASH. Beside them are
//   .record.json, or FILE.record.json for a model that is one file   the entry's record
//   FILE.HASH.partial                                                the start of one version of a file
//   .complete, or FILE.complete                                      all that nibblekit 0.1 wrote for a finished entry
// Processes need no lock: those that share a partial file write the same bytes to the same places.
import type { ByteSource } from '../byte-source.js';
import { environment, fileSource, fileSystem, paths, statIfPresent, userCacheFolder } from '../disk.js';
import { parseHubName, WEIGHT_FILE } from '../hub/name.js';
import { parseRecord, type Entry, type EntryRecord, type FileRecord, type PartialFile, type Store } from './store.js';

const RECORD = '.record.json';
const OLD_MARKER = '.complete';
const OLD_FOLDER_FILE =
  /^((generation_|tokenizer_)?config\.json|tokenizer\.json|chat_template\.jinja|.*\.safetensors(\.index\.json)?)$/;

const newHash = () => globalThis.process.getBuiltinModule('node:crypto').createHash('sha256');
const shortHash = (text: string): string => newHash().update(text).digest('hex').slice(0, 24);
const namesIn = (folder: string, recursive = false): Promise<string[]> =>
  fileSystem()
    .readdir(folder, { recursive })
    .catch(() => []);
const recordAt = (path: string): Promise<EntryRecord | undefined> =>
  fileSystem()
    .readFile(path, 'utf8')
    .then(parseRecord, () => undefined);

async function hashOf(path: string): Promise<string> {
  const hash = newHash();
  for await (const chunk of (await fileSystem().open(path)).createReadStream({ highWaterMark: 2 ** 20 })) {
    hash.update(chunk as Uint8Array);
  }
  return hash.digest('hex');
}

/** Never creates the file, which would then start with a hole. */
async function writeAt(path: string, bytes: Uint8Array, offset: number): Promise<void> {
  const file = await fileSystem().open(path, 'r+');
  try {
    for (let done = 0; done < bytes.length;) {
      done += (await file.write(bytes, done, bytes.length - done, offset + done)).bytesWritten;
    }
  } finally {
    await file.close();
  }
}

const isNotFound = (error: unknown): boolean => (error as { code?: string }).code === 'ENOENT';

class DiskEntry implements Entry {
  private readonly folder: string;
  /** Empty for a model that is a folder. */
  private readonly fileName: string = '';

  constructor(
    root: string,
    readonly source: string,
  ) {
    const hubName = parseHubName(source);
    this.folder = hubName ? paths().join(root, source) : paths().join(root, '.urls', shortHash(source));
    if (hubName && WEIGHT_FILE.test(hubName.path)) {
      this.fileName = paths().basename(this.folder);
      this.folder = paths().dirname(this.folder);
    }
  }

  readRecord(): Promise<EntryRecord | undefined> {
    return recordAt(this.pathOf(this.fileName + RECORD));
  }

  async writeRecord(record: EntryRecord): Promise<void> {
    const path = this.pathOf(this.fileName + RECORD);
    const draft = `${path}.${crypto.randomUUID()}.partial`;
    await fileSystem().mkdir(this.folder, { recursive: true });
    await fileSystem().writeFile(draft, JSON.stringify(record));
    await fileSystem().rename(draft, path);
  }

  async holds(name: string, { size, sha256, modified }: FileRecord): Promise<boolean> {
    const found = await statIfPresent(this.pathOf(name));
    return found?.size === size && (found.mtimeMs === modified || (await hashOf(this.pathOf(name))) === sha256);
  }

  open(name: string, { size }: FileRecord): ByteSource {
    return fileSource(this.pathOf(name), size);
  }

  async describe(name: string, version: string): Promise<FileRecord> {
    const { size, mtimeMs } = await fileSystem().stat(this.pathOf(name));
    return { size, version, sha256: await hashOf(this.pathOf(name)), modified: mtimeMs };
  }

  async begin(name: string, version: string, size: number): Promise<PartialFile> {
    const whole = this.pathOf(name);
    const partial = `${whole}.${shortHash(version)}.partial`;
    await fileSystem().mkdir(paths().dirname(whole), { recursive: true });
    await this.removePaths((await this.partialsOf(name)).filter((path) => path !== partial));
    const earlier = await statIfPresent(whole);
    await fileSystem().appendFile(partial, '');
    let isRenamed = false;
    /** Once the partial file is gone, this process or another has finished it. */
    async function whilePartial<T>(use: () => Promise<T>): Promise<T | undefined> {
      try {
        return isRenamed ? undefined : await use();
      } catch (error) {
        const now = await statIfPresent(whole);
        if (!isNotFound(error) || now?.size !== size || now.mtimeMs === earlier?.mtimeMs) throw error;
        isRenamed = true;
      }
    }
    return {
      resumesAt: (await statIfPresent(partial))?.size ?? 0,
      write: (piece, offset) => whilePartial(() => writeAt(partial, piece, offset)),
      readInto: async (target, offset) =>
        (await whilePartial(() => fileSource(partial, size).readInto(target, offset))) ??
        fileSource(whole, size).readInto(target, offset),
      finish: async () => {
        await whilePartial(() => fileSystem().rename(partial, whole));
        isRenamed = true;
        return this.describe(name, version);
      },
    };
  }

  async removeFile(name: string): Promise<void> {
    await this.removePaths([this.pathOf(name), ...(await this.partialsOf(name))]);
  }

  async remove(): Promise<void> {
    const own = [OLD_MARKER, RECORD].map((ending) => this.pathOf(this.fileName + ending));
    await this.removePaths([...(await this.storedPaths()), ...own]);
    // It stays if another entry shares it.
    await fileSystem()
      .rmdir(this.folder)
      .catch(() => {});
  }

  async byteLength(): Promise<number> {
    const found = await Promise.all((await this.storedPaths()).map(statIfPresent));
    return found.reduce((sum, file) => sum + (file?.size ?? 0), 0);
  }

  async unrecordedFiles(): Promise<string[] | undefined> {
    const names = await namesIn(this.folder);
    const { fileName } = this;
    if (!names.includes(fileName + OLD_MARKER) || (fileName && !names.includes(fileName))) return undefined;
    if (!/\.gguf$/i.test(fileName)) return names.filter((name) => OLD_FOLDER_FILE.test(name));
    const withoutShard = (name: string) => name.replace(/-\d{5}-of-/, '');
    return names.filter((name) => withoutShard(name) === withoutShard(fileName));
  }

  private pathOf(name: string): string {
    const path = paths().join(this.folder, name);
    if (!path.startsWith(this.folder + paths().sep)) throw new Error(`${name} lies outside the model's folder`);
    return path;
  }

  private async partialsOf(name: string): Promise<string[]> {
    const path = this.pathOf(name);
    const siblings = (await namesIn(paths().dirname(path))).map((other) => paths().join(path, '..', other));
    return siblings.filter((other) => other.startsWith(path) && /^\.\w+\.partial$/.test(other.slice(path.length)));
  }

  private async storedPaths(): Promise<string[]> {
    const { files = {}, partial = [] } = (await this.readRecord()) ?? {};
    const names = new Set([...Object.keys(files), ...partial, ...((await this.unrecordedFiles()) ?? [])]);
    const lists = [...names].map(async (name) => [this.pathOf(name), ...(await this.partialsOf(name))]);
    return (await Promise.all(lists)).flat();
  }

  private async removePaths(list: string[]): Promise<void> {
    for (const path of list) await fileSystem().rm(path, { force: true });
  }
}

export const cacheFolder = (): string => environment('NIBBLEKIT_CACHE') ?? paths().join(userCacheFolder(), 'nibblekit');

export function diskStore(folder = cacheFolder()): Store {
  const root = paths().resolve(folder);
  async function sourceAt(path: string): Promise<string | undefined> {
    if (path.endsWith(RECORD)) return (await recordAt(paths().join(root, path)))?.source;
    if (!path.endsWith(OLD_MARKER)) return undefined;
    const name = path.slice(0, -OLD_MARKER.length).replaceAll(paths().sep, '/').replace(/\/$/, '');
    return parseHubName(name) && name;
  }
  return {
    entry: (source) => new DiskEntry(root, source),
    async sources() {
      const sources = await Promise.all((await namesIn(root, true)).map(sourceAt));
      return [...new Set(sources)].filter((source) => source !== undefined);
    },
  };
}
