// Models on the hub or at a URL, with or without a cache.
import { blobFolder, fileIn, type ByteSource, type Folder, type Location } from './byte-source.js';
import { CachedFolder, cacheFailureNote } from './cache/cached-folder.js';
import { cachedQuantization, openStore, urlEntry } from './cache/models.js';
import type { Entry, Store } from './cache/store.js';
import { hasDisk } from './disk.js';
import { HttpClient } from './http-client.js';
import { HttpSource } from './http.js';
import { downloadUrl, formatHubName, WEIGHT_FILE, type HubName } from './hub/name.js';
import { Repository } from './hub/repository.js';
import { urlOrigin, type Access, type Origin } from './origin.js';
import { isGguf, readStart } from './sniff.js';
import { hasCode } from './source-error.js';

function storeFor({ options: { cache = false, onNote }, isReadOnly }: Access): Promise<Store | undefined> {
  return openStore(cache).catch((error: unknown) => void (isReadOnly || onNote?.(cacheFailureNote(error))));
}

function uncachedFolder(origin: Origin, { checks }: Access): Folder {
  // A file that is opened twice is still downloaded whole only once.
  const hashed = new Map<string, ByteSource>();
  async function download(name: string): Promise<ByteSource> {
    const { source, hash, isLocal } = await origin.download(name);
    if (!hash) return source;
    hashed.set(name, isLocal ? source : await checks.watch(source, hash));
    return hashed.get(name)!;
  }
  return { label: origin.label, open: async (name) => hashed.get(name) ?? download(name) };
}

const folderOf = async (origin: Origin, entry: Entry | undefined, access: Access): Promise<Folder> =>
  entry ? CachedFolder.open(origin, entry, access) : uncachedFolder(origin, access);

export async function locateOnHub(name: HubName, access: Access): Promise<Location> {
  const store = await storeFor(access);
  const repository = new Repository(new HttpClient(access.options, access.isRepeat), name, access.isReadOnly);
  const path = name.quantization
    ? ((store && (await cachedQuantization(store, name))) ?? (await repository.findQuantized()))
    : name.path;
  const file = WEIGHT_FILE.test(path) ? path.replace(/.*\//, '') : undefined;
  const origin = repository.origin(file ? path.slice(0, -file.length) : path && `${path}/`);
  return fileIn(await folderOf(origin, store?.entry(formatHubName({ ...name, path })), access), file);
}

async function holdsGguf(client: HttpClient, url: URL): Promise<boolean> {
  let source: HttpSource | undefined;
  try {
    return isGguf(await readStart((source = await HttpSource.open(client, url))));
  } catch (error) {
    // These are how servers answer for a folder. Without a CORS header, a browser takes that for a failure.
    if (hasCode(error, 'missing', 'denied', 'web-page')) return false;
    if (!hasDisk() && hasCode(error, 'cors', 'unreachable')) return false;
    throw error;
  } finally {
    source?.close();
  }
}

/** The last part of the path, as it would be named in a folder. */
function fileNameOf({ pathname }: URL): string {
  const name = pathname.replace(/.*\//, '');
  return new URLSearchParams(`name=${name.replace(/[+&]/g, encodeURIComponent)}`).get('name')!.replace(/[/\\]/g, '_');
}

export async function locateUrl(address: URL, access: Access): Promise<Location> {
  const client = new HttpClient(access.options, access.isRepeat);
  const url = downloadUrl(address);
  const lastPart = fileNameOf(url);
  // blob: and data: addresses have no folder.
  if (!url.pathname.startsWith('/')) {
    const file = { name: lastPart, open: () => HttpSource.open(client, url) };
    return { folder: blobFolder(new Map(), 'the files given'), file };
  }
  const store = await storeFor(access);
  const entry = store && (await urlEntry(store, address));
  const name = lastPart || 'model';
  async function isFile(): Promise<boolean> {
    if (WEIGHT_FILE.test(lastPart)) return true;
    const record = await entry?.readRecord();
    return record?.complete ? name in record.files : Boolean(lastPart || url.search) && holdsGguf(client, url);
  }
  if (await isFile()) return fileIn(await folderOf(urlOrigin(client, url, name), entry, access), name);
  const folder = new URL(url);
  if (lastPart) folder.pathname += '/';
  return { folder: await folderOf(urlOrigin(client, folder), entry, access) };
}
