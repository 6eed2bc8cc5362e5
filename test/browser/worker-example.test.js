import { join } from 'node:path';
import { build } from 'esbuild';
import { expect, onTestFinished, test } from 'vitest';
import { collect, load, temporaryFolder } from '../llm/helpers.js';
import { launchChromium } from '../support/chromium.js';
import { chatExamples, ROOT } from '../support/examples.js';
import { hubFiles, tinyModel, writeFiles } from '../support/models.js';
import { serveFolder } from '../support/site.js';

test("the manual's worker streams a reply, and can be stopped", async () => {
  const site = temporaryFolder();
  const { url, close } = await serveFolder(site);
  onTestFinished(close);
  const folder = writeFiles(join(site, 'model'), hubFiles(tinyModel({ eos_token_id: null })));
  const { worker, script } = chatExamples(`${url}model/`);
  await build({
    stdin: { contents: worker, resolveDir: ROOT },
    bundle: true,
    format: 'esm',
    outfile: join(site, 'worker.js'),
  });
  const pageWith = (code) =>
    `<!doctype html><output></output><button>Stop</button><script type="module">${code}</script>`;
  writeFiles(site, { 'whole.html': pageWith(script), 'stopped.html': pageWith(`${script}button.click();`) });

  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  const replyOn = async (name) => {
    await page.goto(url + name);
    await page.waitForSelector('button:disabled', { timeout: 0 });
    return page.textContent('output');
  };
  const model = await load(folder, { quantize: { bits: 8 } });
  const prompt = model.encodeChat([{ role: 'user', content: 'Why is the sky blue?' }]);
  const { text } = await collect(model.session().generate(prompt, { maxTokens: 200 }));
  expect(await replyOn('whole.html')).toBe(text);
  expect(await replyOn('stopped.html')).toBe('');
});
