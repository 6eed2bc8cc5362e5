// A per-layer run of the lab beside the last release's, in interleaved pairs, on two threads each and with equal results.
//
//   node bench/quantize/lab-speed.js MODEL [--layers 3,11,18,26] [--tokens 256]
//
// A whole run is too long to repeat, so it times one matrix in each of some layers that are spread evenly over the model.
import { parseArgs } from 'node:util';
import * as core from 'nibblekit';
import * as numerics from 'nibblekit/numerics';
import { importRelease } from '../support/release.js';

const GROUPS = ['q', 'w1', 'v', 'w2', 'o', 'w3', 'k'];

const {
  values: flags,
  positionals: [model],
} = parseArgs({
  allowPositionals: true,
  options: { layers: { type: 'string', default: '3,11,18,26' }, tokens: { type: 'string', default: '256' } },
});
if (!model) throw new Error('give a float model');

async function open(name, { createKernels }, { openLab }, threads) {
  const kernels = await createKernels({ threads });
  return { name, kernels, lab: await openLab(model, { kernels, maxTokens: Number(flags.tokens) }), ms: 0 };
}

const release = [await importRelease('index'), await importRelease('numerics')];
const sides = [
  await open('this build, 2 threads', core, numerics, 2),
  await open('release, 2 threads', ...release, 2),
  await open('release, 1 thread (its default)', ...release, 1),
];
for (const [index, layer] of flags.layers.split(',').entries()) {
  const target = `layers.${layer}.${GROUPS[index % GROUPS.length]}`;
  const variant = { quantize: ({ name }) => (name === target ? { bits: 4 } : undefined) };
  const results = [];
  for (const side of sides) {
    const started = performance.now();
    results.push(...(await side.lab.measure({ [target]: variant })));
    side.ms += performance.now() - started;
  }
  if (results.some(({ meanKL }) => Math.abs(meanKL / results[0].meanKL - 1) > 1e-3))
    throw new Error(`the results for ${target} differ: ${results.map(({ meanKL }) => meanKL)}`);
}
for (const { name, ms, kernels } of sides) {
  const seconds = ms / 1000 / flags.layers.split(',').length;
  console.log(`${name}: ${seconds.toFixed(2)} s a matrix, ${(ms / sides[0].ms).toFixed(2)} times as long`);
  kernels.dispose();
}
