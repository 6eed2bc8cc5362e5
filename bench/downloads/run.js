// What checking a hash costs a load: `node bench/downloads/run.js MODEL.gguf [node|chromium]`. The same file comes
// over loopback from a hub that gives its hash and from one that gives none, so the network hides nothing.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { launchChromium } from '../../test/support/chromium.js';
import { serveHub } from '../../test/support/models-hub.js';
import { serveFolder } from '../../test/support/site.js';
import { MACHINE, printTable } from '../support/data.js';
import { figure, median } from '../support/interleave.js';

const [path, where = 'node'] = process.argv.slice(2);
const PAIRS = 3;
const bytes = readFileSync(path);

/** It also runs in a page, so it uses nothing from outside itself. */
async function timeLoad({ entry, hub, cache }) {
  const { deleteCachedModel, loadModel } = await import(entry);
  const toHub = (url, init) => fetch(url.replace('https://huggingface.co', hub), init);
  const started = performance.now();
  const model = await loadModel('owner/name/m.gguf', { cache, fetch: toHub });
  const ms = performance.now() - started;
  model.dispose();
  await deleteCachedModel('owner/name/m.gguf', cache);
  return ms;
}

async function inNode() {
  const folder = mkdtempSync(join(tmpdir(), 'nibblekit-'));
  const time = (hub, cache) => timeLoad({ entry: '../../dist/llm.js', hub, cache: cache && folder });
  return { time, close: () => rmSync(folder, { recursive: true }) };
}

async function inChromium() {
  const [site, browser] = [await serveFolder(join(import.meta.dirname, '../../dist')), await launchChromium()];
  const page = await browser.newPage();
  await page.goto(`${site.url}licenses/index.txt`);
  const time = (hub, cache) => page.evaluate(timeLoad, { entry: '/llm.js', hub, cache });
  return { time, close: () => (site.close(), browser.close()) };
}

const hubs = [await serveHub({ 'm.gguf': bytes }, { api: false, etags: false }), await serveHub({ 'm.gguf': bytes })];
for (const hub of hubs) hub.fault = ({ answer }) => void (answer.headers['Access-Control-Allow-Origin'] = '*');
const { time, close } = await { node: inNode, chromium: inChromium }[where]();
await time(hubs[1].url, false);
const rows = [];
for (const cache of [false, true]) {
  const pairs = [];
  while (pairs.length < PAIRS) pairs.push([await time(hubs[0].url, cache), await time(hubs[1].url, cache)]);
  const medianOf = (value) => figure(median(pairs.map(value)));
  rows.push({
    cache: String(cache),
    'no hash, ms': medianOf(([plain]) => plain),
    'checked, ms': medianOf(([, checked]) => checked),
    'added ms per 100 MB': medianOf(([plain, checked]) => ((checked - plain) * 1e8) / bytes.length),
  });
}
console.log(`${MACHINE}, in ${where}, ${figure(bytes.length / 1e6)} MB`);
printTable(rows);
for (const hub of hubs) hub.close();
await close();
