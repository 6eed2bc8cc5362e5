import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { describe, expect, it, vi } from 'vitest';
import { findQuantization, formatHubName, parseHubName } from '../../src/sources/hub/name.js';
import { serve } from '../llm/helpers.js';
import { hubHash } from '../support/models-hub.js';
import { writeFiles } from '../support/models.js';
import { expectVersion, GGUF, NEW, OLD, refuse, setUp } from './helpers.js';

describe('a hub name', () => {
  it.each([
    ['a/b', {}],
    ['a/b@v1.0', { revision: 'v1.0' }],
    ['a/b@refs/pr/3/q/m.gguf', { revision: 'refs/pr/3', path: 'q/m.gguf' }],
    ['a/b/q/m.gguf@fix/it', { revision: 'fix/it', path: 'q/m.gguf' }],
    ['a/b@v1:Q4_K_M', { revision: 'v1', quantization: 'Q4_K_M' }],
    ['a/b:Q4_K_M@v1', { revision: 'v1', quantization: 'Q4_K_M' }],
  ])('reads %s', (text, parts) => {
    const name = parseHubName(text);
    expect(name).toEqual({ repository: 'a/b', revision: 'main', path: '', ...parts });
    expect(parseHubName(formatHubName(name))).toEqual({ ...name, quantization: undefined });
  });

  it.each(['a/m.gguf', 'a/b/../c', 'a/b@..', 'a/b@x%2F..', 'a/b@x@y', './a/b'])('is not %s', (text) =>
    expect(parseHubName(text)).toBeUndefined(),
  );

  it.each([
    ['f16', 'm.F16.gguf'],
    ['Q4_K', undefined],
    ['Q4_K_M', 'm-q4_k_m.gguf'],
    ['Q8_0', 'Q8_0/m-00001-of-00002.gguf'],
  ])('picks a file for :%s', (quantization, want) => {
    const shards = [2, 1].map((part) => `Q8_0/m-0000${part}-of-00002.gguf`);
    const files = ['m-BF16.gguf', 'mmproj-F16.gguf', 'm.F16.gguf', 'm-UD-Q4_K_M.gguf', 'm-q4_k_m.gguf', ...shards];
    expect(findQuantization({ path: '', quantization }, files)).toBe(want);
  });

  it('keeps revisions apart', async () => {
    const { hub, open } = await setUp();
    const commit = hub.publish(NEW.files, 'refs/pr/1');
    await expectVersion(open('owner/name'), OLD);
    const page = `${hub.url}/owner/name/blob/refs%2Fpr%2F1/${GGUF}?download=true`;
    for (const source of ['owner/name@refs/pr/1', `owner/name@${commit}:Q4_K_M`, page]) {
      await expectVersion(open(source), NEW);
    }
  });

  it.each([
    ['owner/name@nope', /no such revision/],
    ['owner/name:Q2_K', /no GGUF file for Q2_K; it has m-Q4_K_M.gguf/],
    ['owner/name', /name a GGUF file, as in owner\/name\/m-Q4_K_M.gguf/],
    ['owner/other', /private or gated, or its name is wrong/],
  ])('says what is wrong with %s', async (source, message) => {
    const { open } = await setUp({ [GGUF]: OLD.gguf });
    await expect(open(source)).rejects.toThrow(message);
  });
});

describe('the token', () => {
  const TOKEN = 'hf_madeUp';

  async function gated() {
    const setting = await setUp();
    setting.hub.fault = (request) =>
      request.path !== 'api' &&
      request.headers.authorization !== `Bearer ${TOKEN}` &&
      refuse(request, request.headers.authorization ? 403 : 401, { 'X-Error-Code': 'GatedRepo' });
    return setting;
  }

  it('comes from hf auth login, unless HF_TOKEN is set', async () => {
    const { hub, open, home } = await gated();
    await expect(open('owner/name')).rejects.toThrow(
      `gated; accept its terms at ${hub.url}/owner/name, then log in with "hf auth login"`,
    );
    writeFileSync(join(home, 'token'), `${TOKEN}\r\n`);
    await expectVersion(open('owner/name', { cache: false }), OLD);
    vi.stubEnv('HF_TOKEN', 'hf_other');
    await expect(open('owner/name')).rejects.toMatchObject({
      code: 'denied',
      message: expect.stringMatching('token was refused'),
    });
  });

  it.each([true, false])('is left out where it has expired and is not needed (cache: %s)', async (cache) => {
    const { hub, open, home, notes } = await setUp();
    writeFileSync(join(home, 'token'), TOKEN);
    hub.fault = (request) => Boolean(request.headers.authorization) && refuse(request, 401);
    await expectVersion(open('owner/name:Q4_K_M', { cache }), OLD);
    expect(notes).toEqual([expect.stringMatching(/refused your token, so the load goes on without it/)]);

    hub.fault = (request) => (Boolean(request.headers.authorization) || request.path !== 'api') && refuse(request, 401);
    await expect(open('owner/name', { cache })).rejects.toThrow(/token was refused.*has expired, log in again/);
  });

  it('does not follow a redirect to another server', async () => {
    const { hub, open } = await setUp();
    const store = await serve({ blob: OLD.gguf });
    vi.stubEnv('HF_TOKEN', TOKEN);
    hub.fault = (request) => request.path === GGUF && refuse(request, 302, { Location: `${store.url}/blob` });
    await expectVersion(open(`owner/name/${GGUF}`), OLD);
    expect(new Set(store.requests.map(({ headers }) => headers.authorization))).toEqual(new Set([undefined]));
  });

  it('never shows, nor does a password or a signature', async () => {
    const { hub, open, notes } = await gated();
    const quoting = (url, { headers }) => Promise.reject(new Error(`${url} ${headers.Authorization}`));
    const failures = [];
    for (const [token, options] of [['hf_SECRET'], ['hf_SECRET\nSECRET'], ['hf_SECRET', { fetch: quoting }]]) {
      vi.stubEnv('HF_TOKEN', token);
      failures.push(await open('owner/name', { retries: 0, ...options }).catch((error) => error));
    }
    const signed = `${hub.url.replace('//', '//me:SECRET@')}/m.gguf?signature=SECRET`;
    for (const fetch of [undefined, quoting])
      failures.push(await open(signed, { retries: 0, fetch }).catch((error) => error));
    expect(failures.every((failure) => failure instanceof Error)).toBe(true);
    expect(inspect([failures, notes], { depth: 9 })).not.toMatch('SECRET');
  });
});

