// Runs in a process of its own, under the flags of one of V8's compilers. It prints what each device chose and computed.
import { readFileSync } from 'node:fs';
import { hashOf } from '../../support/kernels-calls.js';
import { extremeProducts, multiply } from './products.js';
import { wordsOf } from './settings.js';

const { entry, binaries, devices } = JSON.parse(process.argv[2]);
const { createKernels, ggmlBlock } = await import(entry);
const modules = Object.entries(binaries).map(([name, path]) => [name, new WebAssembly.Module(readFileSync(path))]);
const products = extremeProducts(ggmlBlock);
const { Memory } = WebAssembly;

const outcomes = [];
for (const device of devices) {
  // The device must be in place before start-up probes it.
  WebAssembly.Memory = function (limits) {
    const memory = new Memory(limits);
    new Uint32Array(memory.buffer).set(wordsOf(device));
    return memory;
  };
  const nk = await createKernels({ module: new Map(modules).get(device.binary) });
  outcomes.push({ forms: nk.info.forms, hashes: products.map((product) => hashOf([multiply(nk, product)])) });
}
console.log(JSON.stringify(outcomes));
