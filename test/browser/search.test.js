// The search example, on a tiny model. Whatever its weights, a text is closest to itself.
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { temporaryFolder } from '../llm/helpers.js';
import { launchChromium } from '../support/chromium.js';
import { bertFiles } from '../support/models-bert.js';
import { RERANKERS } from '../support/models-retrieval.js';
import { writeFiles } from '../support/models.js';
import { serveFolder } from '../support/site.js';

test('the search example puts the closest paragraph first, and reranks the best', async () => {
  const root = temporaryFolder();
  for (const name of ['dist', 'examples']) symlinkSync(join(import.meta.dirname, '../..', name), join(root, name));
  writeFiles(join(root, 'reranker'), RERANKERS.bert);
  writeFiles(join(root, 'model'), bertFiles());
  const [site, browser] = [await serveFolder(root), await launchChromium()];
  onTestFinished(() => browser.close().then(site.close));

  const page = await browser.newPage();
  await page.goto(`${site.url}examples/search/?model=${site.url}model/&reranker=${site.url}reranker/`);
  const paragraph = await page.textContent('li:nth-child(4)');
  await page.fill('[type=search]', paragraph);
  expect(await page.textContent('li:first-child[data-score="1.00"]')).toBe(paragraph);

  await page.check('[type=checkbox]');
  await page.waitForSelector('li[data-score^=reranked]');
  const labels = await page.$$eval('li', (items) => items.map((item) => item.dataset.score));
  const scores = labels.filter((label) => label.startsWith('reranked')).map((label) => Number(label.split(' ')[1]));
  expect([scores.length, scores]).toEqual([3, scores.toSorted((a, b) => b - a)]);
});
