// Models on the hub or at a URL, with or without a cache.
import { blobFolder, fileIn, type Folder, type Location } from './byte-source.js';
import { CachedFolder, cacheFailureNote } from './cache/cached-folder.js';
import { cachedQuantization, openStore, urlKey } from './cache/models.js';
import type { Entry, Store } from './cache/store.js';
import { HttpClient } from './http-client.js';
import { HttpSource } from './http.js';
import { downloadUrl, formatHubName, WEIGHT_FILE, type HubName } from './hub/name.js';
import { Repository } from './hub/repository.js';
import { urlOrigin, type Origin } from './origin.js';
import { isGguf, readStart } from './sniff.js';
import { hasCode } from './source-error.js';
import type { SourceOptions } from './source-options.js';

export interface Access {
  options: SourceOptions;
  /** Nothing is added to the cache. */
  isReadOnly: boolean;
}

function storeFor({ options: { cache = false, onNote }, isReadOnly }: Access): Promise<Store | undefined> {
  return openStore(cache).catch((error: unknown) => void (isReadOnly || onNote?.(cacheFailureNote(error))));
}

async function folderOf(origin: Origin, entry: Entry | undefined, { options, isReadOnly }: Access): Promise<Folder> {
  if (entry) return CachedFolder.open(origin, entry, options, isReadOnly);
  return { label: origin.label, open: async (name) => (await origin.download(name)).source };
}

export async function locateOnHub(name: HubName, access: Access): Promise<Location> {
  const store = await storeFor(access);
  const repository = new Repository(new HttpClient(access.options), name);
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
    // These are how servers answer for a folder.
    if (hasCode(error, 'missing', 'denied', 'web-page')) return false;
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
  const client = new HttpClient(access.options);
  const url = downloadUrl(address);
  const lastPart = fileNameOf(url);
  // blob: and data: addresses have no folder.
  if (!url.pathname.startsWith('/')) {
    const file = { name: lastPart, open: () => HttpSource.open(client, url) };
    return { folder: blobFolder(new Map(), 'the files given'), file };
  }
  const entry = (await storeFor(access))?.entry(urlKey(address));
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
