import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { CLI, nibblekit } from '../support/cli.js';

test.each(['serve --port 0', 'bench --serve 0'])('%s serves both pages, isolated for threads', async (command) => {
  const server = spawn(process.execPath, [CLI, ...command.split(' ')]);
  onTestFinished(() => server.kill());
  const urls = String((await once(server.stdout, 'data'))[0]).match(/http\S+/g);
  expect(urls).toHaveLength(2);
  for (const url of urls) {
    const response = await fetch(url);
    expect(await response.text()).toMatch(/<title>nibblekit/);
    expect(response.headers.get('Cross-Origin-Embedder-Policy')).toBe('require-corp');
  }
  const second = await nibblekit(['serve', '--port', new URL(urls[0]).port]);
  expect(second).toMatchObject({ code: 1, stderr: expect.stringMatching(/cannot listen on port .* --port 0/) });
});
