import { createHash } from 'node:crypto';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { deleteCachedModel, inspectModel } from '../../src/llm/index.js';
import { blobSource, readBytes } from '../../src/sources/byte-source.js';
import { CheckedSource } from '../../src/sources/checked-source.js';
import { withLocation } from '../../src/sources/locate.js';
import { nk, serve } from '../llm/helpers.js';
import { hubHash } from '../support/models-hub.js';
import { damage, expectVersion, flip, GGUF, IN_CONFIG, MIB, NEW, OLD, refuse, setUp } from './helpers.js';

const FILE = `owner/name/${GGUF}`;
const WEIGHTS = 'model.safetensors';
const DAMAGED = { code: 'changed', message: expect.stringMatching(/arrived damaged/) };
const hex = (kind, bytes) => createHash(kind).update(bytes).digest('hex');

describe.each([
  ['no cache', { cache: false }, {}],
  ['a cache', {}, {}],
  ['a cache that cannot be written', { isBlocked: true }, {}],
  ['a mirror that has only ETags', {}, { api: false }],
  ['a hub that has only model information', { cache: false }, { etags: false }],
])('with %s', (_, { isBlocked, ...options }, kind) => {
  async function start() {
    const setting = await setUp(OLD.files, kind);
    if (isBlocked) writeFileSync(join(setting.cache, 'owner'), '');
    return setting;
  }

  it.each([
    ['config.json', IN_CONFIG],
    [WEIGHTS, 2.5 * MIB],
  ])('a changed byte in %s is refused, and not kept', async (file, offset) => {
    const { hub, open } = await start();
    const { usedBytes } = nk.memoryUsage();
    hub.fault = damage(file, offset);
    await expect(open('owner/name', options)).rejects.toMatchObject(DAMAGED);
    expect(nk.memoryUsage().usedBytes).toBe(usedBytes);
    hub.fault = undefined;
    await expectVersion(open('owner/name', options), OLD);
  });

  it('each file may arrive damaged once', async () => {
    const { hub, open, notes } = await start();
    const faults = [damage('config.json', IN_CONFIG, 1), damage('tokenizer.json', 9, 1), damage(WEIGHTS, 1.5 * MIB, 1)];
    hub.fault = (request) => faults.forEach((fault) => fault(request));
    await expectVersion(open('owner/name', options), OLD);
    expect(notes.filter((note) => /arrived damaged/.test(note)).length).toBe(3);
  });
});

