import { cpSync } from 'node:fs';
import { basename, extname, resolve } from 'node:path';
import commonjs from '@rollup/plugin-commonjs';
import { nodeResolve } from '@rollup/plugin-node-resolve';
import esbuild from 'rollup-plugin-esbuild';
import license from 'rollup-plugin-license';

const ENTRIES = {
  index: 'src/core/index.ts',
  reference: 'src/reference/index.ts',
  llm: 'src/llm/index.ts',
  numerics: 'src/numerics/index.ts',
};
const PAGES = ['bench', 'chat'];

/** Leaves imports of the package's other entries as imports, so that a program holds one copy of each. */
const keepEntriesApart = (self) => ({
  name: 'keep-entries-apart',
  resolveId(source, importer) {
    if (!importer || !source.startsWith('.')) return null;
    const target = resolve(importer, '..', source).replace(/\.js$/, '.ts');
    const entry = Object.keys(ENTRIES).find((name) => resolve(ENTRIES[name]) === target);
    return entry && entry !== self ? { id: `./${entry}.js`, external: true } : null;
  },
});

/** The type declarations carry these comments, and the core's download has a limit. */
const dropDocComments = {
  name: 'drop-doc-comments',
  renderChunk: (code) => code.replace(/^ *\/\*\*[^]*?\*\/\n/gm, ''),
};

const plugins = (name, { browser = true, minify = false } = {}) => [
  nodeResolve({ browser, preferBuiltins: !browser }),
  commonjs(),
  esbuild({ target: 'es2022', minify, include: /\.ts$/ }),
  license({ thirdParty: { output: `dist/licenses/${name}.txt` } }),
];

/**
 * @huggingface/gguf takes one enum from @huggingface/tasks, which would bring 320 kB of code samples with it.
 * One function is taken from @exodus/bytes, whose other modules make decoders as they load.
 */
const treeshake = { moduleSideEffects: (id) => !/@huggingface\/tasks|@exodus\/bytes/.test(id) };

const entry = (name, input) => ({
  input,
  output: { file: `dist/${name}.js`, inlineDynamicImports: true },
  makeAbsoluteExternalsRelative: false,
  treeshake,
  plugins: [keepEntriesApart(name), ...plugins(name), name === 'index' && dropDocComments],
});

const cli = {
  input: { cli: 'src/cli/main.ts' },
  output: {
    dir: 'dist',
    chunkFileNames: 'cli-[name].js',
    banner: (chunk) => (chunk.isEntry ? '#!/usr/bin/env node' : ''),
  },
  external: ['commander'],
  makeAbsoluteExternalsRelative: false,
  treeshake,
  plugins: [keepEntriesApart('cli'), ...plugins('cli', { browser: false })],
};

const copyStaticFiles = {
  name: 'copy-static-files',
  writeBundle() {
    const filter = (path) => extname(path) !== '.ts' && !PAGES.includes(basename(path));
    cpSync('src/pages', 'dist/page', { recursive: true, filter });
  },
};

/** dist/page is a static site with no import from outside itself. */
const pages = {
  input: Object.fromEntries(
    PAGES.flatMap((page) => ['page', 'worker'].map((part) => [`${page}-${part}`, `src/pages/${page}/${part}.ts`])),
  ),
  output: { dir: 'dist/page', chunkFileNames: 'shared-[name].js' },
  treeshake,
  plugins: [...plugins('page', { minify: true }), copyStaticFiles],
};

const bundles = {
  ...Object.fromEntries(Object.entries(ENTRIES).map(([name, input]) => [name, entry(name, input)])),
  cli,
  pages,
};

// `rollup --config --environment ONLY:index+cli` builds just those.
export default process.env.ONLY?.split('+').map((name) => bundles[name]) ?? Object.values(bundles);
