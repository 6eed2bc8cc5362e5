// Names and addresses on the Hugging Face hub.
import { parseGgufShardFilename } from '@huggingface/gguf';
import { SourceError } from '../source-error.js';
import { hubEndpoint, isOnHub } from './settings.js';

export interface HubName {
  /** owner/name */
  repository: string;
  /** A branch, tag or commit. */
  revision: string;
  /** A file or folder in the repository; empty for its root. */
  path: string;
  /** Picks one of the GGUF files, as in Q4_K_M. */
  quantization?: string;
}

export const WEIGHT_FILE = /\.(gguf|safetensors|onnx)$/i;
const MAIN = 'main';

// Each part starts with a letter or digit, so none can lead out of a cache's folder.
const PART = String.raw`\w[\w.+-]*`;
const HUB_NAME = new RegExp(
  String.raw`^(?<repository>\w[\w.-]*/\w[\w.-]*)(?:@(?<revision>(?:refs/\w+/)?${PART}(?:%2F${PART})*))?` +
    `(?<path>(?:/${PART})*)/?(?::(?<quantization>${PART}))?(?:@(?<lastRevision>${PART}(?:/${PART})*))?$`,
);

/** owner/name, then any of @revision, /path and :Q4_K_M. The revision may also come last. "folder/m.gguf" is a path. */
export function parseHubName(source: string): HubName | undefined {
  const parts = HUB_NAME.exec(source)?.groups;
  if (!parts || WEIGHT_FILE.test(parts.repository) || (parts.revision && parts.lastRevision)) return undefined;
  const { repository, revision = parts.lastRevision ?? MAIN, path, quantization } = parts;
  return { repository, revision: decodeURIComponent(revision), path: path.slice(1), quantization };
}

/** One spelling for each model, which `parseHubName` reads back. */
export const formatHubName = ({ repository, revision, path }: HubName): string =>
  repository + (revision === MAIN ? '' : `@${revision.replaceAll('/', '%2F')}`) + (path && `/${path}`);

/** The model behind the address of a hub page or download, as copied from a browser. */
export function hubNameOf(url: URL): HubName | undefined {
  if (!isOnHub(url) || url.username) return undefined;
  const address = url.pathname.slice(hubEndpoint().pathname.length).replaceAll('%2B', '+');
  const [, repository, view, rest] = /^([^/]+\/[^/]+)(?:\/(tree|blob|resolve)\/(.+))?\/?$/.exec(address) ?? [];
  if (!repository) return undefined;
  const isModel = !view || view === 'tree' || rest.endsWith('/') || WEIGHT_FILE.test(rest);
  return isModel ? parseHubName(rest ? `${repository}@${rest}` : repository) : undefined;
}

/** For the hub's other addresses, such as those of data sets: that of a file's bytes in place of its page's. */
export function downloadUrl(url: URL): URL {
  return isOnHub(url) ? new URL(url.href.replace(/\/(blob|tree)\//, '/resolve/')) : url;
}

/** The GGUF files that start a model: no later shard, vision projector or importance matrix. */
export const ggufModels = (files: readonly string[]): string[] =>
  files.filter(
    (file) =>
      /\.gguf$/i.test(file) &&
      !/(mmproj|imatrix)[^/]*$/i.test(file) &&
      Number(parseGgufShardFilename(file)?.shard ?? 1) === 1,
  );

/** Matches whole words, so that F16 is not BF16 and Q4_K is not Q4_K_M. The plainest name wins. */
export function findQuantization({ path, quantization }: HubName, files: readonly string[]): string | undefined {
  const word = new RegExp(`(^|[-./_])${quantization!.replace(/[.+]/g, '\\$&')}([-./]|$)`, 'i');
  return ggufModels(files)
    .filter((file) => (!path || file.startsWith(`${path}/`)) && word.test(file))
    .sort((a, b) => a.length - b.length || (a < b ? -1 : 1))[0];
}

export function noSuchQuantization(name: HubName, files: readonly string[]): SourceError {
  const [label, models] = [formatHubName(name), ggufModels(files)];
  const choices = models.length > 0 ? `it has ${models.join(', ')}` : 'it has no GGUF file at all';
  return new SourceError('missing', label, `${label} has no GGUF file for ${name.quantization}; ${choices}`);
}
