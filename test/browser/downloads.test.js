// Downloads and the cache, in a page whose models come from another origin.
import { fileURLToPath } from 'node:url';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { GGUF, MIB, OLD, refuse } from '../sources/helpers.js';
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
  const page = await browser.newPage();
  onTestFinished(() => (hub.close(), page.close()));
  const setting = { hub, page, attempt };
  hub.fault = (request) => (Object.assign(request.answer.headers, headers), setting.fault?.(request));
  async function attempt(source) {
    await page.goto(`${site.url}licenses/llm.txt`);
    // A string, because the test runner would rewrite an import.
    await page.evaluate(`import('/llm.js').then((llm) => void (globalThis.llm = llm))`);
    return page.evaluate(
      async ([source, mock]) => {
        const notes = [];
        const toMock = (url, init) => fetch(url.replace('https://huggingface.co', mock), init);
        const options = { cache: true, retries: 0, fetch: toMock, onNote: (note) => notes.push(note) };
        const outcome = await globalThis.llm.loadModel(source, options).then(
          async (model) => ({ logit: (await model.session().forward([1, 5999])).at(-1) }),
          ({ code }) => ({ code }),
        );
        return { ...outcome, notes, cached: await globalThis.llm.listCachedModels() };
      },
      [source, hub.url],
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

test('a full quota is a note', async () => {
  const { page, attempt } = await setUp(EXPOSED);
  await page.goto(`${site.url}licenses/llm.txt`);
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
