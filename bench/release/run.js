// Times today's kernels beside the last release's, on one thread, in interleaved pairs.
//
//   npm run bench:release                       the cases that must beat the release
//   npm run bench:release -- --all              and every other route, on both builds
//   npm run bench:release -- 'Q4_K.*M=1$' rope  of all cases, those whose name matches a pattern; --list prints the names
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { createKernels } from 'nibblekit';
import { MACHINE, printTable } from '../support/data.js';
import { figure, interleave, median, speedUps, withQuartiles } from '../support/interleave.js';
import { importRelease, RELEASE, releaseFolder } from '../support/release.js';
import { goalCases, routeCases } from './cases.js';

/** What the release's `bestDotForm` returns where the 32-bit dot product is one instruction. */
const RELEASE_BYTE_DOT = 2;
/** The two may round activations in different blocks. As a share of the largest output. */
const TOLERANCE = 0.02;

const { values: flags, positionals: patterns } = parseArgs({
  options: { all: { type: 'boolean' }, list: { type: 'boolean' }, rounds: { type: 'string', default: '11' } },
  allowPositionals: true,
});
const rounds = Number(flags.rounds);
if (!(Number.isInteger(rounds) && rounds > 0)) throw new Error(`--rounds must be a count, got ${flags.rounds}`);

const release = await importRelease();
const best = await release.createKernels();
const builds = [...new Set([best.info.simd, 'simd128'])];

function hasByteDot() {
  const module = new WebAssembly.Module(readFileSync(join(releaseFolder(), `dist/${best.info.simd}.wasm`)));
  const memory = new WebAssembly.Memory({ initial: 1, maximum: 1 });
  return new WebAssembly.Instance(module, { env: { memory } }).exports.bestDotForm() === RELEASE_BYTE_DOT;
}

function chooseCases() {
  const goals = goalCases(hasByteDot()).filter(({ simd }) => builds.includes(simd));
  if (!flags.all && patterns.length === 0) return goals;
  const operations = [...new Set(best.routes().map(({ op }) => op))];
  const isNew = ({ name }) => !goals.some((goal) => goal.name === name);
  const all = [...goals, ...builds.flatMap((simd) => routeCases(simd, operations)).filter(isNew)];
  return all.filter(({ name }) => patterns.length === 0 || patterns.some((pattern) => new RegExp(pattern).test(name)));
}

function checkAgreement(name, ours, theirs) {
  const limit = TOLERANCE * theirs.reduce((largest, value) => Math.max(largest, Math.abs(value)), 0);
  const stray = theirs.findIndex((value, i) => !(Math.abs(value - ours[i]) <= limit));
  if (stray >= 0) throw new Error(`${name}: output ${stray} is ${ours[stray]}, and the release's is ${theirs[stray]}`);
}

async function measure({ name, simd, target, operations, prepare }) {
  const instances = [await createKernels({ simd }), await release.createKernels({ simd })];
  const calls = prepare(...instances);
  if (operations) checkAgreement(name, ...calls.map((call) => call().data));
  const [ourMs, theirMs] = await interleave(calls, { rounds, time: 15, warmUp: 80 });
  for (const nk of instances) nk.dispose();
  const ratios = speedUps(ourMs, theirMs);
  console.error(`${name}: ${withQuartiles(ratios)}`);
  return {
    case: name,
    ms: figure(median(ourMs)),
    'GOP/s': operations ? figure(operations / median(ourMs) / 1e6) : '',
    'release ms': figure(median(theirMs)),
    'ratio (quartiles)': withQuartiles(ratios),
    target: `${target} ${median(ratios) >= target ? 'met' : 'missed'}`,
  };
}

const cases = chooseCases();
if (cases.length === 0) throw new Error('no case matches; --all --list prints their names');
if (flags.list) {
  console.log(cases.map(({ name }) => name).join('\n'));
} else {
  console.log(`${MACHINE}, one thread, beside ${RELEASE}`);
  if (!builds.includes('relaxed')) console.log('This engine has no relaxed SIMD, so those cases are left out.');
  else if (!hasByteDot()) console.log('The 32-bit dot is not one instruction here, so 8-bit codes need only keep up.');
  const rows = [];
  for (const entry of cases) rows.push(await measure(entry));
  printTable(rows);
}
