import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, expect, test } from 'vitest';
import { temporaryFolder } from '../llm/helpers.js';
import { nibblekit } from '../support/cli.js';
import { hubFiles, tinyModel, writeFiles } from '../support/models.js';
import { BROWSERS, openTab } from '../support/pages.js';

const browser = await BROWSERS.Chromium();
afterAll(() => browser.close());

test('the numerics report has its heat map and charts, fetches nothing, fits a phone, and follows dark mode', async () => {
  const cwd = writeFiles(temporaryFolder(), hubFiles(tinyModel()));
  await nibblekit(['numerics', '--model', '.', '--max-tokens', '16', '--out', 'report.html'], { cwd });
  const page = await openTab(browser, pathToFileURL(join(cwd, 'report.html')).href);
  expect([(await page.$$('.heat td')).length, (await page.$$('svg circle')).length]).toEqual([2 * 7 + 2, 2 * 3]);
  expect(await page.evaluate(() => performance.getEntriesByType('resource').length)).toBe(0);
  expect(await page.overflowsSideways()).toBe(false);
  await page.emulateMediaFeatures([{ name: 'prefers-color-scheme', value: 'dark' }]);
  expect(await page.$eval('svg text', (text) => getComputedStyle(text).fill)).toBe('rgb(255, 255, 255)');
});
