import { once } from 'node:events';
import { createServer } from 'node:http';

/**
 * Serves { path: contents } on loopback. Contents may be a function of (request, response).
 * `requests` lists each request, with the length of its answer.
 */
export async function serveFiles(files, { ranges = true } = {}) {
  const requests = [];
  const server = createServer((request, response) => {
    const path = new URL(request.url, 'http://localhost').pathname.slice(1);
    const record = { path, headers: request.headers, bytes: 0 };
    requests.push(record);
    if (files[path] === undefined) return response.writeHead(404).end('no such file');
    if (typeof files[path] === 'function') return files[path](request, response);
    let body = Buffer.from(files[path]);
    const [first, last] = (ranges && request.headers.range?.match(/\d+/g).map(Number)) || [];
    if (first >= body.length) return response.writeHead(416).end();
    if (first !== undefined) {
      const end = Math.min(last + 1, body.length);
      response.writeHead(206, { 'Content-Range': `bytes ${first}-${end - 1}/${body.length}` });
      body = body.subarray(first, end);
    }
    record.bytes = body.length;
    response.end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}
