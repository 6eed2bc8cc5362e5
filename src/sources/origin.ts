import type { ByteSource } from './byte-source.js';
import type { Checks } from './checks.js';
import { urlLabel, type HttpClient } from './http-client.js';
import { HttpSource, type HttpFileOptions } from './http.js';
import { servedHash } from './hub/served-hash.js';
import { isOnHub } from './hub/settings.js';
import { hasCode, MissingFileError } from './source-error.js';
import type { SourceOptions } from './source-options.js';

/** How one attempt at a load reaches its files. */
export interface Access {
  options: SourceOptions;
  checks: Checks;
  /** Only headers are wanted, and nothing is added to the cache. */
  isReadOnly: boolean;
  /** An earlier attempt met a damaged file. */
  isRepeat?: boolean;
}

/** A file that a cache can keep. */
export interface Download {
  source: ByteSource;
  /** The same only for the same bytes. Undefined where nothing tells one version from another. */
  version?: string;
  /** What the hub says that it hashes to. */
  hash?: string;
  /** It is on this machine already, has been checked there, and needs no second copy. */
  isLocal?: boolean;
}

/** A folder on a server. */
export interface Origin {
  readonly label: string;
  readonly isOnHub: boolean;
  /** On the hub: the commit that files come from, once that is settled. */
  commit?(): string | undefined;
  /** On the hub: takes files from this commit, whatever the revision has moved on to. */
  pin?(commit: string | undefined): void;
  /** Rejects with a MissingFileError where there is no such file. */
  download(name: string, options?: HttpFileOptions): Promise<Download>;
}

export const versionOf = ({ validator, size }: HttpSource, commit?: string): string | undefined =>
  (validator ?? commit) && `${validator ?? commit} ${size}`;

export const fileUrl = (folder: URL, name: string): URL =>
  new URL(name.split('/').map(encodeURIComponent).join('/') + folder.search, folder);

/** `url` is the folder's, with its final slash, or that of the file `ownName` in it. */
export function urlOrigin(client: HttpClient, url: URL, ownName?: string): Origin {
  // Object stores answer 403 for a file that is not there, and development servers their start page. Such an
  // answer means absence only on a server that gives it for a name that no model has.
  let answerForAbsent: Promise<unknown> | undefined;
  const askForAbsent = () =>
    HttpSource.open(client, fileUrl(url, 'no-such-file.json')).then(
      (source) => source.close(),
      (error: unknown) => error,
    );
  return {
    label: urlLabel(url).replace(/[^/]*$/, ''),
    isOnHub: isOnHub(url),
    async download(name, options) {
      try {
        const source = await HttpSource.open(client, name === ownName ? url : fileUrl(url, name), options);
        return { source, version: versionOf(source), hash: await servedHash(client, source) };
      } catch (error) {
        if (name === ownName || !hasCode(error, 'denied', 'web-page')) throw error;
        if (!hasCode(await (answerForAbsent ??= askForAbsent()), error.code)) throw error;
        throw new MissingFileError(error.file, error.message, { presumedFrom: error });
      }
    },
  };
}
