import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, it, vi } from 'vitest';
import { CLI, nibblekit } from '../support/cli.js';
import { ggufBytes, ggufContents } from '../support/models-gguf.js';
import { hubFiles, tinyModel, writeFiles } from '../support/models.js';
import { collect, folderOf, load, serve, temporaryFolder } from './helpers.js';

const RECIPE = fileURLToPath(new URL('recipe-v1.json', import.meta.url));
const model = tinyModel();
const generate = (source, flags, options) =>
  nibblekit(['generate', '--model', source, '--max-tokens', '20', ...flags], options);
const onDisk = () => writeFiles(temporaryFolder(), hubFiles(model));

async function expected(prompt, { quantize, ...options } = {}) {
  const loaded = await load(folderOf(model), { quantize });
  const input = prompt[0].role ? loaded.encodeChat(prompt) : prompt;
  return collect(loaded.session().generate(input, { maxTokens: 20, ...options }));
}

describe('nibblekit generate', () => {
  it('prints the prompt and its continuation, and the speeds on stderr', async () => {
    const { code, stdout, stderr } = await generate(onDisk(), ['--prompt', 'the', '--lookahead', '--profile']);
    expect([code, stdout]).toEqual([0, `the${(await expected('the')).text}\n`]);
    expect(stderr).toMatch(/matmul[^]*prefill: 2 tokens, [\d.]+ tokens\/s; decode: \d+ tokens, [\d.]+ tokens\/s.*\n$/);
  });

  it('chats, quantizes and samples as the library does', async () => {
    const flags = '--system a --prompt b --quantize 8:16 --temperature 0.9 --top-k 50 --top-p 0.9 --seed 4 --threads 2';
    const chat = Object.entries({ system: 'a', user: 'b' }).map(([role, content]) => ({ role, content }));
    const options = { quantize: { bits: 8, blockSize: 16 }, temperature: 0.9, topK: 50, topP: 0.9, seed: 4 };
    expect((await generate(onDisk(), flags.split(' '))).stdout).toBe(`${(await expected(chat, options)).text}\n`);
  });

  it('takes ids and a recipe', async () => {
    const { tokens } = await expected([1, 2], { quantize: (await import('./recipe-v1.json')).default });
    expect((await generate(onDisk(), ['--ids', '1,2', '--recipe', RECIPE])).stdout).toBe(`1,2,${tokens}\n`);
  });

  it.each([
    [[], /give a --prompt/],
    [['--prompt', 'a', '--quantize', '3'], /Expected one of 2, 4, 8/],
    [['--prompt', 'a', '--lookahead', '--temperature', '1'], /--lookahead is greedy/],
    [['--prompt', 'a', '--recipe', 'absent.json'], /cannot use the recipe absent.json/],
    [['--prompt', 'abcdef', '--context', '4'], /6 tokens, but the context of 4/],
  ])('refuses %j', async (flags, message) => {
    const { code, stdout, stderr } = await generate(onDisk(), flags);
    expect([code, stdout]).toEqual([1, '']);
    expect(stderr).toMatch(message);
  });
});

describe('the hub cache', () => {
  async function hubOf(files) {
    const served = Object.fromEntries(Object.entries(files).map(([name, v]) => [`owner/name/resolve/main/${name}`, v]));
    const hub = await serve(served);
    const cache = temporaryFolder();
    const env = { ...process.env, HF_ENDPOINT: hub.url, NIBBLEKIT_CACHE: cache };
    const cached = () => readdirSync(cache, { recursive: true }).filter((name) => name.includes('.'));
    return { ...hub, env, cached };
  }

  it.each(['owner/name', 'owner/name/q/m.gguf'])('downloads %s once', async (name) => {
    const { env, requests } = await hubOf({
      ...hubFiles(model, { shards: 2 }),
      'q/m.gguf': ggufBytes(ggufContents(model)),
    });
    const first = await generate(name, ['--prompt', 'a', '--chat'], { env });
    expect(first.code).toBe(0);
    requests.length = 0;
    expect((await generate(name, ['--prompt', 'a', '--chat'], { env })).stdout).toBe(first.stdout);
    expect(requests).toEqual([]);
  });

  it('refuses an unsupported model before it downloads', async () => {
    const { env, cached } = await hubOf(hubFiles(tinyModel({ model_type: 'phi3' })));
    expect((await generate('owner/name', ['--prompt', 'a'], { env })).stderr).toMatch(/"phi3" is not supported/);
    expect(cached()).toEqual([]);
  });

  describe('keeps no half-written file', () => {
    const bytes = ggufBytes(ggufContents(tinyModel({ vocab_size: 12000 })));
    const sendHalf = (then) => (_, response) =>
      response
        .writeHead(200, { 'Content-Length': bytes.length })
        .write(bytes.subarray(0, 2 ** 22), () => then(response));

    it('when the connection drops', async () => {
      const { env, cached } = await hubOf({ 'm.gguf': sendHalf((response) => response.socket?.end()) });
      const { code, stderr } = await generate('owner/name/m.gguf', ['--prompt', 'a'], { env });
      expect([code, cached()]).toEqual([1, []]);
      expect(stderr).toMatch(/could not download/);
    });

    it('when it is interrupted', async () => {
      const { env, cached } = await hubOf({ 'm.gguf': sendHalf(() => {}) });
      const child = spawn(process.execPath, [CLI, 'generate', '--model', 'owner/name/m.gguf', '--prompt', 'a'], {
        env,
      });
      await vi.waitFor(() => expect(cached()).toEqual([join('owner', 'name', `m.gguf.${child.pid}.partial`)]), 60_000);
      child.kill('SIGINT');
      expect(await once(child, 'exit')).toEqual([null, 'SIGINT']);
      expect(cached()).toEqual([]);
    });
  });
});
