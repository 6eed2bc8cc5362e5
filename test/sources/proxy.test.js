import { once } from 'node:events';
import { createServer, request as forward } from 'node:http';
import { expect, it, onTestFinished, vi } from 'vitest';
import { proxiedFetch, proxyFor } from '../../src/cli/proxy.js';
import { serve } from '../llm/helpers.js';
import { nibblekit } from '../support/cli.js';
import { expectVersion, GGUF, OLD, refuse, setUp } from './helpers.js';

/** Sets the proxy variables to these alone. */
function setProxies(variables) {
  for (const name of Object.keys(process.env).filter((key) => /_proxy$/i.test(key))) vi.stubEnv(name, undefined);
  for (const pair of Object.entries(variables)) vi.stubEnv(...pair);
}

/** A proxy that forwards to the one server at `target`, and refuses tunnels. */
async function serveProxy(target) {
  const seen = [];
  const server = createServer((request, response) => {
    seen.push([request.url, request.headers['proxy-authorization']]);
    const { pathname, search } = new URL(request.url);
    forward(target + pathname + search, { headers: request.headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    ).end();
  }).on('connect', (request, socket) => {
    seen.push([request.url, request.headers.authorization]);
    socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void (server.closeAllConnections(), server.close()));
  return { host: `127.0.0.1:${server.address().port}`, seen };
}

it.each([
  [{ HTTPS_PROXY: 'a:1' }, 'http://a:1/'],
  [{ HTTP_PROXY: 'a:1' }, undefined],
  [{ HTTPS_PROXY: 'a:1', https_proxy: 'https://b' }, 'https://b/'],
  [{ HTTPS_PROXY: 'a:1', https_proxy: '' }, undefined],
  [{ ALL_PROXY: 'socks5://a:1', HTTPS_PROXY: 'b:2' }, 'http://b:2/'],
  [{ all_proxy: 'a:1' }, 'http://a:1/'],
])('the variables %j give the proxy %s', (variables, want) =>
  expect(proxyFor(new URL('https://hub.test/'), variables)?.url.href).toBe(want),
);

it.each([
  ['x, *', 'https://a.test', true],
  ['a.test', 'https://www.a.test', true],
  ['A.test', 'https://a.test', true],
  ['a.test', 'https://wwwa.test', false],
  ['.a.test', 'https://a.test', false],
  ['*.a.test', 'https://b.a.test', true],
  ['a.test:443', 'https://a.test', true],
  ['a.test:80', 'https://a.test', false],
  ['http://a.test', 'https://a.test', false],
  ['10.0.0.0/8', 'http://10.1.2.3:81', true],
  ['10.0.0.0/8,10.0.0.0/x,', 'http://11.1.2.3', false],
  ['::1', 'http://[::1]:81', true],
  ['127.0.0.1:81', 'http://127.0.0.1:81', true],
])('NO_PROXY=%s exempts %s: %s', (NO_PROXY, url, want) =>
  expect(!proxyFor(new URL(url), { ALL_PROXY: 'a:1', NO_PROXY })).toBe(want),
);

it('a proxy of another kind is refused by its variable', () =>
  expect(() => proxyFor(new URL('https://hub.test'), { ALL_PROXY: 'socks5://me:SECRET@a' })).toThrow(
    /^ALL_PROXY must be the address of an http:\/\/ or https:\/\/ proxy$/,
  ));

it('the command downloads through a proxy that wants a password', async () => {
  const { hub } = await setUp();
  const { host, seen } = await serveProxy(hub.url);
  setProxies({ http_proxy: `http://me:p%40ss@${host}` });
  const { code } = await nibblekit(['generate', '--model', 'owner/name:Q4_K_M', '--ids', '1,2', '--max-tokens', '1']);
  expect([code, seen.length]).toEqual([0, hub.requests.length]);
  expect(seen[0]).toEqual([expect.stringContaining(`${hub.url}/api/`), `Basic ${btoa('me:p@ss')}`]);
});

it('a redirect to an exempt server goes past the proxy', async () => {
  const { hub, open } = await setUp();
  const [store, { host, seen }] = [await serve({ blob: OLD.gguf }), await serveProxy(hub.url)];
  hub.fault = (request) => request.path === GGUF && refuse(request, 302, { Location: `${store.url}/blob` });
  setProxies({ HTTP_PROXY: host, NO_PROXY: new URL(store.url).host });
  await expectVersion(open(`owner/name/${GGUF}`, { fetch: proxiedFetch() }), OLD);
  expect(seen.length).toBe(hub.requests.length);
});

it('https asks for a tunnel, and a failure names the proxy but not its password', async () => {
  const { hub, open } = await setUp();
  const { host, seen } = await serveProxy(hub.url);
  setProxies({ HTTPS_PROXY: `me:SECRET@${host}` });
  vi.stubEnv('HF_ENDPOINT', hub.url.replace('http', 'https'));
  vi.stubEnv('HF_TOKEN', 'hf_madeUp');
  const { message } = await open('owner/name', { fetch: proxiedFetch(), retries: 0 }).catch((error) => error);
  expect(message).toMatch(new RegExp(`403.*through the proxy ${host} of HTTPS_PROXY$`));
  expect([message.includes('SECRET'), seen]).toEqual([false, [[new URL(hub.url).host, undefined]]]);
});
