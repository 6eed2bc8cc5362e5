// The pages of `nibblekit serve`, and the HTML report of `nibblekit numerics`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { collect, folderOf, load, serve, temporaryFolder } from '../llm/helpers.js';
import { launchChromium } from '../support/chromium.js';
import { CLI, nibblekit } from '../support/cli.js';
import { ggufBytes, ggufContents } from '../support/models-gguf.js';
import { hubFiles, tinyModel, writeFiles } from '../support/models.js';

const PHONE = { width: 375, height: 700 };

const server = spawn(process.execPath, [CLI, 'serve', '--port', '0'], { stdio: ['ignore', 'pipe', 'inherit'] });
const [site] = /http\S+/.exec((await once(server.stdout, 'data'))[0]);
const browser = await launchChromium();
afterAll(() => (server.kill(), browser.close()));

async function open(url, viewport) {
  const page = await browser.newPage({ viewport });
  const errors = [];
  page.on('pageerror', (error) => errors.push(error)).setDefaultTimeout(120_000);
  onTestFinished(async () => {
    await page.close();
    expect(errors).toEqual([]);
  });
  await page.goto(url);
  return page;
}

const fill = async (page, fields) => {
  for (const [name, value] of Object.entries(fields)) await page.fill(`[name=${name}]`, value);
};
const statusLike = async (page, pattern) => page.getByRole('status').filter({ hasText: pattern }).textContent();
const overflowsSideways = (page) => page.evaluate(() => document.documentElement.scrollWidth > innerWidth);

describe('the benchmark page', () => {
  test('runs on two threads, draws the roofline, fits a phone, and downloads a baseline', async () => {
    const page = await open(site, PHONE);
    await fill(page, { m: '1', n: '256', k: '128', threads: '2' });
    await page.click('#run');
    expect(await statusLike(page, /Done/)).toBe('Done: relaxed, 2 threads');
    expect(await page.locator('tbody td:nth-child(2)').allTextContents()).toEqual([
      'int8-block-row',
      'int8-row-row',
      'f32-row',
      'simd',
      'simd',
    ]);
    expect(await page.locator('#roofline [aria-label=dot] path').count()).toBe(5);
    expect(await overflowsSideways(page)).toBe(false);

    const download = async (button) =>
      (await Promise.all([page.waitForEvent('download'), page.click(button)]))[0].path();
    expect(readFileSync(await download('#csv'), 'utf8')).toMatch(
      /^operation,route,.*\nmatmul,int8-block-row,M=1 N=256 K=128/,
    );
    const baseline = await download('#json');
    expect(Object.values(JSON.parse(readFileSync(baseline)).limits).filter((rate) => rate > 0)).toHaveLength(5);
    const { stdout } = await nibblekit(['bench', '--op', 'rmsNorm', '--m', '1', '--k', '128', '--baseline', baseline]);
    expect(stdout).toMatch(/within noise|faster|slower/);
  });

  test('cancels, and says what is wrong with a size', async () => {
    const page = await open(site);
    await page.click('#run');
    await statusLike(page, /Timing/);
    await page.click('#cancel');
    expect([await statusLike(page, /./), await page.isHidden('#results')]).toEqual(['Cancelled', true]);
    await fill(page, { n: '999999999' });
    await page.click('#run');
    expect(await statusLike(page, /too large/)).toContain('N=999999999');
  });
});

describe('the chat page', () => {
  const model = tinyModel({ max_position_embeddings: 2048, eos_token_id: undefined });
  const uploads = Object.entries(hubFiles(model)).map(([name, bytes]) => ({
    name,
    mimeType: 'application/octet-stream',
    buffer: Buffer.from(bytes),
  }));

  async function loaded(choose) {
    const page = await open(`${site}chat.html`, PHONE);
    await choose(page);
    await page.click('#load');
    return page;
  }

  test("streams a local model's text as text, with speeds and routes", async () => {
    const prompt = '<img src=x onerror="throw 1"> the';
    const page = await loaded((opened) => opened.setInputFiles('[name=files]', uploads));
    await statusLike(page, /Loaded llama: 2 layers/);
    await page.selectOption('[name=form]', 'text');
    await fill(page, { prompt, maxTokens: '12' });
    await page.click('#generate');
    expect(await statusLike(page, /Reached/)).toMatch(/Decode: 12 tokens, [\d.]+ tokens\/s/);
    const { text } = await collect((await load(folderOf(model))).session().generate(prompt, { maxTokens: 12 }));
    expect([await page.textContent('output'), await page.locator('output *').count()]).toEqual([prompt + text, 0]);
    expect(await page.textContent('#table')).toContain('dense-row');
    expect(await overflowsSideways(page)).toBe(false);
  });

  test('loads from a URL, stops, and runs again', async () => {
    const bytes = ggufBytes(ggufContents(tinyModel({ ...model.config, num_hidden_layers: 24 })));
    const host = await serve({
      'm.gguf': (_, response) =>
        response.writeHead(200, { 'Access-Control-Allow-Origin': '*', 'Access-Control-Allow-Headers': '*' }).end(bytes),
    });
    const page = await loaded((opened) => fill(opened, { url: `${host.url}/m.gguf`, threads: '2' }));
    await statusLike(page, /Loaded/);
    await fill(page, { maxTokens: '1900' });
    await page.click('#generate');
    await statusLike(page, /Decode/);
    await page.click('#stop');
    expect(await statusLike(page, /Stopped|Reached|ended/)).toMatch(/^Stopped/);
    await fill(page, { maxTokens: '2' });
    await page.click('#generate');
    expect(await statusLike(page, /Reached/)).toContain('Decode: 2 tokens');
  });

  test('names what is wrong with a file', async () => {
    const page = await loaded((opened) =>
      opened.setInputFiles('[name=files]', {
        name: 'm.gguf',
        mimeType: 'text/html',
        buffer: Buffer.from('<!DOCTYPE html><p>Sign in'),
      }),
    );
    expect(await statusLike(page, /m.gguf/)).toMatch(/HTML|web page/);
    expect(await page.isDisabled('#generate')).toBe(true);
  });
});

test('the numerics report has its heat map and plot, and fetches nothing', async () => {
  const cwd = temporaryFolder();
  writeFiles(cwd, hubFiles(tinyModel()));
  await nibblekit(['numerics', '--model', '.', '--max-tokens', '16', '--out', 'report.html'], { cwd });
  const page = await open(pathToFileURL(join(cwd, 'report.html')).href, PHONE);
  expect([await page.locator('.heat td').count(), await page.locator('svg circle').count()]).toEqual([
    2 * 7 + 2,
    2 * 3,
  ]);
  expect(await page.evaluate(() => performance.getEntriesByType('resource').length)).toBe(0);
  expect(await overflowsSideways(page)).toBe(false);
});