describe('the check', () => {
  it('costs no second download, and weights load while they arrive', async () => {
    const { hub, open } = await setUp();
    const sentAtProgress = [];
    await open(FILE, { cache: false, onProgress: () => sentAtProgress.push(hub.sent(GGUF)) });
    expect(sentAtProgress[0]).toBeLessThan(OLD.gguf.length);
    expect(hub.sent(GGUF)).toBeLessThan(OLD.gguf.length + 2000);
  });

  it('covers what a loader skips, and disposes of its result', async () => {
    const { hub } = await setUp();
    hub.fault = damage(GGUF, OLD.gguf.length - 1);
    const dispose = vi.fn();
    const readStart = async ({ file }) => ({ start: await readBytes(await file.open(), 0, 4), dispose });
    await expect(withLocation(FILE, { retries: 0 }, readStart)).rejects.toMatchObject(DAMAGED);
    expect(dispose).toHaveBeenCalledOnce();
  });

  it.each([true, false])('covers a file that a loader passes over, or opens late (cache: %s)', async (cache) => {
    const { hub } = await setUp();
    hub.fault = damage(WEIGHTS, 3 * MIB);
    const swallow = async ({ folder }) => readBytes(await folder.open(WEIGHTS), 0, Infinity).catch(() => {});
    await expect(withLocation('owner/name', { cache }, swallow)).rejects.toMatchObject(DAMAGED);
    const { folder } = await withLocation('owner/name', { cache }, async (location) => location);
    await expect(folder.open(WEIGHTS)).rejects.toMatchObject(DAMAGED);
  });

  it("is named in place of a loader's complaint about the bytes", async () => {
    const { hub } = await setUp();
    hub.fault = damage(GGUF, 100);
    const complain = async ({ file }) => expect(await readBytes(await file.open(), 2 * MIB, 1)).toBe('sense');
    await expect(withLocation(FILE, {}, complain)).rejects.toMatchObject(DAMAGED);
  });

  it('covers the small files of an inspection', async () => {
    const { hub } = await setUp();
    hub.fault = damage('config.json', IN_CONFIG);
    await expect(inspectModel('owner/name')).rejects.toMatchObject(DAMAGED);
  });

  it("takes a mirror's hash from its redirect, and not from the server behind that", async () => {
    const { hub, open } = await setUp(OLD.files, { api: false });
    const answer = (bytes) => (_, response) => response.writeHead(200, { ETag: `"${'a'.repeat(64)}"` }).end(bytes);
    const store = await serve({ old: answer(OLD.gguf), new: answer(NEW.gguf) });
    const redirect = (path) => (request) =>
      request.path === GGUF &&
      refuse(request, 302, { Location: `${store.url}/${path}`, 'X-Linked-ETag': request.answer.headers.ETag });
    hub.fault = redirect('new');
    await expect(open(FILE)).rejects.toMatchObject(DAMAGED);
    hub.fault = redirect('old');
    await expectVersion(open(FILE), OLD);
  });

  it.each([
    ['a plain SHA-1', (bytes) => ({ ETag: `"${hex('sha1', bytes)}"`, 'X-Repo-Commit': 'c'.repeat(40) })],
    ['made up', () => ({ ETag: `"${'b'.repeat(40)}"` })],
  ])("accepts a mirror's ETag that is %s", async (_, headersFor) => {
    const { hub, open } = await setUp(OLD.files, { api: false, etags: false });
    hub.fault = ({ path, answer }) => void (path === GGUF && Object.assign(answer.headers, headersFor(OLD.gguf)));
    await expectVersion(open(FILE), OLD);
  });
});

describe('a checked source', () => {
  const bytes = Buffer.concat([OLD.gguf, NEW.gguf, OLD.gguf, NEW.gguf]);

  it.each([0, 1, MIB, 2 * MIB + 1, bytes.length])('gives any reads of %i bytes, under both hashes', async (size) => {
    const file = bytes.subarray(0, size);
    const reads = fc.sample(fc.tuple(fc.nat(size + 9), fc.nat(1.25 * MIB)), { seed: 1, numRuns: 8 });
    for (const name of ['a.json', 'a.gguf']) {
      const source = new CheckedSource(blobSource(new Blob([file]), name), hubHash(name, file));
      const got = await Promise.all(reads.map(([offset, length]) => readBytes(source, offset, length)));
      reads.forEach(([offset, length], i) => expect(file.subarray(offset, offset + length).equals(got[i])).toBe(true));
      await source.finish();
    }
  });

  it('refuses a piece that differs when it is read again', async () => {
    const file = Buffer.from(bytes);
    const readInto = async (target, offset) => file.copy(target, 0, offset);
    const source = new CheckedSource({ label: 'a', size: file.length, readInto, close() {} }, hex('sha256', file));
    await source.finish();
    file[MIB + 5] ^= 1;
    expect(await readBytes(source, 0, 4)).toEqual(new Uint8Array(file.subarray(0, 4)));
    await expect(readBytes(source, MIB, 4)).rejects.toMatchObject(DAMAGED);
  });
});

