// Runs on ARM: every listed call and every extreme product, on both builds. It writes the outputs' bytes to a file, for the test to judge on the host.
import { writeFileSync } from 'node:fs';
import process from 'node:process';
import { createKernels, ggmlBlock } from '../../dist/index.js';
import { extremeResults } from './extremes.js';

const [bundle, outputPrefix] = process.argv.slice(2);
const { arraysIn, bytesOf, everyCall, hashOperations, runPlain } = await import(bundle);

const builds = await Promise.all(['simd128', 'relaxed'].map((simd) => createKernels({ simd })));
const outputs = builds.map(() => []);
for (const call of everyCall())
  builds.forEach((nk, i) => outputs[i].push(...arraysIn(runPlain(nk, call)).map(bytesOf)));
for (const [i, nk] of builds.entries()) {
  outputs[i].push(...extremeResults(nk, ggmlBlock).map(({ values }) => bytesOf(values)));
  writeFileSync(outputPrefix + nk.info.simd, await new Blob(outputs[i]).bytes());
}
console.log(JSON.stringify({ arch: process.arch, forms: builds[1].info.forms, ...hashOperations(builds[0]) }));
