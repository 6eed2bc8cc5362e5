import { once } from 'node:events';
import { createServer } from 'node:http';
import sirv from 'sirv';

export const ISOLATED = { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' };

/** Serves a folder on loopback, with these headers on every answer. */
export async function serveFolder(folder, headers = {}) {
  const setHeaders = (response) => Object.entries(headers).forEach((header) => response.setHeader(...header));
  const server = createServer(sirv(folder, { dev: true, setHeaders }));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}/`,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}
