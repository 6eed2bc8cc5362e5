// Names and URLs of the Hugging Face hub.

export interface HubName {
  /** owner/name */
  repository: string;
  /** A file or folder in the repository; empty for its root. */
  path: string;
}

export const WEIGHT_FILE = /\.(gguf|safetensors)$/i;

const environment = (name: string): string | undefined => globalThis.process?.env?.[name] || undefined;
const endpoint = (): string => (environment('HF_ENDPOINT') ?? 'https://huggingface.co').replace(/\/$/, '');

/** "owner/name" or "owner/name/file.gguf". "folder/file.gguf" is a path. */
export function parseHubName(source: string): HubName | undefined {
  const [, repository, path = ''] = /^(\w[\w.-]*\/\w[\w.-]*)((?:\/\w[\w.+-]*)*)$/.exec(source) ?? [];
  return repository && !WEIGHT_FILE.test(repository) ? { repository, path: path.slice(1) } : undefined;
}

export function hubUrl({ repository, path }: HubName): URL {
  const isFolder = path !== '' && !WEIGHT_FILE.test(path);
  return new URL(`${endpoint()}/${repository}/resolve/main/${path}${isFolder ? '/' : ''}`);
}

const isOnHub = (url: URL): boolean => url.href.startsWith(`${endpoint()}/`);

/** Turns the address of a hub page, as copied from a browser, into that of its bytes. */
export function downloadUrl(url: URL): URL {
  if (!isOnHub(url)) return url;
  const href = url.href.slice(endpoint().length);
  const direct = href
    .replace(/^(\/[^/]+\/[^/?#]+)\/?$/, '$1/resolve/main/')
    .replace(/^(\/[^/]+\/[^/]+)\/tree\/([^?#]*?)\/?$/, '$1/resolve/$2/')
    .replace(/^(\/[^/]+\/[^/]+)\/blob\//, '$1/resolve/');
  return new URL(endpoint() + direct);
}

/** HF_TOKEN goes to the hub alone; fetch drops it on a redirect to another origin. */
export function hubHeaders(url: URL): Record<string, string> {
  const token = environment('HF_TOKEN');
  return token && isOnHub(url) ? { Authorization: `Bearer ${token}` } : {};
}