describe('loads that share a cache', () => {
  /** Starts a load, and resolves once it waits for the last range of its file. */
  const heldUp = ({ hub, open }, spoil) =>
    new Promise((resolve) => {
      hub.fault = (request) => {
        spoil?.(request);
        if (request.path !== GGUF || request.first < 1.9 * MIB) return false;
        hub.fault = undefined;
        const { response, answer } = request;
        resolve({ finish: () => (response.writeHead(answer.status, answer.headers).end(answer.body), loading) });
        return true;
      };
      const loading = open(FILE, { retries: 0 });
    });

  async function expectCached({ hub, open, cachedFiles }) {
    hub.close();
    await expectVersion(open(FILE, { retries: 0 }), OLD);
    expect(cachedFiles().length).toBe(2);
  }

  it.each([
    ['weights', 1.5 * MIB],
    ['header', 0],
  ])('a load is not hurt by another whose %s arrive damaged', async (_, offset) => {
    const setting = await setUp();
    const first = await heldUp(setting);
    setting.hub.fault = damage(GGUF, offset);
    await expect(setting.open(FILE)).rejects.toThrow(GGUF);
    await expectVersion(first.finish(), OLD);
    await expectCached(setting);
  });

  it('a damaged load neither lends its bytes to a later one, nor spoils what that has cached', async () => {
    const setting = await setUp();
    const first = await heldUp(setting, (request) => request.path === GGUF && flip(request, 1.5 * MIB));
    await expectVersion(setting.open(FILE, { retries: 0 }), OLD);
    await expect(first.finish()).rejects.toMatchObject(DAMAGED);
    await expectCached(setting);
  });

  it('a load outlives the deletion of its model', async () => {
    const setting = await setUp();
    const first = await heldUp(setting);
    expect(await deleteCachedModel(FILE)).toBe(true);
    await expectVersion(first.finish(), OLD);
    expect(setting.cachedFiles()).toEqual([]);
  });

  it('a cached file that is replaced during a load is not mixed with its successor', async () => {
    const { open, cache, notes } = await setUp();
    await open(FILE);
    const replace = vi.fn().mockImplementationOnce(() => writeFileSync(join(cache, FILE), NEW.gguf));
    await expectVersion(open(FILE, { onProgress: replace }), OLD);
    expect(notes[0]).toMatch(/replaced during the load/);
  });
});

describe.each([true, false])('a record that notes no checks (ETags: %s)', (etags) => {
  /** As such a cache is when config.json arrived with these contents. */
  async function oldCache(spoil) {
    const setting = await setUp(OLD.files, { etags });
    await setting.open('owner/name');
    const [path, config] = ['.record.json', 'config.json'].map((name) => join(setting.cache, 'owner/name', name));
    const record = JSON.parse(readFileSync(path, 'utf8').replaceAll(',"checked":true', ''));
    const bytes = readFileSync(config);
    if (spoil) bytes[IN_CONFIG] ^= 1;
    writeFileSync(config, bytes);
    Object.assign(record.files['config.json'], { sha256: hex('sha256', bytes), modified: statSync(config).mtimeMs });
    writeFileSync(path, JSON.stringify(record));
    setting.hub.requests.length = 0;
    return setting;
  }

  it('loads while the hub is out of reach', async () => {
    const { hub, open } = await oldCache(false);
    hub.close();
    await expectVersion(open('owner/name', { retries: 0 }), OLD);
  });

  it('asks the hub at most once, and stays at its commit', async () => {
    const { hub, open, notes } = await oldCache(false);
    hub.publish(NEW.files);
    await expectVersion(open('owner/name'), OLD);
    expect(hub.requests.splice(0).length > 0).toBe(!etags);
    await expectVersion(open('owner/name'), OLD);
    expect([hub.requests, notes]).toEqual([[], []]);
  });

  it('has a damaged file fetched again, and no other', async () => {
    const { hub, open, notes } = await oldCache(true);
    await expectVersion(open('owner/name'), OLD);
    expect(notes).toEqual([expect.stringMatching(/config.json is damaged/)]);
    expect(hub.sent(WEIGHTS)).toBeLessThan(5000);
  });
});
