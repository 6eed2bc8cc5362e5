// The models in a cache.
import { wrongType } from '../../common/arguments.js';
import { hasDisk } from '../disk.js';
import { withoutPassword } from '../http-client.js';
import { findQuantization, formatHubName, hubNameOf, parseHubName, type HubName } from '../hub/name.js';
import { checkCache } from '../source-options.js';
import { browserStore } from './browser-store.js';
import { diskStore } from './disk-store.js';
import type { Entry, Store } from './store.js';

export interface CachedModel {
  /** The hub name or URL, which `loadModel` and `deleteCachedModel` take. */
  source: string;
  bytes: number;
  /** False where a download was interrupted. The next load goes on with it. */
  complete: boolean;
}

export async function openStore(cache: boolean | string): Promise<Store | undefined> {
  checkCache(cache);
  if (cache === false) return undefined;
  return (hasDisk() ? diskStore : browserStore)(cache === true ? undefined : cache);
}

/** A folder has one entry, with or without the last slash of its address. */
export async function urlEntry(store: Store, url: URL): Promise<Entry> {
  const key = withoutPassword(url).replace(/#.*/, '');
  const otherKey = key.replace(/\/?(?=\?|$)/, (slash) => (slash ? '' : '/'));
  const [own, other] = [store.entry(key), store.entry(otherKey)];
  if (await own.readRecord()) return own;
  return (await other.readRecord())?.files['config.json'] ? other : own;
}

/** The path of the cached GGUF file that a name's quantization picks. */
export async function cachedQuantization(store: Store, name: HubName): Promise<string | undefined> {
  const root = `${formatHubName({ ...name, path: '' })}/`;
  const sources = (await store.sources()).filter((source) => source.startsWith(root));
  return findQuantization(
    name,
    sources.map((source) => source.slice(root.length)),
  );
}

/** `cache` is as for `loadModel`. */
export async function listCachedModels(cache: boolean | string = true): Promise<CachedModel[]> {
  const store = await openStore(cache);
  const sources = (await store?.sources()) ?? [];
  return Promise.all(
    sources.sort().map(async (source) => {
      const entry = store!.entry(source);
      return { source, bytes: await entry.byteLength(), complete: (await entry.readRecord())?.complete ?? true };
    }),
  );
}

async function keyOf(store: Store, source: string): Promise<string | undefined> {
  const base = globalThis.location?.href;
  const url = URL.canParse(source, base) ? new URL(source, base) : undefined;
  const name = parseHubName(source) ?? (url && hubNameOf(url));
  if (!name) return url && (await urlEntry(store, url)).source;
  const path = name.quantization ? await cachedQuantization(store, name) : name.path;
  return path === undefined ? undefined : formatHubName({ ...name, path });
}

/** Resolves to whether the model was there. */
export async function deleteCachedModel(source: string | URL, cache: boolean | string = true): Promise<boolean> {
  if (typeof source !== 'string' && !(source instanceof URL)) throw wrongType('source', 'a hub name or URL', source);
  const store = await openStore(cache);
  const key = store && (await keyOf(store, String(source)));
  if (!key || !((await store.entry(key).readRecord()) ?? (await store.sources()).includes(key))) return false;
  await store.entry(key).remove();
  return true;
}
