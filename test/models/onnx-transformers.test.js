// The programs of docs/onnx.md as they are written, in a project that has transformers.js: in Node, and as a Vite app.
import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { launchChromium } from '../support/chromium.js';
import { ROOT } from '../support/examples.js';
import { serveFolder } from '../support/site.js';
import { exported, TOOLS } from './onnx-support.js';

const page = readFileSync(join(ROOT, 'docs/onnx.md'), 'utf8');
const [inNode, browserImport, alone] = Array.from(page.matchAll(/```js\n([^]*?)```/g), ([, code]) => code);

/** The docs' names of models, and the folders that stand for them. */
const MODELS = {
  'HuggingFaceTB/SmolLM2-135M-Instruct': 'smollm2',
  'Xenova/all-MiniLM-L6-v2': 'minilm',
  'Xenova/distilbert-base-uncased-finetuned-sst-2-english': 'classifier',
};
const [, EMBEDDER, CLASSIFIER] = Object.keys(MODELS);

const project = mkdtempSync(join(tmpdir(), 'nibblekit-'));
afterAll(() => rmSync(project, { recursive: true }));

function link(target, ...path) {
  mkdirSync(dirname(join(project, ...path)), { recursive: true });
  symlinkSync(target, join(project, ...path));
}
link(ROOT, 'node_modules/nibblekit');
for (const name of ['@huggingface', 'onnxruntime-node', 'onnxruntime-web'])
  link(join(TOOLS, 'node_modules', name), 'node_modules', name);

/** It runs before the program, and keeps transformers.js on this machine. */
const setUp = (models) => `
  import { env } from '@huggingface/transformers';
  Object.assign(env, { allowRemoteModels: false, allowLocalModels: true, useBrowserCache: false, useWasmCache: false, localModelPath: ${JSON.stringify(models)} });
  const wasm = '/ort/ort-wasm-simd-threaded.asyncify';
  if (globalThis.document) env.backends.onnx.wasm.wasmPaths = { mjs: wasm + '.mjs', wasm: wasm + '.wasm' };`;

/** It runs after the program. The same models without the session options must still run, and on ONNX Runtime. */
const REPORT = `
  const plain = [await pipeline('feature-extraction', '${EMBEDDER}', { dtype: 'q8' }), await pipeline('text-classification', '${CLASSIFIER}', { dtype: 'q8' })];
  const isOurs = ({ model }) => model.sessions.model.handler.constructor === Object;
  const texts = ['A small dog.', 'The sea is calm tonight.'];
  const vectorsOf = async (one) => (await one(texts, { pooling: 'mean', normalize: true })).tolist();
  const prompts = ['One, two, three, four, five, six,', 'The cat'];
  const nextOf = async (batch) => (await generate(batch, { max_new_tokens: 3, do_sample: false, return_full_text: false })).flat().map((one) => one.generated_text);
  console.log('REPORT' + JSON.stringify({
    areOurs: [generate, embed, classify, ...plain].map(isOurs),
    sampled: story[0].generated_text,
    greedy: [await nextOf(prompts), [...(await nextOf(prompts.slice(0, 1))), ...(await nextOf(prompts.slice(1)))]],
    vectors: [await vectorsOf(embed), await vectorsOf(plain[0])],
    labels: [await classify(texts), await plain[1](texts)],
  }));`;

function writeProgram(code, models) {
  writeFileSync(join(project, 'set-up.mjs'), setUp(models));
  writeFileSync(join(project, 'main.mjs'), `import './set-up.mjs';\n${code}${REPORT}`);
}

function expectReport(printed) {
  const { areOurs, sampled, greedy, vectors, labels } = JSON.parse(printed.split('REPORT')[1]);
  expect(areOurs).toEqual([true, true, true, false, false]);
  expect(sampled).toMatch(/^Once upon a time[^]{20,}/);
  // The batch is padded on the left.
  expect(greedy[0]).toEqual(greedy[1]);
  expect(greedy[0][0]).toBe(' seven, eight');
  vectors[0].forEach((vector, row) =>
    expect(vector.reduce((sum, x, i) => sum + x * vectors[1][row][i], 0)).toBeGreaterThan(0.99),
  );
  expect(labels[0]).toEqual(labels[1].map(({ label, score }) => ({ label, score: expect.closeTo(score, 1) })));
}

const node = (...args) => promisify(execFile)(process.execPath, args, { cwd: project });

test('the lines for Node', async () => {
  for (const [name, folder] of Object.entries(MODELS)) link(exported(folder), 'models', name);
  writeProgram(inNode, join(project, 'models'));
  expectReport((await node('main.mjs')).stdout);
});

test('the lines for a browser, built by Vite and run in Chromium', async () => {
  writeProgram(inNode.replace(/import \* as ort .*\n/, browserImport), '/models/');
  writeFileSync(join(project, 'index.html'), '<script type="module" src="./main.mjs"></script>');
  await node(join(TOOLS, 'node_modules/vite/bin/vite.js'), 'build');
  for (const [name, folder] of Object.entries(MODELS)) link(exported(folder), 'dist/models', name);
  link(join(TOOLS, 'node_modules/onnxruntime-web/dist'), 'dist/ort');
  const [site, browser] = [await serveFolder(join(project, 'dist')), await launchChromium()];
  onTestFinished(() => (site.close(), browser.close()));

  const tab = await browser.newPage();
  await tab.route(
    (url) => !url.href.startsWith(site.url),
    (route) => route.abort(),
  );
  const report = new Promise((resolve, reject) => {
    tab
      .on('pageerror', reject)
      .on('console', (message) => message.text().startsWith('REPORT') && resolve(message.text()));
  });
  await tab.goto(site.url);
  expectReport(await report);
});

test('the lines without transformers.js', async () => {
  writeFileSync(
    join(project, 'alone.mjs'),
    alone.replace(/'Xenova.*?'/, JSON.stringify(exported('minilm/onnx/model.onnx'))),
  );
  expect((await node('alone.mjs')).stdout).toMatch(/\[ 1, 4, 384 \][^]*MatMul +matmulEach +dense-tile/);
});
