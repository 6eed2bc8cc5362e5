import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { inspectModel, loadModel } from '../../src/llm/index.js';
import { ggufBytes, ggufContents } from '../support/models-gguf.js';
import { asFiles, hubFiles, tinyModel, writeFiles } from '../support/models.js';
import { folderOf, load, logitsOf, nk, relativeError, serve, someIds, temporaryFolder } from './helpers.js';
import { oracleLogits } from './oracle.js';

const model = tinyModel({ model_type: 'qwen2' });
const gguf = ggufBytes(ggufContents(model));
const under = (folder, files) => Object.fromEntries(Object.entries(files).map(([k, v]) => [`${folder}/${k}`, v]));

async function expectSame(...sources) {
  const want = await logitsOf(await load(folderOf(model)));
  for (const source of sources) expect(await logitsOf(await load(source)), String(source)).toEqual(want);
}

afterEach(() => vi.unstubAllEnvs());

describe('sources', () => {
  it('loads paths and file URLs', async () => {
    const folder = writeFiles(join(temporaryFolder(), 'a b#c'), { ...hubFiles(model), 'm.gguf': gguf, blob: gguf });
    const files = ['m.gguf', 'blob', 'model.safetensors'].map((name) => join(folder, name));
    await expectSame(folder, ...files, pathToFileURL(folder), pathToFileURL(files[0]).href);
  });

  it('loads Blobs, Files and sharded safetensors', () =>
    expectSame(new Blob([gguf]), asFiles({ 'm.gguf': gguf, 'README.md': '' }), folderOf(model, { shards: 3 })));

  it('loads a GGUF model in parts', async () => {
    const { metadata, tensors } = ggufContents(model);
    const entries = Object.entries(tensors);
    const part = (fields, share) =>
      ggufBytes({ metadata: { ...fields, 'split.count': 2 }, tensors: Object.fromEntries(share) });
    const folder = writeFiles(temporaryFolder(), {
      'm-00001-of-00002.gguf': part(metadata, entries.slice(0, 9)),
      'm-00002-of-00002.gguf': part({}, entries.slice(9)),
    });
    await expectSame(join(folder, 'm-00001-of-00002.gguf'));
    await expect(load(join(folder, 'm-00002-of-00002.gguf'))).rejects.toThrow(/one of 2 parts/);
  });

  it.each([true, false])('loads URLs, with a header of over 2 MB (ranges: %s)', async (ranges) => {
    const contents = ggufContents(model);
    contents.metadata['general.tags'] = new Array(5000).fill('x'.repeat(1000));
    const files = { 'm.gguf': ggufBytes(contents), download: gguf, ...under('f', hubFiles(model, { shards: 2 })) };
    const { url } = await serve(files, { ranges });
    await expectSame(`${url}/m.gguf`, new URL(`${url}/download?id=1`), `${url}/f`, `${url}/f/`);
  });

  it('loads hub names and hub pages, and sends the token to the hub alone', async () => {
    const hub = await serve(under('owner/name/resolve/main', { ...hubFiles(model), 'q/m.gguf': gguf }));
    const other = await serve({ 'm.gguf': gguf });
    vi.stubEnv('HF_ENDPOINT', hub.url);
    vi.stubEnv('HF_TOKEN', 'made-up');
    const pages = ['', '/tree/main', '/blob/main/q/m.gguf'].map((page) => `${hub.url}/owner/name${page}`);
    await expectSame('owner/name', 'owner/name/q/m.gguf', ...pages, `${other.url}/m.gguf`);
    const tokensSeenBy = ({ requests }) => [...new Set(requests.map(({ headers }) => headers.authorization))];
    expect([tokensSeenBy(hub), tokensSeenBy(other)]).toEqual([['Bearer made-up'], [undefined]]);
  });
});

describe('streaming', () => {
  // Its embedding is read in several slabs, of which the last is short.
  const large = tinyModel({ vocab_size: 20011, tie_word_embeddings: true });

  it('puts every slab in its place', async () => {
    const ids = [0, 4095, 4096, 20010];
    expect(relativeError(await logitsOf(await load(folderOf(large)), ids), oracleLogits(large, ids))).toBeLessThan(
      2e-5,
    );
  });

  it('reports progress up to the size of the tensors', async () => {
    const reports = [];
    await load(folderOf(large), { onProgress: (progress) => reports.push(progress) });
    const { fileBytes } = await inspectModel(folderOf(large));
    expect(reports.every(({ loaded }, i) => loaded > (reports[i - 1]?.loaded ?? 0))).toBe(true);
    expect(reports.filter(({ name }) => name === 'model.embed_tokens.weight').length).toBeGreaterThan(1);
    expect(reports.at(-1)).toMatchObject({ loaded: fileBytes, total: fileBytes });
  });

  it('can be cancelled, and leaves nothing allocated', async () => {
    const { usedBytes } = nk.memoryUsage();
    const controller = new AbortController();
    const onProgress = ({ loaded, total }) => loaded > total / 2 && controller.abort(new Error('enough'));
    await expect(load(folderOf(large), { signal: controller.signal, onProgress })).rejects.toThrow('enough');
    expect(nk.memoryUsage().usedBytes).toBe(usedBytes);
  });

  it('can be cancelled while a server keeps it waiting', async () => {
    const controller = new AbortController();
    const { url } = await serve({ 'm.gguf': () => controller.abort() });
    await expect(load(`${url}/m.gguf`, { signal: controller.signal })).rejects.toMatchObject({ name: 'AbortError' });
  });

  it('inspects without downloading the weights', async () => {
    const bytes = ggufBytes(ggufContents(large));
    const { url, requests } = await serve({ 'm.gguf': bytes });
    const summary = await inspectModel(`${url}/m.gguf`);
    expect(summary).toMatchObject({ unsupported: [], tensorTypes: { F32: 20 }, config: { vocabSize: 20011 } });
    expect(requests.reduce((sum, request) => sum + request.bytes, 0)).toBeLessThan(bytes.length / 2);
  });

  it.each([undefined, { bits: 4 }, { bits: 8, symmetric: true }])('foretells the memory for %o', async (quantize) => {
    const { weightBytes, sessionBytes } = await inspectModel(folderOf(large), { quantize });
    const used = () => nk.memoryUsage().usedBytes;
    const before = used();
    const loaded = await loadModel(folderOf(large), { kernels: nk, quantize });
    const resident = used();
    await loaded.session().forward(someIds(loaded.config.contextLength));
    expect((resident - before) / weightBytes).toBeCloseTo(1, 1);
    expect((used() - resident) / sessionBytes).toBeCloseTo(1, 2);
    loaded.dispose();
    expect(used()).toBe(before);
  });
});
