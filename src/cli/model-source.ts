// The --model flag of every command: hub models are downloaded once into the cache, and all else is read where it is.
import { hubNameOf } from '../sources/hub/name.js';
import { withLocation, type Location } from '../sources/locate.js';
import type { SourceOptions } from '../sources/source-options.js';
import { printable } from '../common/table.js';
import { note, Progress } from './progress.js';
import { proxiedFetch } from './proxy.js';

export const megabytesOf = (loaded: number, total: number): string =>
  `${(loaded / 1e6).toFixed(0)}${total < Infinity ? ` of ${(total / 1e6).toFixed(0)}` : ''} MB`;

/** Options to give `loadModel` and its like with the flag's value. */
export function sourceOptions(source: string): SourceOptions {
  // A plain URL has no revision, so a copy of it would go stale unnoticed.
  const isPlainUrl = /^https?:/i.test(source) && URL.canParse(source) && !hubNameOf(new URL(source));
  return {
    cache: !isPlainUrl,
    fetch: proxiedFetch(),
    onNote(line) {
      new Progress().clear();
      note(printable(line));
    },
  };
}

/** For a command that reads a model's files itself. It shows the download, and `use` may run twice. */
export async function withModelFiles<T>(source: string, use: (location: Location) => Promise<T>): Promise<T> {
  const progress = new Progress();
  const onDownload: SourceOptions['onDownload'] = ({ name, loaded, total }) =>
    progress.update(`downloading ${name}, ${megabytesOf(loaded, total)}`, loaded, total);
  try {
    return await withLocation(source, { ...sourceOptions(source), onDownload }, use);
  } finally {
    progress.clear();
  }
}
