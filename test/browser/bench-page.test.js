import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { temporaryFolder } from '../llm/helpers.js';
import { nibblekit } from '../support/cli.js';
import { BROWSERS, openTab, PHONE, servePages } from '../support/pages.js';
import { serveFolder } from '../support/site.js';

const STORED = join(import.meta.dirname, '../cli/report-v1.json');
const SMALL = { m: '1', n: '256', k: '256' };
const POINTS = '#roofline [aria-label=dot] path';

const [site, browser] = await Promise.all([servePages(), BROWSERS.Chromium()]);
afterAll(() => (site.close(), browser.close()));

const tick = (page, name, values) =>
  page.$$eval(
    `[name=${name}]`,
    (boxes, wanted) => boxes.forEach((box) => (box.checked = wanted.includes(box.value))),
    values,
  );

async function run(page, fields, number) {
  await page.fill(fields);
  await page.click('#run');
  return page.status(new RegExp(`Done: Run ${number}`));
}

test('keeps labelled runs side by side across a reload, and its downloads say how each ran', async () => {
  const downloadPath = temporaryFolder();
  const page = await openTab(browser, site.url, { downloadBehavior: { policy: 'allow', downloadPath } });
  await tick(page, 'operations', ['matmul']);
  await tick(page, 'weights', ['int4', 'Q8_0']);
  await tick(page, 'activations', ['int8-block']);
  await run(page, { ...SMALL, simd: 'simd128' }, 1);
  await run(page, { simd: 'relaxed', threads: '2' }, 2);
  await page.reload();
  expect([await page.field('n'), await page.field('simd')]).toEqual(['256', 'relaxed']);
  expect(await page.texts('#weights label:has(:checked)')).toEqual(['int4', 'Q8_0']);
  expect((await page.texts('#comparison thead th')).slice(1)).toEqual([
    'Run 2 relaxed, 2 threads',
    'Run 1, baseline simd128, one thread',
  ]);
  expect(await page.texts('#comparison tbody th')).toEqual(
    ['int4/32', 'Q8_0'].map((format) => `matmul int8-block-row M=1 N=256 K=256 ${format}`),
  );
  expect(await page.texts('#comparison td small')).toEqual(
    Array(2).fill(expect.stringMatching(/within noise|faster|slower/)),
  );
  expect(await page.overflowsSideways()).toBe(false);

  async function download(button, name) {
    await page.click(button);
    await expect.poll(() => existsSync(join(downloadPath, name)), { timeout: 60_000 }).toBe(true);
    return join(downloadPath, name);
  }
  const csv = readFileSync(await download('#csv', 'nibblekit-bench.csv'), 'utf8');
  expect(csv).toMatch(
    /^operation,.*,build,threads,forms,device,run\n.*,simd128,1,.*,Run 1\n.*\n.*,relaxed,2,.*,Run 2\n/,
  );
  const baseline = await download('[aria-label="JSON: Run 1"]', 'nibblekit-bench-1.json');
  const { stdout } = await nibblekit(['bench', '--baseline', baseline]);
  expect(stdout.match(/^matmul.*/gm)).toEqual(Array(2).fill(expect.stringMatching(/within noise|faster|slower/)));
});

test('each point has its own roof, a symbol that stays, and a label for keys and fingers', async () => {
  const page = await openTab(browser, site.url, { viewport: { ...PHONE, hasTouch: true } });
  const symbols = () => page.$$eval(POINTS, (points) => points.map((point) => point.getAttribute('d')));
  await tick(page, 'operations', ['matmul']);
  await tick(page, 'weights', ['int4']);
  await run(page, { ...SMALL, m: '64' }, 1);
  const [, , f32] = await symbols();

  await page.$eval(POINTS, (point) => point.focus());
  expect((await page.texts('#point'))[0]).toMatch(/^matmul int8-block-tile .*% of its roof .*byte dot/);
  await page.keyboard.press('Tab');
  expect((await page.texts('#point'))[0]).toMatch(/^matmul int8-row-tile .*dot/);
  await (await page.$$(POINTS))[2].tap();
  expect((await page.texts('#point'))[0]).toMatch(/^matmul f32-tile .*floats/);

  await tick(page, 'activations', ['f32']);
  await run(page, {}, 2);
  expect(await symbols()).toEqual([f32]);
});

