import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, expect, test } from 'vitest';
import { reportHtml } from '../../src/numerics/report/html/page.ts';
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

test.each([390, 768, 1000, 1280])('at %i px no table is cut off, and no label covers a point', async (width) => {
  const place = { layer: 12, operation: 'attention_norm squares' };
  const sample = 'Once upon a time, a'.padEnd(160, '<|endoftext|>');
  const row = {
    name: 'mean-square norm, half sums',
    bytes: 1e9,
    sample,
    nonFinite: place,
    overflow: place,
    vanished: place,
  };
  const headroom = Array.from({ length: 30 }, (_, layer) => {
    return { layer, operation: 'residual', largest: 1e5, headroom: 0.66, largestResidual: 260 + 40 * layer };
  });
  const report = { model: 'm', tokens: 16, quantization: {}, float: row, half: [row], custom: [row], headroom };
  const cwd = writeFiles(temporaryFolder(), { 'report.html': reportHtml(report) });
  const page = await openTab(browser, pathToFileURL(join(cwd, 'report.html')).href);
  await page.setViewport({ width, height: 800 });
  const faults = await page.evaluate(() => {
    const all = (selector) => [...document.querySelectorAll(selector)];
    const points = all('circle').map((point) => point.getBoundingClientRect());
    const covers = (a) =>
      points.some((b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom);
    return [
      ...all('html, .scroll').filter(({ scrollWidth, clientWidth }) => scrollWidth > clientWidth),
      ...all('svg text, .legend').filter((label) => covers(label.getBoundingClientRect())),
    ].map(({ textContent }) => textContent.slice(0, 80));
  });
  expect(faults).toEqual([]);
});
