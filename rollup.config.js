import { cpSync, rmSync } from 'node:fs';
import { basename, extname, resolve } from 'node:path';
import commonjs from '@rollup/plugin-commonjs';
import { nodeResolve } from '@rollup/plugin-node-resolve';
import esbuild, { minify } from 'rollup-plugin-esbuild';
import license from 'rollup-plugin-license';

const CORE = 'src/core/index.ts';
const ENTRIES = ['reference', 'llm', 'onnx', 'numerics'];
const PAGES = ['bench', 'chat'];

const plugins = (name) => [
  nodeResolve({ browser: true, preferBuiltins: true }),
  commonjs(),
  esbuild({ target: 'es2022', include: /\.ts$/ }),
  // Node prints the whole line that an uncaught error comes from.
  minify({ target: 'es2022', lineLimit: 160 }),
  license({ thirdParty: { output: `dist/licenses/${name}.txt` } }),
];

/**
 * @huggingface/gguf takes one enum from @huggingface/tasks, which would bring 320 kB of code samples with it.
 * One function is taken from @exodus/bytes, whose other modules make decoders as they load.
 */
const treeshake = { moduleSideEffects: (id) => !/@huggingface\/tasks|@exodus\/bytes/.test(id) };

/** One file that imports nothing. */
const core = {
  input: CORE,
  output: { file: 'dist/index.js', sourcemap: true },
  treeshake,
  plugins: plugins('index'),
};

/** Leaves the core as an import of dist/index.js. Rollup takes src/ to stand for dist/ when it works out the path. */
const keepCoreApart = {
  name: 'keep-core-apart',
  resolveId(source, importer) {
    const isCore = importer && resolve(importer, '..', source).replace(/\.js$/, '.ts') === resolve(CORE);
    return isCore ? { id: resolve('src/index.js'), external: 'relative' } : null;
  },
};

const staticFiles = {
  name: 'static-files',
  generateBundle() {
    for (const folder of ['dist/shared', 'dist/page']) rmSync(folder, { recursive: true, force: true });
    const filter = (path) => extname(path) !== '.ts' && !PAGES.includes(basename(path));
    cpSync('src/pages', 'dist/page', { recursive: true, filter });
  },
};

/** The other entries, the command and the pages are built together, so that what they have in common ships once. */
const rest = {
  input: Object.fromEntries([
    ...ENTRIES.map((name) => [name, `src/${name}/index.ts`]),
    ['cli', 'src/cli/main.ts'],
    ...PAGES.flatMap((page) =>
      ['page', 'worker'].map((part) => [`page/${page}-${part}`, `src/pages/${page}/${part}.ts`]),
    ),
  ]),
  output: {
    dir: 'dist',
    chunkFileNames: 'shared/[name]-[hash].js',
    sourcemap: true,
    // The sources of the bundled libraries would be most of the package.
    sourcemapExcludeSources: true,
    // Bundlers warn of the bare imports that it would add, since the package has no side effects.
    hoistTransitiveImports: false,
    banner: (chunk) => (chunk.isEntry && chunk.name === 'cli' ? '#!/usr/bin/env node' : ''),
  },
  external: ['commander'],
  treeshake,
  plugins: [keepCoreApart, ...plugins('others'), staticFiles],
};

// `rollup --config --environment ONLY:index` builds just the core.
export default process.env.ONLY === 'index' ? core : [core, rest];
