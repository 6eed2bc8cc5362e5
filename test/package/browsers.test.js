// The installed package in pages, bare and bundled.
import { execFileSync, spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { afterAll, describe, onTestFinished, test } from 'vitest';
import { launchChromium } from '../support/chromium.js';
import { ISOLATED, serveFolder } from '../support/site.js';
import { expectSameAsNode, project, run, tool } from './project.js';
import { launchWebKit } from './webkit.js';

const CSP = { ...ISOLATED, 'Content-Security-Policy': "script-src 'self' 'wasm-unsafe-eval'" };
const NOT_ISOLATED = { threads: 1, note: 'Cross-Origin-Opener-Policy' };

const puppeteer = createRequire(join(import.meta.dirname, 'tools/package.json'))('puppeteer-core');
const firefoxPath = process.env.FIREFOX ?? execFileSync('which', ['firefox-esr'], { encoding: 'utf8' }).trim();
const browsers = {
  Chromium: await launchChromium(),
  Firefox: await puppeteer.launch({ browser: 'firefox', executablePath: firefoxPath }),
  WebKit: await launchWebKit({ sharesMemory: true }),
};
const withoutSharing = { ...browsers, WebKit: await launchWebKit({ sharesMemory: false }) };
afterAll(() => Promise.all([...Object.values(browsers), withoutSharing.WebKit].map((browser) => browser.close())));

async function resultAt(browser, url) {
  const page = await browser.newPage();
  await page.goto(url);
  const result = await page.evaluate(() => globalThis.result);
  await page.close();
  return result;
}

async function resultIn(browser, folder, page, headers) {
  const site = await serveFolder(join(project, folder), headers);
  onTestFinished(site.close);
  return resultAt(browser, site.url + page);
}

describe.each(Object.keys(browsers))('%s', (name) => {
  describe.each(['bare.html', 'worker.html'])('%s', (page) => {
    test.each([
      ['with the isolation headers', ISOLATED],
      ['without them', {}, NOT_ISOLATED],
      ['under a strict CSP', CSP],
    ])('%s', async (_, headers, fallback = undefined) =>
      expectSameAsNode(await resultIn((fallback ? withoutSharing : browsers)[name], '.', page, headers), fallback),
    );
  });
});

describe('bundlers with no configuration', () => {
  const pageFor = (folder) => writeFileSync(join(project, folder, 'index.html'), '<script src="main.js"></script>');
  const builds = {
    vite: () => run(tool('vite'), ['build', '--outDir', 'vite']),
    webpack: () =>
      run(tool('webpack'), ['./by-name.js', '--mode', 'production', '--output-path', 'webpack']).then(() =>
        pageFor('webpack'),
      ),
    esbuild: () =>
      run(join(import.meta.dirname, '../../node_modules/.bin/esbuild'), [
        'by-name.js',
        '--bundle',
        '--outfile=esbuild/main.js',
      ]).then(() => pageFor('esbuild')),
  };

  test.each(Object.keys(builds))('%s', async (name) => {
    await builds[name]();
    expectSameAsNode(await resultIn(browsers.Chromium, name, '', ISOLATED));
    expectSameAsNode(await resultIn(browsers.Chromium, name, '', {}), NOT_ISOLATED);
    // esbuild emits no file for the worker, and this CSP forbids a blob: one.
    expectSameAsNode(
      await resultIn(browsers.Chromium, name, '', CSP),
      name === 'esbuild' ? { threads: 1, note: 'worker-src blob:' } : {},
    );
  });

  test("Vite's development server", async () => {
    const vite = spawn(tool('vite'), ['--host', '127.0.0.1'], { cwd: project, stdio: ['pipe', 'pipe', 'inherit'] });
    onTestFinished(() => vite.kill());
    const url = await new Promise((resolve, reject) => {
      vite.on('exit', reject).stdout.on('data', (text) => {
        const [address] = /http:\S+/.exec(stripVTControlCharacters(String(text))) ?? [];
        if (address) resolve(address);
      });
    });
    expectSameAsNode(await resultAt(browsers.Chromium, url), NOT_ISOLATED);
    // The flag stands in for the headers, which take configuration.
    const sharing = await launchChromium(['--enable-features=SharedArrayBuffer']);
    onTestFinished(() => sharing.close());
    expectSameAsNode(await resultAt(sharing, url));
  });
});
