// Models matmul on ARM without an ARM machine, today's and the release's: the instructions that V8's real code executes for
// each product, and llvm-mca's cycles for them. These figures are modelled, not measured. It needs Node 22 or later.
//
//   npm run bench:arm
//   npm run bench:arm -- 'relaxed Q4_K int8-block M=1' --code --cpus neoverse-n1
//
// --code models the inner loop too, and prints it with how often each instruction ran. Build with WASM_NAMES=1 to see the functions' names.
// --alone leaves out the release, whose figures never change.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { FORMATS } from '../release/matmul.js';
import { printTable } from '../support/data.js';
import { figure } from '../support/interleave.js';
import { RELEASE, releaseFolder } from '../support/release.js';
import { modelFunctions } from './model.js';
import { traceMatmuls } from './trace.js';

const USUAL = [
  'simd128 int4 int8-block M=128',
  'simd128 int4 int8-block M=1',
  'relaxed int4 int8-block M=128',
  'relaxed int4 int8-block M=1',
  'relaxed Q8_0 int8-block M=128',
  'relaxed Q8_0 int8-block M=1',
  'relaxed dense f32 M=128',
];
/** No case may take more cycles than the release's by more than this. */
const LEAST_RATIO = 0.95;

const { values: flags, positionals } = parseArgs({
  options: {
    cpus: { type: 'string', default: 'cortex-a76,neoverse-v2' },
    code: { type: 'boolean' },
    alone: { type: 'boolean' },
  },
  allowPositionals: true,
});
const cpus = flags.cpus.split(',');

/** The sizes are small, as every block of code that runs is logged, but give each loop many turns. */
function parseCase(name) {
  const [, simd, format, activations, m] = /^(\S+) (\S+) (\S+) M=(\d+)$/.exec(name) ?? [];
  if (!FORMATS.includes(format)) {
    throw new Error(`a case is like '${USUAL[0]}', with one of ${FORMATS.join(', ')}; got '${name}'`);
  }
  return {
    name,
    simd,
    format,
    activations,
    m: Number(m),
    ...(m < 16 ? { rows: 256, cols: 2048 } : { rows: 32, cols: 512 }),
  };
}

const cases = (positionals.length > 0 ? positionals : USUAL).map(parseCase);
const jobs = [{ entry: import.meta.resolve('nibblekit'), cases }];
if (!flags.alone) jobs.push({ entry: pathToFileURL(join(releaseFolder(), 'dist/index.js')).href, cases });
const tracesOfSides = await Promise.all(jobs.map(traceMatmuls));

const rows = cases.flatMap(({ name, m, rows: n, cols }, index) => {
  const sides = tracesOfSides.map((traces) => modelFunctions(traces[index], cpus));
  if (flags.code) {
    for (const func of sides[0]) console.log(`${name}: ${func.name} executed ${func.instructions} instructions`);
    console.log(`${sides[0][0].code.join('\n')}\n`);
  }
  const parts = { ...(flags.code && { 'inner loop': sides.map(([hottest]) => [hottest]) }), 'whole kernel': sides };
  return Object.entries(parts).map(([part, functions]) => {
    const compare = (amountOf) => {
      const [now, before] = functions.map(
        (side) => side.reduce((sum, func) => sum + amountOf(func), 0) / (m * n * cols),
      );
      if (flags.alone) return { text: figure(now) };
      return { ratio: before / now, text: `${figure(now)} / ${figure(before)} (${figure(before / now)})` };
    };
    const cycles = cpus.map((_, i) => compare((func) => func.cycles[i]));
    const isMet = cycles.every(({ ratio }) => ratio >= LEAST_RATIO);
    return {
      case: name,
      ...(flags.code && { part }),
      instructions: compare((func) => func.instructions).text,
      ...Object.fromEntries(cpus.map((cpu, i) => [`cycles, ${cpu}`, cycles[i].text])),
      ...(!flags.alone && { target: `${LEAST_RATIO} ${isMet ? 'met' : 'missed'}` }),
    };
  });
});
console.log(`Modelled, for each product${flags.alone ? '' : `: today's / that of ${RELEASE} (how many times fewer)`}`);
printTable(rows);
