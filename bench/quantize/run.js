// `nibblekit quantize` beside llama.cpp with an importance matrix: the same float file, the same calibration text, the
// same size, and both judged on other text. Needs llama-imatrix and llama-quantize on the path, and Node 24.
//
//   node bench/quantize/run.js FLOAT.gguf [--only IQ4_NL,Q4_K_M] [--calibration FILE] [--judge FILE]... [--work FOLDER]
//
// Files that are already in the work folder are kept, so a second run only judges them.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { parseArgs } from 'node:util';
import { createKernels } from 'nibblekit';
import { openLab } from 'nibblekit/numerics';
import { CALIBRATION_TEXT } from '../../src/numerics/calibration-text.ts';

const root = join(import.meta.dirname, '../..');
/** llama-imatrix drops what is left of a text after its last whole window. This leaves least of the built-in one. */
const WINDOW_TOKENS = 384;
const JUDGED_TOKENS = 1024;

const {
  values: flags,
  positionals: [model],
} = parseArgs({
  allowPositionals: true,
  options: {
    only: { type: 'string', default: 'IQ4_NL,Q4_K_M' },
    calibration: { type: 'string' },
    judge: { type: 'string', multiple: true, default: [join(import.meta.dirname, 'judging.txt')] },
    work: { type: 'string', default: join(root, 'build/quantize') },
    threads: { type: 'string', default: '2' },
  },
});
if (!model) throw new Error('give a GGUF file in F16 or BF16');
const { work, threads, calibration = join(work, 'calibration.txt') } = flags;
mkdirSync(work, { recursive: true });
if (!flags.calibration) writeFileSync(calibration, CALIBRATION_TEXT);

/** The path of a file in the work folder, which `commandFor` makes if it is not there. */
function made(name, commandFor) {
  const path = join(work, `${basename(model, '.gguf')}-${name}.gguf`);
  if (existsSync(path)) return path;
  const [program, ...rest] = commandFor(path).map(String);
  const started = performance.now();
  execFileSync(program, rest, { stdio: program === process.execPath ? ['ignore', 2, 2] : 'pipe', maxBuffer: 2 ** 28 });
  console.error(`${name}: ${((performance.now() - started) / 1000).toFixed(0)} s`);
  return path;
}

const window = ['-c', WINDOW_TOKENS, '-b', WINDOW_TOKENS];
const imatrix = made('imatrix', (out) => [
  'llama-imatrix',
  '-m',
  model,
  '-f',
  calibration,
  '-o',
  out,
  ...window,
  '-t',
  threads,
  '--no-ppl',
]);
const pairs = flags.only.split(',').map((type) => {
  const theirs = made(`llama.cpp-${type}`, (out) => [
    'llama-quantize',
    '--imatrix',
    imatrix,
    model,
    out,
    type,
    threads,
  ]);
  // A mix of llama.cpp's is met with a budget. The judged texts take no part: the command checks on its own.
  const choice = /_K_[SML]$/.test(type) ? ['--budget', `${statSync(theirs).size}B`] : ['--type', type];
  const command = [process.execPath, join(root, 'dist/cli.js'), 'quantize', '--model', model, '--text', calibration];
  return {
    type,
    theirs,
    ours: made(`nibblekit-${type}`, (out) => [...command, ...choice, '--threads', threads, '--out', out]),
  };
});

const kernels = await createKernels({ threads: Number(threads) });
for (const judge of flags.judge) {
  const lab = await openLab(model, { kernels, text: readFileSync(judge, 'utf8'), maxTokens: JUDGED_TOKENS });
  const rows = {};
  for (const { type, theirs, ours } of pairs) {
    const [peer, own] = [await lab.compare(theirs, { by: [] }), await lab.compare(ours, { by: [] })];
    rows[type] = {
      'llama.cpp, bytes': statSync(theirs).size,
      'nibblekit, bytes': statSync(ours).size,
      'llama.cpp, KL': Number(peer.meanKL.toPrecision(3)),
      'nibblekit, KL': Number(own.meanKL.toPrecision(3)),
      ratio: Number((own.meanKL / peer.meanKL).toFixed(2)),
    };
  }
  console.log(`${basename(judge)}, ${lab.ids.length} tokens`);
  console.table(rows);
  lab.dispose();
}
kernels.dispose();
