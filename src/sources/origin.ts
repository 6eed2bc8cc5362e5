import type { ByteSource } from './byte-source.js';
import { urlLabel, type HttpClient } from './http-client.js';
import { HttpSource, type HttpFileOptions } from './http.js';
import { hasCode, MissingFileError } from './source-error.js';

/** A file that a cache can keep. */
export interface Download {
  source: ByteSource;
  /** The same only for the same bytes. Undefined where nothing tells one version from another. */
  version?: string;
  sha256?: string;
  /** It is on this machine already, and needs no second copy. */
  isLocal?: boolean;
}

/** A folder on a server. */
export interface Origin {
  readonly label: string;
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
    async download(name, options) {
      try {
        const source = await HttpSource.open(client, name === ownName ? url : fileUrl(url, name), options);
        return { source, version: versionOf(source) };
      } catch (error) {
        if (name === ownName || !hasCode(error, 'denied', 'web-page')) throw error;
        if (!hasCode(await (answerForAbsent ??= askForAbsent()), error.code)) throw error;
        throw new MissingFileError(error.file, error.message, { presumedFrom: error });
      }
    },
  };
}
