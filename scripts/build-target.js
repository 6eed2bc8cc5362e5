// The thread that compiles one SIMD build into a folder.
import { writeFileSync } from 'node:fs';
import { workerData } from 'node:worker_threads';
import binaryen from 'assemblyscript/binaryen';
import { compile } from './compile.js';
import { instrument } from './instrument.js';
import { linkKernels } from './link-kernels.js';
import { describeKernels, describeProbes, kernelNames } from './shared-source.js';
import { tightenLoops } from './tighten-loops.js';

const { target, folder } = workerData;
const save = (name, contents) => writeFileSync(`${folder}/${name}`, contents);

const kernels = await compile('assembly/index.ts', target, (program) => ({
  source: describeKernels(program),
  names: kernelNames(program),
}));
save('kernels.ts', kernels.description.source);
const { plain, named } = tightenLoops(linkKernels(kernels.bytes, kernels.description.names));
save('kernels.wasm', plain);
save('named.wasm', named);
save('counting.wasm', instrument(plain));

const probes = await compile('assembly/probes.ts', target, describeProbes);
save('probes.ts', probes.description);
binaryen.setDebugInfo(false);
save('probes.wasm', binaryen.readBinary(probes.bytes).emitBinary());
