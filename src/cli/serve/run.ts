import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { fileURLToPath } from 'node:url';
import sirv from 'sirv';

export async function serve(port: number): Promise<void> {
  const pages = sirv(fileURLToPath(new URL('page', import.meta.url)), {
    // A page gets shared memory, and so threads, only with these.
    setHeaders(response) {
      response.setHeader('Cross-Origin-Opener-Policy', 'same-origin');
      response.setHeader('Cross-Origin-Embedder-Policy', 'require-corp');
    },
  });
  const server = createServer((request, response) => pages(request, response)).listen(port, '127.0.0.1');
  await once(server, 'listening').catch((cause: Error) => {
    throw new Error(
      `cannot listen on port ${port} (${cause.message}); try "nibblekit serve --port 0", which takes a free one`,
      { cause },
    );
  });
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  console.log(`Benchmark: ${origin}/\nChat:      ${origin}/chat.html\nCtrl+C stops the server.`);
}
