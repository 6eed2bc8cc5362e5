import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { deleteCachedModel, inspectModel, listCachedModels } from '../../src/llm/index.js';
import { serve } from '../llm/helpers.js';
import { CLI, nibblekit } from '../support/cli.js';
import { hubFiles, tinyModel, writeFiles } from '../support/models.js';
import { drop, expectVersion, GGUF, MIB, NEW, OLD, refuse, sendPart, setUp } from './helpers.js';

const FILE = `owner/name/${GGUF}`;
const WEIGHTS = 'model.safetensors';
const failLate = (request) => request.first > 2 * MIB - 1000 && refuse(request, 503);

describe('the cache', () => {
  it('loads a model again with no request, lists it and deletes it', async () => {
    const { hub, open, cachedFiles } = await setUp();
    const plain = await serve({ download: OLD.gguf });
    const sources = [`${plain.url}/download?id=1`, 'owner/name', FILE];
    for (const source of sources) await open(source);
    hub.publish(NEW.files);
    hub.requests.length = plain.requests.length = 0;
    for (const source of [...sources, 'owner/name:q4_k_m', `${hub.url}/owner/name`])
      await expectVersion(open(source), OLD);
    expect([hub.requests, plain.requests]).toEqual([[], []]);

    const listed = await listCachedModels();
    expect(listed.map(({ source }) => source)).toEqual(sources);
    expect(listed[2]).toEqual({ source: FILE, bytes: OLD.gguf.length, complete: true });
    for (const source of sources) expect(await deleteCachedModel(source)).toBe(true);
    expect([await deleteCachedModel(FILE), cachedFiles()]).toEqual([false, []]);
  });

  it.each([
    ['f', 'f/'],
    ['f/?v=1', 'f?v=1'],
  ])('holds a folder once, as %s and as %s', async (first, second) => {
    const { open } = await setUp();
    const { url, requests } = await serve(new Proxy(OLD.files, { get: (files, path) => files[path.slice(2)] }));
    await open(`${url}/${first}`);
    requests.length = 0;
    await expectVersion(open(`${url}/${second}`), OLD);
    expect([requests, await listCachedModels()]).toMatchObject([[], [{ source: `${url}/${first}` }]]);
    expect([await deleteCachedModel(`${url}/${second}`), await listCachedModels()]).toEqual([true, []]);
  });

  it('is off by default, and takes nothing from an inspection or a refused model', async () => {
    const { hub, open, cachedFiles } = await setUp();
    await open(FILE, { cache: undefined });
    await inspectModel(FILE, { cache: true });
    hub.publish(hubFiles(tinyModel({ model_type: 'mamba' })));
    await expect(open('owner/name')).rejects.toThrow(/"mamba" is not supported/);
    expect(cachedFiles()).toEqual([]);
  });

  it('goes on with an interrupted download', async () => {
    const { hub, open } = await setUp();
    hub.fault = failLate;
    await expect(open(FILE, { retries: 0 })).rejects.toThrow(/503/);
    expect(await listCachedModels()).toEqual([{ source: FILE, bytes: 2 * MIB, complete: false }]);
    [hub.fault, hub.requests.length] = [undefined, 0];
    await expectVersion(open(FILE), OLD);
    expect(hub.sent(GGUF)).toBeLessThan(OLD.gguf.length - 1.9 * MIB);
  });

  it.each([{}, { api: false }, { api: false, etags: false }])(
    'never goes on with another version: %j',
    async (kind) => {
      const { hub, open, cachedFiles } = await setUp({ ...OLD.files, 'chat_template.jinja': 'old' }, kind);
      hub.fault = failLate;
      await expect(open('owner/name', { retries: 0 })).rejects.toThrow(/503/);
      hub.fault = undefined;
      hub.publish(NEW.files);
      await expectVersion(open('owner/name'), NEW);
      await expectVersion(open('owner/name'), NEW);
      expect(cachedFiles().join()).not.toMatch(/partial|jinja/);
    },
  );

  it.each([
    ['a 403', (request) => refuse(request, 403)],
    ['a 400', (request) => refuse(request, 400)],
    ['a page', (request) => refuse(request, 200, {}, '<html>Sign in</html>')],
    ['an error in plain text', (request) => refuse(request, 200, {}, 'Try later')],
    ['a dropped connection', (request) => drop(request, 100)],
  ])('does not remember %s for the tokenizer', async (_, fault) => {
    const { hub, open } = await setUp(OLD.files, { api: false });
    hub.fault = (request) => request.path === 'tokenizer.json' && request.count === 0 && fault(request);
    await expect(open('owner/name', { retries: 0 })).rejects.toThrow(/tokenizer.json/);
    expect((await open('owner/name')).encode('ab')).toEqual([97, 98]);
  });

  it('does not remember a 404 for a file that the hub lists', async () => {
    const { hub, open, notes } = await setUp();
    hub.fault = (request) => request.path === 'tokenizer.json' && request.count === 0 && refuse(request, 404);
    expect([(await open('owner/name')).hasTokenizer, notes]).toEqual([false, [expect.stringMatching(/lists it/)]]);
    expect((await open('owner/name')).encode('ab')).toEqual([97, 98]);
  });

  it.each([
    ['cut off', (path) => truncateSync(path, MIB)],
    ['overwritten', (path) => writeFileSync(path, NEW.files[WEIGHTS])],
    ['deleted', (path) => rmSync(path)],
    ['left with a broken record', (path) => writeFileSync(join(path, '../.record.json'), '{"form')],
  ])('fetches a file again that was %s', async (_, damage) => {
    const { open, cache } = await setUp();
    await open('owner/name');
    damage(join(cache, 'owner/name', WEIGHTS));
    await expectVersion(open('owner/name'), OLD);
  });

  it('serves loads that run at once', async () => {
    const { open, cache, notes, cachedFiles } = await setUp();
    for (const model of await Promise.all([open(FILE), open(FILE), open(FILE)])) await expectVersion(model, OLD);
    expect(readFileSync(join(cache, FILE)).equals(OLD.gguf)).toBe(true);
    expect([notes, cachedFiles().length]).toEqual([[], 2]);
  });

  it('is a note, not a failure, when it cannot be written', async () => {
    const { open, cache, notes } = await setUp();
    writeFileSync(join(cache, 'owner'), '');
    await expectVersion(open('owner/name'), OLD);
    expect(notes).toEqual([expect.stringMatching(/cannot be cached/)]);
  });
});

