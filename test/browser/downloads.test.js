// Downloads and the cache, in a page whose models come from another origin.
import { fileURLToPath } from 'node:url';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { damage, GGUF, IN_CONFIG, MIB, OLD, refuse } from '../sources/helpers.js';
import { load, logitsOf } from '../llm/helpers.js';
import { launchChromium } from '../support/chromium.js';
import { serveHub } from '../support/models-hub.js';
import { serveFolder } from '../support/site.js';

const site = await serveFolder(fileURLToPath(new URL('../../dist', import.meta.url)));
const browser = await launchChromium();
afterAll(() => (site.close(), browser.close()));

const CORS = { 'Access-Control-Allow-Origin': '*' };
const EXPOSED = { ...CORS, 'Access-Control-Expose-Headers': '*' };

/** `attempt` loads in a fresh page, whose requests for the hub go to the mock. */
async function setUp(headers, kind) {
  const hub = await serveHub(OLD.files, kind);
  const page = await (await browser.newContext()).newPage();
  onTestFinished(() => (hub.close(), page.context().close()));
  const setting = { hub, page, attempt };
  hub.fault = (request) => (Object.assign(request.answer.headers, headers), setting.fault?.(request));
  async function attempt(source, settings, tab = page) {
    await tab.goto(`${site.url}licenses/index.txt`);
    // A string, because the test runner would rewrite an import.
    await tab.evaluate(`import('/llm.js').then((llm) => void (globalThis.llm = llm))`);
    return tab.evaluate(
      async ([source, mock, settings]) => {
        const notes = [];
        const toMock = (url, init) => fetch(url.replace('https://huggingface.co', mock), init);
        const options = { cache: true, retries: 0, fetch: toMock, onNote: (note) => notes.push(note), ...settings };
        const outcome = await globalThis.llm.loadModel(source, options).then(
          async (model) => ({ logit: (await model.session().forward([1, 5999])).at(-1) }),
          ({ code }) => ({ code }),
        );
        return { ...outcome, notes, cached: await globalThis.llm.listCachedModels() };
      },
      [source, hub.url, settings],
    );
  }
  return setting;
}

const expectedLogit = async () =>
  expect.closeTo((await logitsOf(await load(new Blob([OLD.gguf])), [1, 5999])).at(-1), 4);

test.each([
  ['that shows its headers', EXPOSED, {}],
  ['that hides its headers', CORS, { api: false }],
  ['with no ranges', CORS, { api: false, ranges: false }],
])('a model from a server %s loads again with no request', async (_, headers, kind) => {
  const { hub, attempt } = await setUp(headers, kind);
  const first = await attempt('owner/name');
  expect(first).toMatchObject({
    logit: await expectedLogit(),
    notes: [],
    cached: [{ source: 'owner/name', complete: true }],
  });
  expect(hub.sent('model.safetensors')).toBeLessThan(1.1 * OLD.gguf.length);
  hub.requests.length = 0;
  expect([await attempt('owner/name'), hub.requests]).toEqual([first, []]);
});

test('a download goes on after a reload, a lost piece is fetched again, and a model can be deleted', async () => {
  const setting = await setUp(EXPOSED);
  const { hub, page, attempt } = setting;
  setting.fault = (request) => request.first > 1.9 * MIB && refuse(request, 503, CORS);
  expect(await attempt('owner/name:Q4_K_M')).toMatchObject({
    code: 'server',
    cached: [{ bytes: 2 * MIB, complete: false }],
  });
  [setting.fault, hub.requests.length] = [undefined, 0];
  const whole = { logit: await expectedLogit(), cached: [{ bytes: OLD.gguf.length, complete: true }] };
  expect(await attempt('owner/name:Q4_K_M')).toMatchObject(whole);
  expect(hub.sent(GGUF)).toBeLessThan(OLD.gguf.length - 0.9 * MIB);

  await page.evaluate(async () => {
    const cache = await caches.open('nibblekit');
    await cache.delete((await cache.keys()).find(({ url }) => url.endsWith('/2')));
  });
  expect(await attempt('owner/name:Q4_K_M')).toMatchObject({
    ...whole,
    notes: [expect.stringMatching(/fetched again/)],
  });
  const keysLeft = await page.evaluate(async () => {
    await globalThis.llm.deleteCachedModel('owner/name:Q4_K_M');
    return (await (await caches.open('nibblekit')).keys()).length;
  });
  expect(keysLeft).toBe(0);
});

