import { join } from 'node:path';
import { cacheFolder } from '../../sources/cache/disk-store.js';
import { formatHubName, hubNameOf, parseHubName } from '../../sources/hub/name.js';
import { noteOwnFolder, statusOf } from './overlap.js';

/** Keeps outputs out of the folder in which a hub model is cached, or is about to be. */
export function noteCacheOf(source: string): void {
  if (statusOf(source)) return;
  const name = /^https?:/i.test(source) && URL.canParse(source) ? hubNameOf(new URL(source)) : parseHubName(source);
  if (name) noteOwnFolder(join(cacheFolder(), formatHubName({ ...name, path: '' })), `the cached ${source}`);
}
