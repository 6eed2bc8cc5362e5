// Tokenizers and chat templates against transformers, and against the vocabularies and templates in llama.cpp's source.
// `--update` rewrites the values that `npm test` keeps.
import { execFile } from 'node:child_process';
import { mkdtempSync, openAsBlob, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import fc from 'fast-check';
import { format } from 'prettier';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { blobSource, ifPresent } from '../../src/sources/byte-source.js';
import { readGgufHeader } from '../../src/formats/gguf/header.js';
import { locate } from '../../src/sources/locate.js';
import { readText } from '../../src/sources/sniff.js';
import { TextCodec } from '../../src/text/codec.js';
import { SPLITTINGS } from '../../src/text/gguf-splitting.js';
import { ggufVocabulary } from '../../src/text/gguf-vocabulary.js';
import { llamaCppSource, tool } from '../support/models-real.js';
import { writeFiles } from '../support/models.js';
import { CHATS, FOLDER_CASES, TEMPLATES, TEXTS } from '../support/text-cases.js';
import { SAMPLE } from '../support/text-vocabularies.js';
import { rendered, tokenized } from '../support/text.js';

const PUBLISHED = [
  'HuggingFaceTB/SmolLM3-3B',
  'sentence-transformers/all-MiniLM-L6-v2',
  'sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2',
  'intfloat/e5-small-v2',
];
const UNITS = [...SAMPLE, ...SAMPLE.split(' '), '  ', '[SEP]', '</s>', '<|im_end|>', '<mask>', '①\u0301', '\u200b'];
const MIXED_TEXTS = fc.sample(fc.string({ unit: fc.constantFrom(...UNITS) }), { seed: 1, numRuns: 300 });

const root = mkdtempSync(join(tmpdir(), 'nibblekit-'));
const inSource = (...path) => join(llamaCppSource(), ...path);
const read = (...path) => readFileSync(inSource(...path), 'utf8');
const templateNames = readdirSync(inSource('models', 'templates')).filter((name) => name.endsWith('.jinja'));
const published = {};
let want;

async function tokenizerFiles(name) {
  const { folder } = await locate(name, {});
  const names = ['config.json', 'tokenizer.json', 'tokenizer_config.json', 'special_tokens_map.json'];
  const files = await Promise.all(names.map(async (file) => [file, await ifPresent(readText(folder, file))]));
  return Object.fromEntries(files.filter(([, text]) => text));
}

beforeAll(async () => {
  for (const name of PUBLISHED) published[name] = await tokenizerFiles(name);
  const folders = {};
  for (const [i, [name, files]] of Object.entries({ ...FOLDER_CASES, ...published }).entries()) {
    folders[name] = [writeFiles(join(root, String(i)), files), name in published ? MIXED_TEXTS : TEXTS];
  }
  const chats = [
    ...TEMPLATES.map((template) => [template, ...CHATS[0]]),
    ...templateNames.flatMap((name) => CHATS.map((chat) => [read('models', 'templates', name), ...chat])),
  ];
  const task = join(root, 'task.json');
  writeFileSync(task, JSON.stringify({ folders, chats, renderer: folders.LlamaTokenizer[0] }));
  const script = fileURLToPath(new URL('text-expected.py', import.meta.url));
  want = JSON.parse((await promisify(execFile)(tool('python'), [script, task], { maxBuffer: 2 ** 28 })).stdout);
});

afterAll(() => rmSync(root, { recursive: true }));

describe('transformers', () => {
  it('gives the values that are kept', async () => {
    const folders = Object.fromEntries(Object.keys(FOLDER_CASES).map((name) => [name, want.folders[name]]));
    const kept = JSON.stringify({ folders, templates: want.chats.slice(0, TEMPLATES.length) });
    await expect(await format(kept, { parser: 'json', printWidth: 120 })).toMatchFileSnapshot('../text/kept-text.json');
  });

  it.each(PUBLISHED)('tokenizes as we do with %s', async (name) => {
    expect(await tokenized(published[name], MIXED_TEXTS)).toEqual(want.folders[name]);
  });

  it('renders published templates as we do', () => {
    const theirs = want.chats.slice(TEMPLATES.length);
    const differing = templateNames.filter((name, t) =>
      CHATS.some((chat, c) => {
        const text = theirs[t * CHATS.length + c];
        return text !== null && text !== rendered(read('models', 'templates', name), ...chat);
      }),
    );
    expect(theirs.filter(Boolean).length).toBeGreaterThan(400);
    // It has integers as the keys of a dictionary, which are refused.
    expect(differing).toEqual(['ByteDance-Seed-OSS.jinja']);
  });
});

describe('llama.cpp', () => {
  const tested = readdirSync(inSource('models')).filter((name) => name.endsWith('.gguf.inp'));

  it.each(tested.map((name) => name.slice(0, -'.inp'.length)))('has tests for %s that we pass', async (name) => {
    const { metadata } = await readGgufHeader(
      blobSource(await openAsBlob(inSource('models', name)), name),
      new Uint8Array(0),
    );
    const codec = new TextCodec(ggufVocabulary(metadata));
    const texts = read('models', `${name}.inp`)
      .replace(/\n__ggml_vocab_test__\n?$/, '')
      .split('\n__ggml_vocab_test__\n');
    const got = texts.map((text) => codec.encode(text, { bos: false, parseSpecial: false }).join(' '));
    expect(got).toEqual(
      read('models', `${name}.out`)
        .split('\n')
        .slice(0, -1)
        .map((line) => line.trim()),
    );
  });

  it('knows the same pre-tokenizers', () => {
    const names = Array.from(read('src', 'llama-vocab.cpp').matchAll(/tokenizer_pre == "(.+?)"/g), ([, name]) => name);
    expect(new Set(SPLITTINGS.keys())).toEqual(new Set(names));
  });
});
