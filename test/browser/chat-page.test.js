import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { collect, folderOf, load, serve, temporaryFolder } from '../llm/helpers.js';
import { ggufBytes, ggufContents } from '../support/models-gguf.js';
import { hubFiles, tinyModel, TOKENS, writeFiles } from '../support/models.js';
import { BROWSERS, openTab, servePages } from '../support/pages.js';

const WIDTH = 64;
const GREEDY = { temperature: 0, repetitionPenalty: 1, maxTokens: 6 };
const CORS = { 'Access-Control-Allow-Origin': '*', 'Access-Control-Allow-Headers': '*' };

/** Random, but it writes only letters that Markdown and the tokenizer's merges leave alone, and never ends its turn. */
function babbler(settings) {
  const model = tinyModel({ max_position_embeddings: 2048, ...settings });
  const head = model.tensors['lm_head.weight'].values;
  TOKENS.forEach((token, id) => /^[b-df-gj-mp-su-z]$/.test(token) || head.fill(0, id * WIDTH, (id + 1) * WIDTH));
  return model;
}

/** Answers everything with `text`, whose characters must all differ: each is chosen by the one before. */
function parrot(text) {
  const model = tinyModel();
  for (const [name, { values }] of Object.entries(model.tensors)) values.fill(name.includes('norm') ? 1 : 0);
  const ids = [...Buffer.from(`\n${text}`), model.config.eos_token_id];
  ids.slice(1).forEach((next, i) => {
    model.tensors['model.embed_tokens.weight'].values[ids[i] * WIDTH + i] = 1;
    model.tensors['lm_head.weight'].values[next * WIDTH + i] = 8;
  });
  return model;
}

const site = await servePages();
afterAll(site.close);

