// The search example, on a tiny model. Whatever its weights, a text is closest to itself.
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { temporaryFolder } from '../llm/helpers.js';
import { launchChromium } from '../support/chromium.js';
import { bertFiles } from '../support/models-bert.js';
import { writeFiles } from '../support/models.js';
import { serveFolder } from '../support/site.js';

test('the search example puts the closest paragraph first', async () => {
  const root = temporaryFolder();
  for (const name of ['dist', 'examples']) symlinkSync(join(import.meta.dirname, '../..', name), join(root, name));
  mkdirSync(join(root, 'model/1_Pooling'), { recursive: true });
  writeFiles(join(root, 'model'), bertFiles());
  const [site, browser] = [await serveFolder(root), await launchChromium()];
  onTestFinished(() => browser.close().then(site.close));

  const page = await browser.newPage();
  await page.goto(`${site.url}examples/search/?model=${site.url}model/`);
  const paragraph = await page.textContent('li:nth-child(4)');
  await page.fill('input', paragraph);
  expect(await page.textContent('li:first-child[data-score="1.00"]')).toBe(paragraph);
});
