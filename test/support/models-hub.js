import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';

const hash = (kind, data) => createHash(kind).update(data).digest('hex');
const hashes = new WeakMap();
const sha256 = (bytes) => hashes.get(bytes) ?? hashes.set(bytes, hash('sha256', bytes)).get(bytes);
const blobId = (bytes) => hash('sha1', Buffer.concat([Buffer.from(`blob ${bytes.length}\0`), bytes]));
const isInLfs = (path) => /\.(gguf|safetensors|bin)$/.test(path);
/** What the hub's ETag holds. */
export const hubHash = (path, bytes) => (isInLfs(path) ? sha256 : blobId)(bytes);

/**
 * The Hugging Face hub on loopback, for the one repository owner/name.
 *
 * `publish(files, branch)` makes a commit and returns its id. `api`, `etags` and `ranges` can be turned off, as on
 * a mirror. `fault({ path, first, count, response, answer })` sees each request first, where `count` is the number
 * of earlier ones for that path and `answer` is the { status, headers, body } that is due. It returns true if it
 * has dealt with the request.
 */
export async function serveHub(files, { api = true, etags = true, ranges = true } = {}) {
  const [commits, branches] = [new Map(), new Map()];
  const refusal = (status, code) => ({ status, headers: { 'X-Error-Code': code }, body: Buffer.from(code) });

  function information(commit) {
    const siblings = Object.entries(commits.get(commit)).map(([rfilename, bytes]) => ({
      rfilename,
      size: bytes.length,
      blobId: blobId(isInLfs(rfilename) ? Buffer.from('a pointer') : bytes),
      lfs: isInLfs(rfilename) ? { sha256: sha256(bytes) } : undefined,
    }));
    return { status: 200, headers: {}, body: Buffer.from(JSON.stringify({ sha: commit, siblings })) };
  }

  function contents(commit, path, [first, last]) {
    const bytes = commits.get(commit)[path];
    const headers = etags ? { ETag: `"${hubHash(path, bytes)}"`, 'X-Repo-Commit': commit } : {};
    if (first === undefined) return { status: 200, headers, body: bytes };
    if (first >= bytes.length) return { status: 416, headers, body: Buffer.alloc(0) };
    const body = bytes.subarray(first, last + 1);
    headers['Content-Range'] = `bytes ${first}-${first + body.length - 1}/${bytes.length}`;
    return { status: 206, headers, body };
  }

  function answerTo(isApi, revision, path, range) {
    if (isApi && !api) return { status: 404, headers: {}, body: Buffer.alloc(0) };
    if (!revision) return refusal(401, 'RepoNotFound');
    const commit = branches.get(revision) ?? revision;
    if (!commits.has(commit)) return refusal(404, 'RevisionNotFound');
    if (isApi) return information(commit);
    return commits.get(commit)[path] ? contents(commit, path, ranges ? range : []) : refusal(404, 'EntryNotFound');
  }

  const server = createServer((request, response) => {
    const { pathname } = new URL(request.url, 'http://localhost');
    const isApi = pathname.startsWith('/api/');
    const [, revision = '', path = 'api'] =
      /\/owner\/name\/(?:resolve|revision)\/([^/]+)(?:\/(.+))?/.exec(pathname) ?? [];
    const range = request.headers.range?.match(/\d+/g).map(Number) ?? [];
    const answer = answerTo(isApi, decodeURIComponent(revision), path, range);
    answer.headers['Content-Length'] = answer.body.length;
    const count = hub.requests.filter((earlier) => earlier.path === path).length;
    const record = { path, first: range[0] ?? 0, headers: request.headers, bytes: 0 };
    hub.requests.push(record);
    if (hub.fault?.({ ...record, count, response, answer }) === true) return;
    record.bytes = answer.body.length;
    response.writeHead(answer.status, answer.headers).end(answer.body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const hub = {
    url: `http://127.0.0.1:${server.address().port}`,
    requests: [],
    fault: undefined,
    publish(contents, branch = 'main') {
      const commit = hash('sha1', String(commits.size));
      commits.set(
        commit,
        Object.fromEntries(
          Object.entries(contents).map(([path, data]) => [path, Buffer.isBuffer(data) ? data : Buffer.from(data)]),
        ),
      );
      branches.set(branch, commit);
      return commit;
    },
    /** The bytes of whole answers for a path. */
    sent: (path) => hub.requests.reduce((sum, request) => sum + (request.path === path ? request.bytes : 0), 0),
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
  hub.commit = hub.publish(files);
  return hub;
}
