// npm run bench:llm -- [MODEL.gguf]: the runner beside wllama in Chromium, in turn, on the same file and tokens.
import { existsSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { loadModel } from 'nibblekit/llm';
import { launchChromium } from '../../test/support/chromium.js';
import { smollm2 } from '../../test/support/models-real.js';
import { ISOLATED, serveFolder } from '../../test/support/site.js';
import { printTable } from '../support/data.js';
import { figure, median, withQuartiles } from '../support/interleave.js';

const ROUNDS = 5;
const PROMPT_TOKENS = 128;
const NEW_TOKENS = 32;

const here = (path) => resolve(import.meta.dirname, path);
const modelPath = resolve(process.argv[2] ?? smollm2('q4_0'));
const links = {
  wllama: here('peer/node_modules/@wllama/wllama/esm'),
  nibblekit: here('../../dist'),
  'page.js': here('page.js'),
  'worker.js': here('worker.js'),
  'model.gguf': modelPath,
};
if (!existsSync(links.wllama)) throw new Error('run `npm run bench:install-wllama` first');

// Counting leaves no doubt about the next token, so both must give the same ones.
const model = await loadModel(modelPath, { contextLength: 16 });
const ids = model.encode(Array.from({ length: PROMPT_TOKENS }, (_, i) => i + 1).join(', ')).slice(0, PROMPT_TOKENS);
model.dispose();

async function measure(page, threads) {
  await page.evaluate((count) => window.start(count), threads);
  const run = (name) =>
    page.evaluate(([runner, job]) => window.runners[runner](job), [name, { ids, count: NEW_TOKENS }]);
  const pairs = [];
  for (let round = 0; round <= ROUNDS; round++) pairs.push([await run('nibblekit'), await run('wllama')]);
  const [ours, theirs] = pairs.shift();
  if (ours.tokens.join() !== theirs.tokens.join())
    throw new Error(`we gave ${ours.tokens}, and wllama ${theirs.tokens}`);
  return ['prefill', 'decode'].map((phase) => ({
    threads,
    phase,
    'tokens/s': figure(median(pairs.map(([{ [phase]: speed }]) => speed))),
    'wllama tokens/s': figure(median(pairs.map(([, { [phase]: speed }]) => speed))),
    'ratio (quartiles)': withQuartiles(pairs.map(([first, second]) => first[phase] / second[phase])),
  }));
}

const folder = mkdtempSync(join(tmpdir(), 'nibblekit-'));
for (const [name, target] of Object.entries(links)) symlinkSync(target, join(folder, name));
writeFileSync(join(folder, 'index.html'), '<!doctype html><script type="module" src="page.js"></script>');
const [site, browser] = [await serveFolder(folder, ISOLATED), await launchChromium()];
try {
  console.log(`${cpus()[0].model}, Chromium ${browser.version()}`);
  const rows = [];
  for (const threads of [1, 2]) {
    const page = await browser.newPage();
    await page.goto(site.url);
    rows.push(...(await measure(page, threads)));
    await page.close();
  }
  printTable(rows);
} finally {
  await browser.close();
  site.close();
  rmSync(folder, { recursive: true });
}
