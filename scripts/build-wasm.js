// Compiles both SIMD builds into dist/, and writes them and the worker's source into src/generated/ as text.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import asc from 'assemblyscript/asc';
import { build } from 'esbuild';
import KernelTransform from './kernel-transform.js';
import { tightenLoops } from './tighten-loops.js';

/** `env.memory`, of kind memory, with a maximum. The last byte is the flag that marks it shared. */
const MEMORY_IMPORT = Buffer.from('\x03env\x06memory\x02\x01', 'latin1');

async function compile(target) {
  const { error } = await asc.main(['--target', target], { stderr: process.stderr, transforms: [KernelTransform] });
  if (error) throw error;
  const path = `dist/${target}.wasm`;
  const bytes = Buffer.from(tightenLoops(readFileSync(path)));
  writeFileSync(path, bytes);
  const importAt = bytes.indexOf(MEMORY_IMPORT);
  if (importAt < 0) throw new Error(`${target}.wasm imports no memory with a maximum`);
  return { base64: bytes.toString('base64'), sharedFlagAt: importAt + MEMORY_IMPORT.length - 1 };
}

const binaries = { simd128: await compile('simd128'), relaxed: await compile('relaxed') };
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