describe('an entry of nibblekit 0.1', () => {
  const { [GGUF]: gguf, ...folder } = OLD.files;
  const writeOld = (cache, files) => writeFiles(join(cache, 'owner/name'), files);

  it('loads with no download, and then with no request', async () => {
    const { hub, open, cache } = await setUp();
    writeOld(cache, { ...folder, '.complete': '', [GGUF]: gguf, [`${GGUF}.complete`]: '' });
    expect((await listCachedModels()).map(({ source, complete }) => complete && source)).toEqual(['owner/name', FILE]);
    for (const source of ['owner/name', FILE]) await expectVersion(open(source), OLD);
    expect(hub.sent(GGUF) + hub.sent(WEIGHTS)).toBeLessThan(5000);
    hub.requests.length = 0;
    for (const source of ['owner/name', FILE]) await expectVersion(open(source), OLD);
    expect(hub.requests).toEqual([]);
  });

  it.each([
    ['out of reach', (hub) => hub.close()],
    ['refusing', (hub) => (hub.fault = (request) => refuse(request, 401))],
    ['not to be asked', () => vi.stubEnv('HF_HUB_OFFLINE', '1')],
  ])('loads when the hub is %s', async (_, spoil) => {
    const { hub, open, cache } = await setUp();
    writeOld(cache, { ...folder, '.complete': '' });
    spoil(hub);
    await expectVersion(open('owner/name', { retries: 0 }), OLD);
  });

  describe.each([true, false])('is mended (model information: %s)', (api) => {
    const weights = folder[WEIGHTS];
    it.each([
      ['spliced', { [WEIGHTS]: Buffer.concat([NEW.files[WEIGHTS].subarray(0, MIB), weights.subarray(MIB)]) }],
      ['cut off', { [WEIGHTS]: weights.subarray(0, 2 * MIB) }],
      ['with half a config', { 'config.json': '{"model_type' }],
      ['without its tokenizer', { 'tokenizer.json': undefined }],
    ])('%s', async (_, changes) => {
      const { open, cache } = await setUp(OLD.files, { api });
      const files = Object.entries({ ...folder, ...changes, '.complete': '' }).filter(([, data]) => data !== undefined);
      writeOld(cache, Object.fromEntries(files));
      const model = await open('owner/name');
      await expectVersion(model, OLD);
      expect(model.encode('ab')).toEqual([97, 98]);
    });
  });
});

it('the command resumes after an interruption, and then needs no network', async () => {
  const { hub, cache, cachedFiles } = await setUp();
  const args = ['generate', '--model', 'owner/name:Q4_K_M', '--ids', '1,2', '--max-tokens', '3'];
  hub.fault = (request) => request.first > 0 && sendPart(request, 1000);
  const child = spawn(process.execPath, [CLI, ...args]);
  const partial = () => cachedFiles().find((name) => /gguf\.\w+\.partial/.test(name));
  await vi.waitFor(() => expect(statSync(join(cache, partial())).size).toBe(MIB), 60_000);
  child.kill('SIGINT');
  await once(child, 'exit');

  [hub.fault, hub.requests.length] = [undefined, 0];
  const first = await nibblekit(args);
  expect([first.code, partial()]).toEqual([0, undefined]);
  expect(hub.sent(GGUF)).toBeLessThan(OLD.gguf.length - 0.9 * MIB);
  hub.close();
  expect((await nibblekit(args)).stdout).toBe(first.stdout);
});
