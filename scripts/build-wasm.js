// Compiles both SIMD builds into dist/, and writes them, the worker's source and the probes into src/generated/ as text.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import asc from 'assemblyscript/asc';
import { build } from 'esbuild';
import KernelTransform from './kernel-transform.js';
import { tightenLoops } from './tighten-loops.js';

/** `env.memory`, of kind memory, with a maximum. The last byte is the flag that marks it shared. */
const MEMORY_IMPORT = Buffer.from('\x03env\x06memory\x02\x01', 'latin1');

async function compile(entry, target) {
  let bytes;
  const writeFile = (_, contents) => void (bytes = contents);
  const { error } = await asc.main([entry, '--target', target, '--outFile', 'module.wasm'], {
    stderr: process.stderr,
    transforms: [KernelTransform],
    writeFile,
  });
  if (error) throw error;
  return Buffer.from(tightenLoops(bytes));
}

const [binaries, probes] = [{}, {}];
mkdirSync('dist', { recursive: true });
for (const target of ['simd128', 'relaxed']) {
  const bytes = await compile('assembly/index.ts', target);
  writeFileSync(`dist/${target}.wasm`, bytes);
  const importAt = bytes.indexOf(MEMORY_IMPORT);
  if (importAt < 0) throw new Error(`${target}.wasm imports no memory with a maximum`);
  binaries[target] = { base64: bytes.toString('base64'), sharedFlagAt: importAt + MEMORY_IMPORT.length - 1 };
  probes[target] = [...(await compile('assembly/probes.ts', target))];
}

await build({
  entryPoints: ['src/runtime/worker.ts'],
  outfile: 'dist/nibblekit-worker.js',
  bundle: true,
  minify: true,
  target: 'es2022',
});

mkdirSync('src/generated', { recursive: true });
writeFileSync(
  'src/generated/embedded.ts',
  `export const BINARIES = ${JSON.stringify(binaries)};
export const WORKER_SOURCE: string = ${JSON.stringify(readFileSync('dist/nibblekit-worker.js', 'utf8'))};
`,
);
writeFileSync('src/generated/probes.ts', `export const PROBES = ${JSON.stringify(probes)};\n`);
