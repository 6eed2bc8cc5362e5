import { hasDisk } from '../disk.js';
import { hashIn, isSha256 } from '../hash.js';
import type { HttpClient } from '../http-client.js';
import type { HttpSource } from '../http.js';
import { isOnHub } from './settings.js';

function hashInHeaders(headers: Headers): string | undefined {
  const linked = hashIn(headers.get('x-linked-etag'));
  const own = hashIn(headers.get('etag'));
  // Any web server might make up 40 digits, but only one that speaks for the hub names a commit.
  return linked ?? (isSha256(own) || headers.has('x-repo-commit') ? own : undefined);
}

/**
 * The hash that the hub sends with a file, for where its model information has none. The ETag of a server that the
 * hub redirects to is some other hash. The right one is on the redirect itself, which browsers hide.
 */
export async function servedHash(client: HttpClient, { url, firstResponse }: HttpSource): Promise<string | undefined> {
  if (!isOnHub(url) || !firstResponse) return undefined;
  if (!firstResponse.redirected) return hashInHeaders(firstResponse.headers);
  const direct = isOnHub(new URL(firstResponse.url)) && firstResponse.headers.has('x-repo-commit');
  if (direct) return hashInHeaders(firstResponse.headers);
  return hasDisk() ? hashIn((await client.getRedirect(url)).get('x-linked-etag')) : undefined;
}