test('opens a version 1 file as the baseline, repeats its cases, and adds nothing after a cancel', async () => {
  const page = await openTab(browser, site.url);
  const open = async (path) => (await page.$('[name=saved]')).uploadFile(path);
  await open(join(import.meta.dirname, '../../package.json'));
  await page.status(/package.json is not a benchmark's JSON: format must/);
  await open(STORED);
  await page.status(/Opened report-v1.json as Run 1, the baseline/);
  await page.click('[aria-label="Repeat: Run 1"]');
  await page.status(/Done: Run 2/);
  expect(await page.texts('#comparison td small')).toHaveLength(2);

  const shown = await page.texts('#results');
  await page.click('#run');
  await page.status(/Timing/);
  await page.click('[aria-label="Repeat: Run 1"]');
  expect(await page.$$('[name=repeat]:enabled')).toEqual([]);
  expect(await Promise.all(['[role=status]', 'progress', '#cancel'].map(page.isOnScreen))).toEqual([true, true, true]);
  const asked = new Promise((resolve) =>
    page.once('dialog', (dialog) => dialog.dismiss().then(() => resolve(dialog.type()))),
  );
  await page.click('header a');
  expect(await asked).toBe('beforeunload');
  await page.click('#cancel');
  await page.status(/^Cancelled. No run was added/);
  expect(await page.texts('#results')).toEqual(shown);
  expect([await page.focused(), (await page.$$('[name=repeat]:enabled')).length]).toEqual(['run', 2]);
  await page.doubleClick('[aria-label="Remove: Run 2"]', async () => {});
  expect(await page.texts('#runs strong')).toEqual([expect.stringMatching(/^Run 1/)]);
});

test('a bad stored run costs no other, and new runs get a baseline that has their cases', async () => {
  const plain = await serveFolder(join(import.meta.dirname, '../../dist'));
  onTestFinished(plain.close);
  const page = await openTab(browser, `${plain.url}page/`);
  const limits = { float: 1, wideDot: 1, narrowDot: 1, cache: null, memory: 1 };
  const report = { ...JSON.parse(readFileSync(STORED, 'utf8')), limits };
  const items = [{ number: 'bad' }, { number: 1, origin: 'Then', isBaseline: true, report }];
  await page.evaluate(
    (text) => localStorage.setItem('nibblekit-bench-runs', text),
    JSON.stringify({ version: 1, items }),
  );
  await page.reload();
  await page.status(/cannot read 1 of the stored runs/);
  expect(await page.texts('#roofline')).toEqual([expect.stringMatching(/one of its limits was not measured/)]);

  await tick(page, 'operations', ['quantizeGgml', 'quantizeBlocks']);
  await tick(page, 'weights', ['Q6_K']);
  expect(await run(page, { ...SMALL, n: '16' }, 2)).toMatch(/uantizeBlocks does not take Q6_K, so it is left out/);
  expect(await run(page, {}, 3)).toContain('Run 2 is now the baseline');
  expect((await page.texts('#comparison tbody th'))[0]).toBe('quantizeGgml N=16 K=256 Q6_K');
  expect(await page.texts('#comparison td small')).toHaveLength(1);

  // This host sends no isolation headers, so the clock is coarse.
  const kept = JSON.parse(await page.evaluate(() => localStorage.getItem('nibblekit-bench-runs'))).items;
  expect(kept.map(({ number }) => number)).toEqual(['bad', 1, 2, 3]);
  for (const { report } of kept.slice(2)) {
    expect(Math.min(...Object.values(report.limits), report.rows[0].msLow, report.device.cores)).toBeGreaterThan(0);
  }
});

test('names the field that is wrong', async () => {
  const page = await openTab(browser, site.url);
  for (const [fields, message] of [
    [{ m: 'abc' }, /^M \(rows\): "abc" is not a size/],
    [{ n: '-5' }, /^N \(outputs\): "-5" is not a size/],
    [{ k: '4,096' }, /^K \(columns\): write "4,096" as 4096/],
    [{ n: '128,256' }, /^N \(outputs\): write "128,256" as 128256/],
    [{ blockSize: '24' }, /^Block size: .*16/],
    [{ threads: '0' }, /^Threads: "0"/],
    [{ n: '999999999' }, /N=999999999 .* too large/],
  ]) {
    await page.fill({ ...SMALL, blockSize: '32', threads: '1', ...fields });
    await page.click('#run');
    await page.status(message);
    expect(await page.isOnScreen('[role=status]')).toBe(true);
  }
  expect(await page.$('#results[hidden]')).not.toBeNull();
});
