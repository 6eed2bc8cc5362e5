// npm run bench:runner -- [ROW...] [--rounds N] [--model FILE | --llama-1b]
// Whole models, by default and with wideVectors, beside native llama.cpp.
// A pair of figures is prefill / decode. `--list` names the rows.
// `--model` runs the chosen rows on another file, and `--llama-1b` on random weights in the shape of Llama 3.2 1B.
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { smollm2 } from '../../test/support/models-real.js';
import { LLAMA_3_2_1B, writeShapedGguf } from '../../test/support/models-shaped.js';
import { MACHINE, printTable } from '../support/data.js';
import { measureCacheQuality } from './cache-quality.js';
import { compareRow } from './compare.js';
import { hasLlamaBench } from './llama-bench.js';
import { measureLookahead } from './lookahead.js';
import { measureLoad, measureWasmMemory } from './memory.js';
import { measureStep } from './step.js';

/** Each is a measure and its settings. `type` names a file of SmolLM2, and is Q4_0 by default. */
const USUAL = {
  q4_0: [compareRow, { title: 'Q4_0' }],
  q4_k_m: [compareRow, { title: 'Q4_K_M', type: 'q4_k_m' }],
  q8_0: [compareRow, { title: 'Q8_0', type: 'q8_0' }],
  threads: [compareRow, { title: 'Q4_0, two threads', threads: 2 }],
  'q4_0-2000': [compareRow, { title: 'Q4_0, a prompt of 2000', prompt: 2000 }],
  simd128: [compareRow, { title: 'Q4_0, simd128', simd: 'simd128' }],
};
const ONLY_BY_NAME = {
  '360m-q4_0': [compareRow, { type: '360m-q4_0' }],
  '360m-q4_k_m': [compareRow, { type: '360m-q4_k_m' }],
  'simd128-q4_k_m': [compareRow, { type: 'q4_k_m', simd: 'simd128' }],
  'q4_0-2000-8': [compareRow, { prompt: 2000, cacheBits: 8 }],
  'q4_0-2000-16': [compareRow, { prompt: 2000, cacheBits: 16 }],
  'threads-2000': [compareRow, { prompt: 2000, threads: 2 }],
  memory: [measureWasmMemory, { type: 'q4_k_m', cacheBits: 8 }],
  lookahead: [measureLookahead, { lookahead: true }],
  'lookahead-4,5,3': [measureLookahead, { lookahead: { ngramSize: 4, windowSize: 5, verifications: 3 } }],
  load: [measureLoad],
  step: [measureStep],
  'step-2000': [measureStep, { prompt: 2000, cacheBits: 8 }],
  kl: [measureCacheQuality, { type: 'f16' }],
  'kl-outliers': [measureCacheQuality, { type: 'f16', outliers: 16 }],
};
const ROWS = { ...USUAL, ...ONLY_BY_NAME };

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    model: { type: 'string' },
    'llama-1b': { type: 'boolean' },
    rounds: { type: 'string', default: '5' },
    list: { type: 'boolean' },
  },
});
const rounds = Number(values.rounds);
if (!Number.isInteger(rounds) || rounds < 1) throw new Error(`--rounds must be a count, got ${values.rounds}`);
const names = `by default ${Object.keys(USUAL).join(' ')}; and by name ${Object.keys(ONLY_BY_NAME).join(' ')}`;
const unknown = positionals.find((name) => !Object.hasOwn(ROWS, name));
if (unknown) throw new Error(`there is no row ${unknown}; there are ${names}`);
if (values.list) {
  console.log(names);
  process.exit();
}

async function shapedModel() {
  const folder = mkdtempSync(join(tmpdir(), 'nibblekit-'));
  process.on('exit', () => rmSync(folder, { recursive: true }));
  await writeShapedGguf(join(folder, 'shaped.gguf'), LLAMA_3_2_1B);
  return join(folder, 'shaped.gguf');
}

const given = values['llama-1b'] ? await shapedModel() : values.model;
const chosen = positionals.length > 0 ? positionals : given ? ['load', 'q4_0'] : Object.keys(USUAL);
console.log(`${MACHINE}. Prefill / decode; medians of ${rounds} rounds.\n`);
if (!hasLlamaBench()) console.log('No llama.cpp: run `npm run bench:install-llama` to add it.');
const compared = [];
for (const name of chosen) {
  const [measure, { type = 'q4_0', title = name, ...settings } = {}] = ROWS[name];
  // llama.cpp does not open a file with no vocabulary.
  if (values['llama-1b'] && measure === compareRow) settings.native = false;
  const file = given ?? smollm2(type);
  if (!given && !existsSync(file)) {
    console.log(`There is no ${file}: see test/support/models-gguf.py.`);
    continue;
  }
  const row = await measure({ file, ...settings }, rounds);
  console.error(`${name}: ${Object.values(row).join(' | ')}`);
  if (measure === compareRow) compared.push({ File: given ? name : title, ...row });
  else printTable(Object.entries(row).map(([part, value]) => ({ [name]: part, Measured: value })));
}
printTable(compared);