describe('HF_HUB_DOWNLOAD_TIMEOUT', () => {
  it('is the time limit, unless the load has its own', async () => {
    const { hub, open } = await setUp();
    hub.fault = () => true;
    vi.stubEnv('HF_HUB_DOWNLOAD_TIMEOUT', '0.02');
    await expect(open('owner/name', { retries: 0 })).rejects.toThrow('no data came for 0.02 s');
    await expect(open('owner/name', { retries: 0, stallTimeout: 10 })).rejects.toThrow('no data came for 0.01 s');
  });

  it('may be longer than a timer can count, but must be a number', async () => {
    const { open } = await setUp();
    vi.stubEnv('HF_HUB_DOWNLOAD_TIMEOUT', '1500000000');
    await expectVersion(open('owner/name', { retries: 0, cache: false }), OLD);
    vi.stubEnv('HF_HUB_DOWNLOAD_TIMEOUT', '10s');
    await expect(open('owner/name')).rejects.toThrow('HF_HUB_DOWNLOAD_TIMEOUT must be a number of seconds, got "10s"');
  });
});

describe("Hugging Face's own cache", () => {
  async function withSnapshot(files = OLD.files) {
    const setting = await setUp();
    const root = join(setting.home, 'hub/models--owner--name');
    writeFiles(join(root, 'refs'), { main: setting.hub.commit });
    writeFiles(join(root, 'snapshots', setting.hub.commit), files);
    return setting;
  }

  it('spares a download and a second copy, until the hub has moved on', async () => {
    const { hub, open, cachedFiles } = await withSnapshot();
    for (const cache of [undefined, true]) await expectVersion(open('owner/name', { cache }), OLD);
    expect([hub.sent('model.safetensors'), cachedFiles()]).toEqual([0, []]);
    hub.publish(NEW.files);
    await expectVersion(open('owner/name'), NEW);
  });

  it('is completed from the hub where a file is absent or cut off', async () => {
    const { open } = await withSnapshot({ 'model.safetensors': OLD.files['model.safetensors'].subarray(0, 9000) });
    await expectVersion(open('owner/name'), OLD);
  });

  it('is passed over where a file has other bytes', async () => {
    const { open, notes } = await withSnapshot({ ...OLD.files, 'model.safetensors': NEW.files['model.safetensors'] });
    await expectVersion(open('owner/name', { cache: undefined }), OLD);
    expect(notes).toEqual([expect.stringMatching(/model.safetensors is not as on the hub/)]);
  });

  it("is held to its blobs' names when the hub cannot be asked", async () => {
    const { hub, open, home } = await withSnapshot({});
    const root = join(home, 'hub/models--owner--name');
    const blob = hubHash(GGUF, OLD.gguf);
    writeFiles(join(root, 'blobs'), { [blob]: OLD.gguf });
    symlinkSync(`../../blobs/${blob}`, join(root, 'snapshots', hub.commit, GGUF));
    vi.stubEnv('HF_HUB_OFFLINE', '1');
    await expectVersion(open(`owner/name/${GGUF}`), OLD);
    writeFiles(join(root, 'blobs'), { [blob]: NEW.gguf });
    await expect(open(`owner/name/${GGUF}`)).rejects.toThrow(/damaged in Hugging Face's cache/);
  });

  it('serves when the hub is out of reach', async () => {
    const { hub, open, notes } = await withSnapshot();
    hub.close();
    await expectVersion(open('owner/name', { retries: 0 }), OLD);
    expect(notes).toEqual([expect.stringMatching(/using what is cached/)]);
  });

  it('is all there is under HF_HUB_OFFLINE', async () => {
    const { hub, open } = await withSnapshot();
    vi.stubEnv('HF_HUB_OFFLINE', 'true');
    for (const source of ['owner/name', 'owner/name:Q4_K_M']) await expectVersion(open(source), OLD);
    for (const source of ['owner/other', 'owner/other:Q8_0', 'owner/name/absent.gguf']) {
      await expect(open(source)).rejects.toMatchObject({
        code: 'offline',
        message: expect.stringMatching('HF_HUB_OFFLINE'),
      });
    }
    expect(hub.requests).toEqual([]);
  });
});
