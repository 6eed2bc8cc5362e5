// A cache in a folder. A hub model's files lie under OWNER/NAME or OWNER/NAME@REVISION as they do in its repository,
// and those of a URL under .urls/HASH. Beside them are
//   .record.json, or FILE.record.json for a model that is one file   the entry's record
//   FILE.*.partial                                                   the start of one version of a file
//   .complete, or FILE.complete                                      all that nibblekit 0.1 wrote for a finished entry
import type { ByteSource } from '../byte-source.js';
import { environment, fileSource, fileSystem, namesIn, paths, statIfPresent, userCacheFolder } from '../disk.js';
import { parseHubName, WEIGHT_FILE } from '../hub/name.js';
import { SourceError } from '../source-error.js';
import { DiskPartial, partialsOf, removeIdlePartials } from './disk-partial.js';
import { parseRecord, type Entry, type EntryRecord, type FileRecord, type PartialFile, type Store } from './store.js';

const RECORD = '.record.json';
const OLD_MARKER = '.complete';
const OLD_FOLDER_FILE =
  /^((generation_|tokenizer_)?config\.json|tokenizer\.json|chat_template\.jinja|.*\.safetensors(\.index\.json)?)$/;

const newHash = () => globalThis.process.getBuiltinModule('node:crypto').createHash('sha256');
const shortHash = (text: string): string => newHash().update(text).digest('hex').slice(0, 24);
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

async function describe(path: string, version: string, sha256?: string): Promise<FileRecord> {
  const { size, mtimeMs } = await fileSystem().stat(path);
  return { size, version, sha256: sha256 ?? (await hashOf(path)), modified: mtimeMs };
}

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

  async holds(name: string, file: FileRecord): Promise<boolean> {
    const found = await statIfPresent(this.pathOf(name));
    if (found?.size !== file.size) return false;
    if (found.mtimeMs === file.modified) return true;
    if ((await hashOf(this.pathOf(name)).catch(() => 'gone')) !== file.sha256) return false;
    file.modified = found.mtimeMs;
    return true;
  }

  open(name: string, file: FileRecord): ByteSource {
    const source = fileSource(this.pathOf(name), file.size);
    const checkIsHeld = async () => {
      if (await this.holds(name, file)) return;
      throw new SourceError('changed', source.label, `${source.label} was deleted or replaced during the load`);
    };
    return { ...source, readInto: (target, offset) => source.readInto(target, offset).finally(checkIsHeld) };
  }

  describe(name: string, version: string): Promise<FileRecord> {
    return describe(this.pathOf(name), version);
  }

  async begin(name: string, version: string, size: number): Promise<PartialFile> {
    const partial = await DiskPartial.begin(this.pathOf(name), shortHash(version), size);
    const finish = (_: number, sha256?: string) => partial.moveIntoPlace((path) => describe(path, version, sha256));
    return Object.assign(partial, { finish });
  }

  async isInUse(): Promise<boolean> {
    return (await this.partials()).some(({ isInUse }) => isInUse);
  }

  async removeFile(name: string): Promise<void> {
    await fileSystem().rm(this.pathOf(name), { force: true });
    await removeIdlePartials(this.pathOf(name));
  }

  async remove(): Promise<void> {
    const own = [OLD_MARKER, RECORD].map((ending) => this.pathOf(this.fileName + ending));
    for (const path of [...(await this.storedPaths()), ...own]) await fileSystem().rm(path, { force: true });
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

  /** Where each of its files lies once it is whole. */
  private async wholePaths(): Promise<string[]> {
    const { files = {}, partial = [] } = (await this.readRecord()) ?? {};
    const names = new Set([...Object.keys(files), ...partial, ...((await this.unrecordedFiles()) ?? [])]);
    return [...names].map((name) => this.pathOf(name));
  }

  private async partials() {
    return (await Promise.all((await this.wholePaths()).map(partialsOf))).flat();
  }

  private async storedPaths(): Promise<string[]> {
    return [...(await this.wholePaths()), ...(await this.partials()).map(({ path }) => path)];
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
