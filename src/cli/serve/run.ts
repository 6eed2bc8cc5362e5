import { once } from 'node:events';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import sirv from 'sirv';
import { print } from '../output/stdout.js';

export async function serve(port: number): Promise<void> {
  const dist = dirname(createRequire(import.meta.url).resolve('nibblekit'));
  const [pages, library] = [sirv(join(dist, 'page')), sirv(dist)];
  const server = createServer((request, response) => {
    // A page gets shared memory, and so threads, only with these.
    response.setHeader('Cross-Origin-Opener-Policy', 'same-origin');
    response.setHeader('Cross-Origin-Embedder-Policy', 'require-corp');
    // The pages import the library from the folder above theirs, which at the root of a site is the root again.
    pages(request, response, () => library(request, response));
  }).listen(port, '127.0.0.1');
  await once(server, 'listening').catch((cause: Error) => {
    throw new Error(
      `cannot listen on port ${port} (${cause.message}); try "nibblekit serve --port 0", which takes a free one`,
      { cause },
    );
  });
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  print(`Benchmark: ${origin}/\nChat:      ${origin}/chat.html\nCtrl+C stops the server.`);
}