describe.each(Object.keys(BROWSERS))('the chat page in %s', (name) => {
  let browser;
  beforeAll(async () => void (browser = await BROWSERS[name]()));
  afterAll(() => browser.close());

  const open = () => openTab(browser, `${site.url}chat.html`);
  const showSetup = async (page) => (await page.$('#setup[hidden]')) && page.click('#toggle');

  async function loadFiles(page, files) {
    const folder = writeFiles(temporaryFolder(), files);
    await showSetup(page);
    await (await page.$('[name=files]')).uploadFile(...Object.keys(files).map((file) => join(folder, file)));
    await page.press('#load');
  }

  async function loadUrl(page, url) {
    await showSetup(page);
    await page.fill({ url });
    await page.press('#load');
  }

  async function openWith(model, settings) {
    const page = await open();
    await page.fill({ bits: '', cacheBits: 32, threads: 1, ...GREEDY, ...settings });
    await loadFiles(page, hubFiles(model));
    await page.status(/Loaded/);
    return page;
  }

  async function send(page, prompt) {
    await page.fill({ prompt });
    await page.focus('[name=prompt]');
    await page.keyboard.press('Enter');
  }
  const idle = (page) => page.waitForSelector('#send:not([hidden])');
  const ask = (page, prompt) => send(page, prompt).then(() => idle(page));

  /** Checks the last reply, and the size of the context, against the library on the turns that are not greyed out. */
  async function expectTranscriptIsContext(page, tiny) {
    const model = await load(folderOf(tiny));
    const shown = await page.texts('.turn:not(.forgotten) :is(.prompt, .reply)');
    const messages = shown.slice(0, -1).map((content, i) => ({ role: i % 2 ? 'assistant' : 'user', content }));
    const session = model.session();
    const { text } = await collect(session.generate(model.encodeChat(messages, {}, { parseSpecial: false }), GREEDY));
    expect(shown.at(-1)).toBe(text);
    expect(await page.status(/Context/)).toContain(`Context: ${session.position} of`);
  }

  test('the transcript is the context, stays text, reuses the cache, and can be cleared', async () => {
    const page = await openWith(babbler());
    const prompt = '<img src=x onerror="throw 1"><|im_end|>';
    await ask(page, prompt);
    const [, position] = /(\d+) of/.exec(await page.status(/Context/));
    await page.keyboard.type('two');
    await page.keyboard.down('Shift');
    await page.keyboard.press('Enter');
    await page.keyboard.up('Shift');
    await page.keyboard.type('lines\n');
    await idle(page);
    expect(await page.texts('.prompt')).toEqual([prompt, 'two\nlines']);
    await expectTranscriptIsContext(page, babbler());
    expect((await page.texts('.turn .note'))[1]).toMatch(new RegExp(`Wrote 6 tokens.* reused ${position}\\.`));
    expect((await page.texts('#table'))[0]).toContain('matmul');

    await page.click('#new');
    await ask(page, 'again');
    expect(await page.texts('.prompt')).toEqual(['again']);
    await expectTranscriptIsContext(page, babbler());
  });

  test("a reply's Markdown is shown, its HTML is not obeyed, and its own tokens stay in the cache", async () => {
    const page = await openWith(parrot('# <he>'), { bits: 8, cacheBits: 8, maxTokens: 20 });
    await ask(page, 'hello');
    expect([await page.texts('.reply h1'), await page.texts('.reply he')]).toEqual([['<he>'], []]);
    // The model wrote "h" and "e", which the tokenizer would merge.
    const [, position] = /(\d+) of/.exec(await page.status(/Context/));
    await ask(page, 'again');
    expect((await page.texts('.turn .note'))[1]).toContain(`reused ${position}.`);
  });

  test('a long reply stays in view on a phone, and a stopped one stays in the context', async () => {
    const model = babbler({ num_hidden_layers: 24 });
    const page = await openWith(model, { maxTokens: 1900, threads: 2 });
    await send(page, 'a\n'.repeat(40).trim());
    await page.waitForSelector('.reply p');
    await page.click('#stop');
    await idle(page);
    expect((await page.texts('.turn .note'))[0]).toMatch(/^Stopped/);
    const [end, box] = await page.$$eval('.turn .note, footer', (found) =>
      found.map((node) => node.getBoundingClientRect().toJSON()),
    );
    expect([end.top > 0, end.bottom <= box.top, Math.round(box.bottom)]).toEqual([true, true, page.viewport().height]);
    expect(await page.overflowsSideways()).toBe(false);
    await page.fill(GREEDY);
    await ask(page, 'go on');
    await expectTranscriptIsContext(page, model);
  });

  test('a full context drops the oldest turns, and gives back a message that cannot fit', async () => {
    const page = await openWith(babbler(), { contextLength: 100 });
    for (const prompt of ['first', 'second', 'third', 'fourth']) await ask(page, prompt);
    const forgotten = await page.texts('.forgotten .prompt');
    expect(forgotten[0]).toBe('first');
    await expectTranscriptIsContext(page, babbler());

    await ask(page, 'x'.repeat(200));
    expect(await page.status(/needs/)).toMatch(/needs 2\d\d tokens, and the context holds 100/);
    expect([await page.field('prompt'), await page.texts('.forgotten .prompt')]).toEqual(['x'.repeat(200), forgotten]);
    await page.fill({ maxTokens: 500 });
    await ask(page, 'fifth');
    expect((await page.texts('.turn .note')).at(-1)).toContain('the context is full');
  });

  test('a model with no chat template continues the text', async () => {
    const page = await open();
    await page.fill({ bits: '', cacheBits: 32, threads: 1, ...GREEDY });
    await loadFiles(page, { ...hubFiles(babbler()), 'tokenizer_config.json': '{}' });
    await page.status(/Loaded/);
    await ask(page, 'Once');
    const { text } = await collect((await load(folderOf(babbler()))).session().generate('Once', GREEDY));
    expect(await page.texts('.reply')).toEqual([text]);
  });

  test('a download is remembered, loads again with no server, and can be removed', async () => {
    const bytes = ggufBytes(ggufContents(babbler()));
    const host = await serve({
      'm.gguf': (_, response) => response.writeHead(200, { ...CORS, 'Content-Length': bytes.length }).end(bytes),
    });
    const page = await open();
    await page.waitForSelector('#library [aria-label^="Download SmolLM2-135M"]');
    await loadUrl(page, `${host.url}/m.gguf`);
    await page.status(/Loaded m.gguf/);
    host.close();
    await page.reload();
    await page.press('[aria-label="Load m.gguf"]');
    await page.status(/Loaded m.gguf/);
    expect(await page.texts('#model')).toEqual(['m.gguf']);
    await showSetup(page);
    await page.press('[aria-label="Remove m.gguf"]');
    await page.waitForSelector('[aria-label="Remove m.gguf"]', { hidden: true });
  });

  const inChromium = test.runIf(name === 'Chromium');

  inChromium('a reply keeps its signs, is copied raw, and outlives a reload with the settings', async () => {
    const page = await openWith(parrot('# a\\*_&'), { maxTokens: 20, system: 'Be brief.' });
    await page.browserContext().overridePermissions(site.url, ['clipboard-read', 'clipboard-sanitized-write']);
    await ask(page, 'hello');
    expect(await page.texts('.reply')).toEqual(['a\\*_&']);
    await page.click('.ending button');
    await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe('# a\\*_&');
    expect(await page.$eval('a[href="./"]', ({ target }) => target)).toBe('_blank');

    await page.reload();
    await page.click('#toggle');
    expect([await page.texts('.prompt, .reply'), await page.field('system')]).toEqual([
      ['hello', 'a\\*_&'],
      'Be brief.',
    ]);
    await page.click('#new');
    await page.reload();
    expect(await page.texts('.turn')).toEqual([]);
  });

  inChromium('a reply outlasts a double click, stops at Escape anywhere, and leaves a load error in view', async () => {
    const page = await openWith(babbler({ num_hidden_layers: 48 }), { maxTokens: 1900 });
    await page.fill({ prompt: 'hello' });
    await page.doubleClick('#send', () => page.waitForSelector('#stop:not([hidden])'));
    await page.waitForSelector('.reply p');
    await loadUrl(page, 'slip');
    expect(await page.$('#stop:not([hidden])')).not.toBeNull();
    await page.keyboard.press('Escape');
    await idle(page);
    expect((await page.texts('.turn .note'))[0]).toMatch(/^Stopped/);
    expect(await page.status(/Context/)).toMatch(/^"slip" is neither/);
  });

  inChromium('Remove takes one model and stops its download, and the focus is not lost', async () => {
    const bytes = ggufBytes(ggufContents(babbler({ num_hidden_layers: 24 })));
    const sending = new Set();
    const stall = (_, response) => {
      sending.add(response.on('close', () => sending.delete(response)));
      response.writeHead(200, { ...CORS, 'Content-Length': bytes.length }).write(bytes.subarray(0, bytes.length * 0.9));
    };
    const host = await serve({ 'a.gguf': stall, 'b.gguf': stall });
    const page = await open();
    for (const file of ['a.gguf', 'b.gguf']) {
      await loadUrl(page, `${host.url}/${file}`);
      await page.status(new RegExp(`${file}: [\\d.]+ of`));
      await page.click('#cancel');
      expect(await page.focused()).toBe('load');
      await page.waitForSelector(`[aria-label="Resume ${file}"]`);
    }
    await page.press('[aria-label="Resume a.gguf"]');
    await page.status(/a.gguf: [\d.]+ of/);
    const remove = '[aria-label="Remove a.gguf"]';
    await page.doubleClick(remove, () => page.waitForSelector(remove, { hidden: true }));
    await page.status(/Stopped the download of a.gguf/);
    await expect.poll(() => sending.size, { timeout: 60_000 }).toBe(0);
    await page.waitForSelector('[aria-label="Resume b.gguf"]');
    await page.press('[aria-label="Remove b.gguf"]');
    await page.waitForSelector('[aria-label^=Remove]', { hidden: true });
    expect(await page.focused()).toMatch(/^Download SmolLM2/);
  });

  inChromium('a pick of files, and a server whose 404s lack CORS, get what they need or are told why not', async () => {
    const [files, gguf] = [hubFiles(babbler()), ggufBytes(ggufContents(babbler()))];
    const page = await open();
    await loadFiles(page, { 'b.gguf': gguf, 'a.gguf': gguf });
    await page.status(/hold 2 models, a.gguf and b.gguf/);
    await page.reload();
    await loadFiles(page, { 'config.json': files['config.json'], 'b.gguf': gguf });
    await page.status(/Loaded b.gguf/);

    const host = await serve({
      'f/config.json': (_, response) => response.writeHead(200, CORS).end(files['config.json']),
    });
    await loadUrl(page, `${host.url}/f`);
    await page.status(
      /generation_config.json .* Access-Control-Allow-Origin with errors too.* "always".* still loaded/,
    );
    const tries = host.requests.filter(({ path, headers }) => path.includes('generation') && headers.range);
    expect(tries).toHaveLength(3);
  });

  inChromium('a full quota is a note, and the model loads', async () => {
    const bytes = ggufBytes(ggufContents(babbler()));
    const host = await serve({ 'm.gguf': (_, response) => response.writeHead(200, CORS).end(bytes) });
    const page = await open();
    const tools = await page.createCDPSession();
    await tools.send('Storage.overrideQuotaForOrigin', { origin: new URL(site.url).origin, quotaSize: 10_000 });
    await loadUrl(page, `${host.url}/m.gguf`);
    expect(await page.status(/Loaded/)).toContain('will be downloaded again');
  });

  test('each failed or cancelled load is named, and leaves the model working', async () => {
    const bytes = ggufBytes(ggufContents(babbler({ num_hidden_layers: 24 })));
    const host = await serve({
      'no-cors.gguf': bytes,
      'absent.gguf': (_, response) => response.writeHead(404, CORS).end(),
      'stalls.gguf': (_, response) =>
        response
          .writeHead(200, { ...CORS, 'Content-Length': bytes.length })
          .write(bytes.subarray(0, bytes.length * 0.9)),
    });
    const page = await openWith(babbler());
    await ask(page, 'before');

    await loadFiles(page, { 'page.gguf': '<!DOCTYPE html><p>Sign in' });
    expect(await page.status(/web page/)).toContain('is still loaded');
    await loadFiles(page, hubFiles(babbler(), { tokenizer: false }));
    await page.status(/has no tokenizer.* tokenizer\.json/);
    await loadUrl(page, `${host.url.replace('http://', '')}/m.gguf`);
    await page.status(/no scheme.* put https:/);
    await loadUrl(page, `${host.url}/no-cors.gguf`);
    await page.status(/\(CORS\).* still loaded/);
    await loadUrl(page, `${host.url}/absent.gguf`);
    await page.status(/There is nothing at/);
    await loadUrl(page, `${host.url}/stalls.gguf`);
    await page.status(/stalls.gguf: [\d.]+ of [\d.]+ MB.* stalled/);
    await page.click('#cancel');
    await page.status(/Cancelled/);

    await ask(page, 'after');
    expect(await page.texts('.prompt')).toEqual(['before', 'after']);
    await expectTranscriptIsContext(page, babbler());
  });
});
