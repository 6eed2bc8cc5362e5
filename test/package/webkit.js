// WebKitGTK, which has Safari's engine, through Debian's webkit2gtk-driver on a virtual screen.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { vi } from 'vitest';

async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/**
 * Resolves to as much of a browser as the tests use. This port of WebKit pays no heed to the isolation headers: every page
 * has SharedArrayBuffer with `sharesMemory`, and none without.
 */
export async function launchWebKit({ sharesMemory }) {
  const port = await freePort();
  const driver = spawn('xvfb-run', ['--auto-servernum', 'WebKitWebDriver', '--host=127.0.0.1', `--port=${port}`], {
    env: { ...process.env, ...(sharesMemory && { JSC_useSharedArrayBuffer: '1' }) },
    stdio: 'ignore',
    detached: true,
  });
  await once(driver, 'spawn');
  const stop = () => process.kill(-driver.pid);

  async function send(method, path, body) {
    const response = await fetch(`http://127.0.0.1:${port}/${path}`, { method, body: JSON.stringify(body) });
    const { value } = await response.json();
    if (!response.ok) throw new Error(`WebKitWebDriver: ${value.error}: ${value.message}`);
    return value;
  }

  async function startSession() {
    await vi.waitFor(() => send('GET', 'status'), { timeout: 60_000 });
    const capabilities = { alwaysMatch: { timeouts: { script: 300_000 } } };
    return `session/${(await send('POST', 'session', { capabilities })).sessionId}`;
  }

  const session = await startSession().catch((error) => {
    stop();
    throw error;
  });
  const page = {
    async goto(url) {
      await send('POST', `${session}/url`, { url });
      // The driver answers before the page's modules have run.
      await vi.waitUntil(() => page.evaluate(() => document.readyState === 'complete'), { timeout: 60_000 });
    },
    evaluate: (action) => send('POST', `${session}/execute/sync`, { script: `return (${action})()`, args: [] }),
    close: () => page.goto('about:blank'),
  };
  return { newPage: () => page, close: () => send('DELETE', session).finally(stop) };
}
