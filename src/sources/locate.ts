import { wrongType } from '../common/arguments.js';
import { blobFolder, fileIn, type Location } from './byte-source.js';
import { CachedFolder } from './cache/cached-folder.js';
import { Checks } from './checks.js';
import { diskFolder, hasDisk, paths, statIfPresent } from './disk.js';
import { ggufModels, hubNameOf, parseHubName } from './hub/name.js';
import type { Access } from './origin.js';
import { locateOnHub, locateUrl } from './remote.js';
import { hasCode, SourceError } from './source-error.js';
import type { SourceOptions } from './source-options.js';

/** A path, URL or hub name of a GGUF file or Hugging Face folder; a GGUF Blob; or the Files of a folder. */
export type ModelSource = string | URL | Blob | Iterable<File>;

export type { Location };

const SOURCE_KINDS = 'a path, URL, hub name, Blob or list of Files';
const STARTS_WITH_HOST = /^(localhost|[\d.]{7,}|[\w.-]+\.[a-z]{2,})(:\d+)?\//i;

async function locatePath(path: string): Promise<Location> {
  const found = await statIfPresent(path);
  if (!found) throw new SourceError('missing', path, `there is no file or folder ${path}`);
  if (found.isDirectory()) return { folder: diskFolder(path) };
  return fileIn(diskFolder(paths().dirname(path)), paths().basename(path));
}

async function locateAddress(url: URL, access: Access): Promise<Location> {
  if (url.protocol === 'file:' && hasDisk()) {
    return locatePath(globalThis.process.getBuiltinModule('node:url').fileURLToPath(url));
  }
  const hubName = hubNameOf(url);
  return hubName ? locateOnHub(hubName, access) : locateUrl(url, access);
}

function withoutScheme(source: string): SourceError {
  const address = source.replace(/\?.*/, '');
  const scheme = /^(localhost|\d)/i.test(address) ? 'http' : 'https';
  const advice = `write ${scheme}://${address} for a URL, or ./${address} for a path`;
  return new SourceError('no-scheme', address, `${address} looks like a URL with no scheme; ${advice}`);
}

async function locateText(source: string, access: Access): Promise<Location> {
  if (/^(https?|file|blob|data):/i.test(source)) {
    if (!URL.canParse(source)) throw new TypeError('source starts as a URL does, but is not a valid one');
    return locateAddress(new URL(source), access);
  }
  if (hasDisk() && (await statIfPresent(source))) return locatePath(source);
  if (STARTS_WITH_HOST.test(source)) throw withoutScheme(source);
  const hubName = parseHubName(source);
  if (hubName) return locateOnHub(hubName, access);
  return hasDisk() ? locatePath(source) : locateAddress(new URL(source, location.href), access);
}

/** An embedder's folder has modules such as 2_Dense, whose files only their paths tell from the model's own. */
const nameOf = ({ name = 'the Blob', webkitRelativePath: path }: File): string =>
  /(?<=\/)\d+_\w+\/(config\.json|model\.safetensors)$/.exec(path ?? '')?.[0] ?? name;

function locateBlobs(blobs: Blob[]): Location {
  const named = new Map(blobs.map((blob) => [nameOf(blob as File), blob]));
  const folder = blobFolder(named, 'the files given');
  const names = [...named.keys()].sort();
  const having = (ending: RegExp) => names.filter((name) => ending.test(name));
  const hasSafetensors = having(/\.safetensors$/i).length > 0;
  if (hasSafetensors && named.has('config.json')) return { folder };
  const kinds = [ggufModels(names), having(/\.gguf$/i).slice(0, 1), hasSafetensors ? [] : having(/\.onnx$/i)];
  const models = kinds.find(({ length }) => length > 0) ?? [];
  if (models.length > 1)
    throw new Error(`the files given hold ${models.length} models, ${models.join(' and ')}; give only one`);
  return fileIn(folder, models[0] ?? (names.length === 1 && !named.has('config.json') ? names[0] : undefined));
}

async function find(source: ModelSource, access: Access): Promise<Location> {
  access.options.signal?.throwIfAborted();
  if (typeof source === 'string' && source !== '') return locateText(source, access);
  if (source instanceof URL) return locateAddress(source, access);
  if (source instanceof Blob) return locateBlobs([source]);
  const isList = typeof source === 'object' && source !== null && Symbol.iterator in source;
  const files = isList && !ArrayBuffer.isView(source) ? [...source] : [];
  if (files.length === 0 || !files.every((file) => file instanceof Blob)) {
    throw wrongType('source', SOURCE_KINDS, source);
  }
  return locateBlobs(files);
}

/**
 * For reading headers alone: it uses what a cache holds, and adds nothing to it. A file's hash is checked only if it
 * is read to its end, so weights must come through `withLocation`. The linter says who may import this.
 */
export const locate = (source: ModelSource, options: SourceOptions = {}): Promise<Location> =>
  find(source, { options, checks: new Checks(options.signal), isReadOnly: true });

/** Resolves to what to throw: a loader's complaint may only be the symptom of a damaged file. */
async function afterFailure(error: unknown, { checks, options }: Access, cached?: CachedFolder): Promise<unknown> {
  if (error instanceof SourceError || options.signal?.aborted) return error;
  try {
    await checks.finishMostlyRead();
  } catch (damage) {
    if (hasCode(damage, 'changed')) return damage;
  }
  const isCallersFault = error instanceof TypeError || error instanceof RangeError;
  await (isCallersFault ? cached?.dropUnfinished() : cached?.drop());
  return error;
}

async function useOnce<T>(source: ModelSource, access: Access, use: (location: Location) => Promise<T>) {
  const location = await find(source, access);
  const cached = location.folder instanceof CachedFolder ? location.folder : undefined;
  let result: T | undefined;
  try {
    result = await use(location);
    await access.checks.finish();
    await cached?.keep();
    return result;
  } catch (error) {
    await (result as { dispose?(): unknown } | undefined)?.dispose?.();
    throw await afterFailure(error, access, cached);
  } finally {
    access.checks.close();
    await cached?.close();
  }
}

/**
 * For reading a whole model, which the `cache` option then keeps. It resolves only once every file that `use` opened
 * has the hub's hash, and a file that is opened later is checked before it is read. If a file is damaged, or changes
 * on its server, `use` runs again: once for each file. A result that cannot be returned is disposed of.
 */
export async function withLocation<T>(
  source: ModelSource,
  options: SourceOptions,
  use: (location: Location) => Promise<T>,
): Promise<T> {
  for (const failed = new Set<string>(); ;) {
    try {
      const checks = new Checks(options.signal);
      return await useOnce(source, { options, checks, isReadOnly: false, isRepeat: failed.size > 0 }, use);
    } catch (error) {
      if (!hasCode(error, 'changed') || options.retries === 0) throw error;
      // Not by its whole address, which has the commit in it.
      const name = error.file.replace(/.*[/\\]/, '');
      if (failed.has(name)) throw error;
      failed.add(name);
      options.onNote?.(`${error.message}; starting again`);
    }
  }
}
