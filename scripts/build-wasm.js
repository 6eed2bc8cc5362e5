// Compiles both SIMD builds into dist/, and writes into src/generated/ what the TypeScript needs of them.
//
// While tuning, WASM_TARGET=relaxed or simd128 compiles that build alone and leaves the other empty, and WASM_NAMES=1 keeps
// the names of the functions, for profilers and `node --print-wasm-code`.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { Worker } from 'node:worker_threads';
import { Zstd } from '@hpcc-js/wasm-zstd';
import { build } from 'esbuild';
import { compiledFolder, TARGETS } from './targets.js';

/** `env.memory`, of kind memory, with a maximum. The last byte is the flag that marks it shared. */
const MEMORY_IMPORT = Buffer.from('\x03env\x06memory\x02\x01', 'latin1');

const COMPRESSION_LEVEL = 19;

const { WASM_TARGET, WASM_NAMES } = process.env;
if (WASM_TARGET && !TARGETS.includes(WASM_TARGET)) throw new Error(`WASM_TARGET must be ${TARGETS.join(' or ')}`);
const targets = WASM_TARGET ? [WASM_TARGET] : TARGETS;

function hashSources() {
  const inside = (folder) => readdirSync(folder, { recursive: true }).map((name) => `${folder}/${name}`);
  const files = [...inside('assembly'), ...inside('scripts')].filter((path) => /\.[jt]s$/.test(path)).sort();
  const hash = createHash('sha256');
  for (const path of [...files, 'asconfig.json', 'node_modules/assemblyscript/package.json']) {
    hash.update(path).update(readFileSync(path));
  }
  return hash.digest('hex');
}

/** The compiler takes most of the build's time, so it runs only when its sources have changed. */
async function compileIfStale(target, hash) {
  const folder = compiledFolder(target);
  const stamp = `${folder}/${hash}`;
  if (existsSync(stamp)) return;
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const [status] = await once(new Worker('./scripts/build-target.js', { workerData: { target, folder } }), 'exit');
  if (status !== 0) throw new Error(`compiling ${target} ended with status ${status}`);
  writeFileSync(stamp, '');
}

const read = (target, name) => readFileSync(`${compiledFolder(target)}/${name}`);

function findSharedFlag(bytes) {
  const importAt = bytes.indexOf(MEMORY_IMPORT);
  if (importAt < 0) throw new Error('the kernels import no memory with a maximum');
  return importAt + MEMORY_IMPORT.length - 1;
}

const hash = hashSources();
await Promise.all(targets.map((target) => compileIfStale(target, hash)));
mkdirSync('dist', { recursive: true });
mkdirSync('src/generated', { recursive: true });

const [shared, ...others] = targets.map((target) => read(target, 'kernels.ts'));
if (others.some((other) => !other.equals(shared))) {
  throw new Error('the SIMD builds differ in their exports or in something marked // @shared');
}
writeFileSync('src/generated/kernels.ts', shared);

const [binaries, probes] = [{}, {}];
let joined = Buffer.alloc(0);
for (const target of TARGETS) {
  const isBuilt = targets.includes(target);
  const contents = (name) => (isBuilt ? read(target, name) : Buffer.alloc(0));
  writeFileSync(`dist/${target}.wasm`, contents('kernels.wasm'));
  writeFileSync(`dist/${target}.counting.wasm`, contents('counting.wasm'));
  const bytes = contents(WASM_NAMES ? 'named.wasm' : 'kernels.wasm');
  const start = joined.length;
  joined = Buffer.concat([joined, bytes]);
  binaries[target] = { start, end: joined.length, sharedFlagAt: isBuilt ? findSharedFlag(bytes) : 0 };
  probes[target] = [...contents('probes.wasm')];
}

await build({
  entryPoints: ['src/core/runtime/worker.ts'],
  outfile: 'dist/nibblekit-worker.js',
  bundle: true,
  minify: true,
  target: 'es2022',
});

const packed = Buffer.from((await Zstd.load()).compress(joined, COMPRESSION_LEVEL));
writeFileSync(
  'src/generated/embedded.ts',
  `export const BINARIES = ${JSON.stringify(binaries)};
export const PACKED_BINARIES: string = '${packed.toString('base64')}';
export const WORKER_SOURCE: string = ${JSON.stringify(readFileSync('dist/nibblekit-worker.js', 'utf8'))};
`,
);
writeFileSync(
  'src/generated/probes.ts',
  `export const PROBES = ${JSON.stringify(probes)};\n${read(targets[0], 'probes.ts')}\n`,
);