test.each([true, false])('damage is refused, and never kept (cache: %s)', async (cache) => {
  const setting = await setUp(CORS);
  for (const fault of [damage('config.json', IN_CONFIG), damage('model.safetensors', 2.5 * MIB)]) {
    setting.fault = fault;
    expect(await setting.attempt('owner/name', { cache })).toMatchObject({ code: 'changed' });
  }
  setting.fault = damage('model.safetensors', 2.5 * MIB, 1);
  expect(await setting.attempt('owner/name', { cache, retries: 1 })).toMatchObject({
    logit: await expectedLogit(),
    notes: [expect.stringMatching(/arrived damaged/)],
  });
});

test("a tab's damaged download does not reach another tab's", async () => {
  const setting = await setUp(EXPOSED);
  const { hub, page, attempt } = setting;
  const source = `owner/name/${GGUF}`;
  const resume = await new Promise((resolve, reject) => {
    setting.fault = ({ first, answer, response }) => {
      if (first < 1.9 * MIB) return false;
      resolve(() => response.writeHead(answer.status, answer.headers).end(answer.body));
      return true;
    };
    setting.first = attempt(source);
    setting.first.then(reject, reject);
  });
  setting.fault = damage(GGUF, 1.5 * MIB);
  expect(await attempt(source, {}, await page.context().newPage())).toMatchObject({ code: 'changed' });
  resume();
  const sound = { logit: await expectedLogit(), notes: [], cached: [{ complete: true }] };
  expect(await setting.first).toMatchObject(sound);
  hub.close();
  expect(await attempt(source)).toMatchObject(sound);
});

test('a cache with no index and no checks is listed, loads with no request, and is mended', async () => {
  const { hub, page, attempt } = await setUp(EXPOSED);
  await attempt('owner/name');
  const makeOld = (spoil) =>
    page.evaluate(async (spoil) => {
      await caches.delete('nibblekit index');
      const cache = await caches.open('nibblekit');
      const find = async (ending) => (await cache.keys()).find(({ url }) => url.endsWith(ending));
      const record = await (await cache.match(await find('/record'))).text();
      await cache.put(await find('/record'), new Response(record.replaceAll(',"checked":true', '')));
      if (spoil) await cache.put(await find('/2'), new Response(new Uint8Array(2 ** 20)));
      return globalThis.llm.listCachedModels();
    }, spoil);
  expect(await makeOld(false)).toMatchObject([{ source: 'owner/name', complete: true }]);
  hub.requests.length = 0;
  const logit = await expectedLogit();
  expect([await attempt('owner/name'), hub.requests]).toMatchObject([{ logit, notes: [] }, []]);
  await makeOld(true);
  expect(await attempt('owner/name')).toMatchObject({ logit, notes: [expect.stringMatching(/is damaged/)] });
});

test('a cache that is too long for Chromium to list still lists, loads and deletes', async () => {
  const { page, attempt } = await setUp(EXPOSED);
  await attempt('owner/name');
  // The limit is on the bytes of all addresses, so a few long ones stand for 15,000 pieces.
  const refusal = await page.evaluate(async () => {
    const cache = await caches.open('nibblekit');
    for (let i = 0; i < 120; i++) await cache.put(`https://nibblekit.invalid/${'x'.repeat(1e5)}/${i}`, new Response());
    await caches.delete('nibblekit index');
    return cache.keys().catch(String);
  });
  expect(refusal).toMatch(/too large/);
  const logit = await expectedLogit();
  expect(await attempt('owner/name')).toMatchObject({ logit, notes: [], cached: [{ source: 'owner/name' }] });
  expect(await attempt('owner/name:Q4_K_M')).toMatchObject({ logit, notes: [], cached: { length: 2 } });
  const left = await page.evaluate(async () => {
    const { deleteCachedModel, listCachedModels } = globalThis.llm;
    for (const { source } of await listCachedModels()) await deleteCachedModel(source);
    const cache = await caches.open('nibblekit');
    for (let i = 0; i < 120; i++) await cache.delete(`https://nibblekit.invalid/${'x'.repeat(1e5)}/${i}`);
    return [await listCachedModels(), await cache.keys()];
  });
  expect(left).toEqual([[], []]);
});

test('a full quota is a note', async () => {
  const { page, attempt } = await setUp(EXPOSED);
  await page.goto(`${site.url}licenses/index.txt`);
  const session = await page.context().newCDPSession(page);
  await session.send('Storage.overrideQuotaForOrigin', { origin: new URL(site.url).origin, quotaSize: 1.5 * MIB });
  const notes = [expect.stringMatching(/quota is full/)];
  expect(await attempt('owner/name')).toEqual({ logit: await expectedLogit(), notes, cached: [] });
});

test('CORS is told from a server that is gone', async () => {
  const { hub, attempt } = await setUp({});
  const url = `${hub.url}/owner/name/resolve/main/${GGUF}`;
  expect(await attempt(url)).toMatchObject({ code: 'cors' });
  hub.close();
  expect(await attempt(url)).toMatchObject({ code: 'unreachable' });
});
