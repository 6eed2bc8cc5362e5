import { wrongType } from '../../common/arguments.js';
import { blobFolder, ifPresent, type ByteSource, type Folder } from './byte-source.js';
import { diskFolder, hasDisk, paths, statIfPresent } from './disk.js';
import { httpFolder, openUrl } from './http.js';
import { downloadUrl, hubHeaders, hubUrl, parseHubName, WEIGHT_FILE } from './hub.js';
import { isGguf, readStart } from './sniff.js';

/** A path, URL or hub name of a GGUF file or Hugging Face folder; a GGUF Blob; or the Files of a folder. */
export type ModelSource = string | URL | Blob | Iterable<File>;

export interface Location {
  folder: Folder;
  /** Where the source is one file, and not its folder. */
  file?: { name: string; open: () => Promise<ByteSource> };
}

const SOURCE_KINDS = 'a path, URL, hub name, Blob or list of Files';

const fileIn = (folder: Folder, name: string): Location => ({ folder, file: { name, open: () => folder.open(name) } });

async function holdsGguf(open: () => Promise<ByteSource>): Promise<boolean> {
  const source = await open();
  try {
    return isGguf(await readStart(source));
  } finally {
    source.close();
  }
}

async function locateUrl(address: URL, signal?: AbortSignal): Promise<Location> {
  if (address.protocol === 'file:' && hasDisk()) {
    return locatePath(globalThis.process.getBuiltinModule('node:url').fileURLToPath(address));
  }
  const url = downloadUrl(address);
  const options = { signal, headers: hubHeaders(url) };
  const name = url.pathname.replace(/.*\//, '');
  const open = () => openUrl(url, options);
  if (!url.pathname.startsWith('/')) return { folder: blobFolder(new Map(), 'the files given'), file: { name, open } };
  if (WEIGHT_FILE.test(name) || ((name || url.search) && (await ifPresent(holdsGguf(open))))) {
    return { folder: httpFolder(url, options), file: { name, open } };
  }
  const folder = new URL(url);
  if (name) folder.pathname += '/';
  return { folder: httpFolder(folder, options) };
}

async function locatePath(path: string): Promise<Location> {
  const found = await statIfPresent(path);
  if (!found) throw new Error(`there is no file or folder ${path}`);
  if (found.isDirectory()) return { folder: diskFolder(path) };
  return fileIn(diskFolder(paths().dirname(path)), paths().basename(path));
}

async function locateText(source: string, signal?: AbortSignal): Promise<Location> {
  if (/^(https?|file|blob|data):/i.test(source)) return locateUrl(new URL(source), signal);
  const hubName = parseHubName(source);
  if (hubName && !(hasDisk() && (await statIfPresent(source)))) return locateUrl(hubUrl(hubName), signal);
  return hasDisk() ? locatePath(source) : locateUrl(new URL(source, location.href), signal);
}

function locateBlobs(blobs: Blob[]): Location {
  const named = new Map(blobs.map((blob) => [(blob as File).name ?? 'the Blob', blob]));
  const folder = blobFolder(named, 'the files given');
  const names = [...named.keys()].sort();
  if (named.has('config.json')) return { folder };
  const name = names.length === 1 ? names[0] : names.find((candidate) => /\.gguf$/i.test(candidate));
  return name === undefined ? { folder } : fileIn(folder, name);
}

export async function locate(source: ModelSource, signal?: AbortSignal): Promise<Location> {
  signal?.throwIfAborted();
  if (typeof source === 'string' && source !== '') return locateText(source, signal);
  if (source instanceof URL) return locateUrl(source, signal);
  if (source instanceof Blob) return locateBlobs([source]);
  const isList = typeof source === 'object' && source !== null && Symbol.iterator in source;
  const files = isList && !ArrayBuffer.isView(source) ? [...source] : [];
  if (files.length === 0 || !files.every((file) => file instanceof Blob)) {
    throw wrongType('source', SOURCE_KINDS, source);
  }
  return locateBlobs(files);
}
