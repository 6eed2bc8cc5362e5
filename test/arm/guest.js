// Runs on ARM: every listed call on both builds. It writes the outputs' bytes to a file, for the test to judge on the host.
import { writeFileSync } from 'node:fs';
import process from 'node:process';
import { createKernels } from '../../dist/index.js';

const [bundle, outputPrefix] = process.argv.slice(2);
const { arraysIn, bytesOf, everyCall, hashOperations, runPlain } = await import(bundle);

const builds = await Promise.all(['simd128', 'relaxed'].map((simd) => createKernels({ simd })));
const outputs = builds.map(() => []);
for (const call of everyCall())
  builds.forEach((nk, i) => outputs[i].push(...arraysIn(runPlain(nk, call)).map(bytesOf)));
for (const [i, nk] of builds.entries()) {
  writeFileSync(outputPrefix + nk.info.simd, await new Blob(outputs[i]).bytes());
}
console.log(JSON.stringify({ arch: process.arch, ...hashOperations(builds[0]) }));
