// Embedders and rerankers against sentence-transformers: published ones, in float and at int8, and tiny random ones.
// With UPDATE_KEPT_VECTORS=1 it also rewrites the values that `npm test` keeps.
import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { format } from 'prettier';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { loadEmbedder, loadReranker } from '../../src/llm/index.js';
import { nk, relativeError } from '../llm/helpers.js';
import { embedder, llamaCppSource, smollm2, tool } from '../support/models-real.js';
import * as tiny from '../support/models-retrieval.js';
import { writeFiles } from '../support/models.js';

const KEPT = new URL('../llm/kept-vectors.json', import.meta.url);
const NAMES = ['all-MiniLM-L6-v2', 'paraphrase-multilingual-MiniLM-L12-v2', 'e5-small-v2'];
const TEXTS = [
  '',
  ' ',
  '🎉',
  'query: How do I mend a puncture?',
  'The tide came in an hour early, and someone was singing on the rocks below the lighthouse. '.repeat(40),
  'Crème brûlée, naïve façade, Ærøskøbing, İstanbul, and a decomposed e\u0301',
  '東京は日本の首都です。北京是中国的首都。서울은 한국의 수도입니다.',
  'A family 👩‍👩‍👧‍👦, a flag 🇧🇷 and a party 🎉🎉',
  '  def f(x):\n\treturn x**2  # [SEP] </s> 100%  ',
];
/** It has no sentence-transformers files and adds no token, so an empty text would have none. */
const DECODER_TEXTS = [TEXTS[2], TEXTS[4], TEXTS[6]];
const RERANKER = 'ms-marco-MiniLM-L6-v2';
const QUERIES = ['When did the tide come in?', TEXTS[6]];

const root = mkdtempSync(join(tmpdir(), 'nibblekit-'));
const gguf = (type) => join(root, `${type}.gguf`);
const run = async (name, args) => (await promisify(execFile)(tool(name), args, { maxBuffer: 2 ** 26 })).stdout;
const tinyFolder = (cases, name) => join(root, `${cases}-${Object.keys(tiny[cases]).indexOf(name)}`);
const written = (cases, input) =>
  Object.fromEntries(
    Object.entries(tiny[cases]).map(([name, files]) => [writeFiles(tinyFolder(cases, name), files), input]),
  );
let want;

beforeAll(async () => {
  const texts = { ...Object.fromEntries(NAMES.map((name) => [embedder(name), TEXTS])), [smollm2()]: DECODER_TEXTS };
  const script = fileURLToPath(new URL('embedders-expected.py', import.meta.url));
  const task = {
    embed: { ...written('EMBEDDERS', tiny.TEXTS), ...texts },
    score: { ...written('RERANKERS', [tiny.QUERIES, [...tiny.TEXTS, '']]), [embedder(RERANKER)]: [QUERIES, TEXTS] },
    convert: [embedder(NAMES[0]), gguf('f16')],
  };
  writeFileSync(join(root, 'task.json'), JSON.stringify(task));
  want = JSON.parse(await run('python', [script, llamaCppSource(), join(root, 'task.json')]));
  await run('llama-quantize', [gguf('f16'), gguf('q8_0'), 'q8_0']);
});
afterAll(() => rmSync(root, { recursive: true }));

const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);
const leastCosine = (got, expected) =>
  Math.min(...got.map((a, i) => dot(a, expected[i]) / Math.sqrt(dot(a, a) * dot(expected[i], expected[i]))));

async function vectorsOf(source, options, texts = TEXTS) {
  const model = await loadEmbedder(source, { kernels: nk, ...options });
  return model.embed(texts, { truncate: true }).finally(() => model.dispose());
}

async function scoresOf(source, options, queries, texts) {
  const model = await loadReranker(source, { kernels: nk, ...options });
  return tiny.scored(model, queries, texts).finally(() => model.dispose());
}

describe('a tiny', () => {
  function expectSame(got, expected) {
    expect(got).toHaveLength(expected.length);
    got.forEach((vector, i) => expect(relativeError(vector, expected[i]), `number ${i}`).toBeLessThan(5e-5));
  }

  it.each(Object.keys(tiny.EMBEDDERS))('embedder has the vectors of sentence-transformers: %s', async (name) => {
    const folder = tinyFolder('EMBEDDERS', name);
    expectSame(await vectorsOf(folder, {}, tiny.TEXTS), want[folder]);
  });

  it.each(Object.keys(tiny.RERANKERS))('reranker has the scores of sentence-transformers: %s', async (name) => {
    const folder = tinyFolder('RERANKERS', name);
    expectSame(await scoresOf(folder), want[folder]);
  });

  it('one has its results kept', async () => {
    const kept = (cases, sample) =>
      Object.fromEntries(Object.keys(tiny[cases]).map((name) => [name, sample(want[tinyFolder(cases, name)])]));
    const values = { embedders: kept('EMBEDDERS', tiny.sampleOf), rerankers: kept('RERANKERS', (rows) => rows.flat()) };
    if (process.env.UPDATE_KEPT_VECTORS) {
      const text = JSON.stringify(values, (_, value) => (typeof value === 'number' ? +value.toPrecision(6) : value));
      writeFileSync(KEPT, await format(text, { parser: 'json', printWidth: 120 }));
    }
    const stored = JSON.parse(readFileSync(KEPT));
    for (const kind in values) expectSame(Object.values(stored[kind]), Object.values(values[kind]));
  });
});

it.each([
  [undefined, 1e-4],
  [{ bits: 8 }, 0.1],
])(`${RERANKER} quantized as %j has the logits of sentence-transformers within %f`, async (quantize, limit) => {
  const got = await scoresOf(embedder(RERANKER), { quantize }, QUERIES, TEXTS);
  const errors = want[embedder(RERANKER)].flatMap((row, query) =>
    row.map((score, i) => Math.abs(score - got[query][i])),
  );
  expect(Math.max(...errors)).toBeLessThan(limit);
});

describe.each(NAMES)('%s', (name) => {
  it('has the vectors of sentence-transformers in float, their length too', async () => {
    const [got, expected] = [await vectorsOf(embedder(name)), want[embedder(name)]];
    expect(leastCosine(got, expected)).toBeGreaterThan(0.99999);
    got.forEach((vector, i) => expect(relativeError(vector, expected[i])).toBeLessThan(1e-4));
  });

  it('stays near them at int8', async () => {
    const got = await vectorsOf(embedder(name), { quantize: { bits: 8 } });
    expect(leastCosine(got, want[embedder(name)])).toBeGreaterThan(0.999);
  });
});

it.each([
  ['f16', 0.99999],
  ['q8_0', 0.999],
])('all-MiniLM-L6-v2 as %s GGUF has a cosine above %f', async (type, least) => {
  // GGUF has no key for sentence-transformers' shorter limit.
  const got = await vectorsOf(gguf(type), { maxTokens: 256 });
  expect(leastCosine(got, want[embedder(NAMES[0])])).toBeGreaterThan(least);
});

it('a decoder embeds as its last token', async () => {
  expect(leastCosine(await vectorsOf(smollm2(), {}, DECODER_TEXTS), want[smollm2()])).toBeGreaterThan(0.99999);
});

it('loads by hub name', async () => {
  const got = await vectorsOf(`sentence-transformers/${NAMES[0]}`);
  expect(leastCosine(got, want[embedder(NAMES[0])])).toBeGreaterThan(0.99999);
});
