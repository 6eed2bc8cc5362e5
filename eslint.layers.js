// Which part of the project may import which, and the ESLint rule that holds every file to it.
import { dirname, relative, resolve } from 'node:path';

const BASE = ['common', 'encodings'];
const KERNEL_SIDE = [...BASE, 'constants', 'generated', 'profile', 'kernel math'];
const FILES = ['sources', 'plain formats', 'formats'];
const MODELS = [...BASE, 'entry', ...FILES, 'text'];
const CHECKS = ['oracle', 'op references', 'reference'];

/**
 * A file is in the first layer whose `files` match it. It may import its own layer and those in `imports`, and only types
 * from those in `types`. 'node' stands for Node's built-in modules.
 */
export const LAYERS = {
  assembly: { files: /^assembly\//, imports: [] },
  scripts: { files: /^scripts\//, imports: ['node'] },
  constants: { files: /^src\/generated\/kernels\./, imports: [] },
  generated: { files: /^src\/generated\//, imports: [] },
  'kernel math': { files: /^src\/common\/portable-math\./, imports: [] },
  common: { files: /^src\/common\//, imports: [] },
  encodings: { files: /^src\/encodings\//, imports: ['common', 'constants'] },

  // These two share no arithmetic with the kernels, and no layer of the core may import them.
  oracle: { files: /^src\/oracle\//, imports: BASE, types: ['entry'] },
  'op references': {
    files: /^src\/core\/ops\/[\w-]+\/(reference|cases)[\w-]*\./,
    imports: [...BASE, 'oracle'],
    types: ['entry'],
  },

  profile: { files: /^src\/core\/profile\//, imports: ['common'] },
  runtime: { files: /^src\/core\/runtime\//, imports: KERNEL_SIDE, types: ['weights'] },
  weights: { files: /^src\/core\/weights\//, imports: [...KERNEL_SIDE, 'runtime'] },
  ops: { files: /^src\/core\/ops\//, imports: [...KERNEL_SIDE, 'runtime', 'weights'] },
  instance: { files: /^src\/core\/(create-)?kernels\./, imports: [...KERNEL_SIDE, 'runtime', 'weights', 'ops'] },
  entry: { files: /^src\/core\/index\./, imports: [...KERNEL_SIDE, 'runtime', 'weights', 'ops', 'instance'] },

  sources: { files: /^src\/sources\//, imports: ['common'] },
  // What the reference entry reads: bytes in hand, with no download and no kernel.
  'plain formats': { files: /^src\/formats\/(importers\/|checkpoints\/|[\w-]+\.)/, imports: BASE },
  formats: { files: /^src\/formats\//, imports: [...BASE, 'entry', 'sources', 'plain formats'] },
  text: { files: /^src\/text\//, imports: ['common', 'sources'], types: ['formats'] },
  reference: {
    files: /^src\/reference\//,
    imports: [...BASE, 'oracle', 'op references', 'plain formats'],
    types: ['entry'],
  },

  // The runner knows the families only through their list, and a family knows nothing of files or text.
  'family list': { files: /^src\/llm\/families\/(all|family)\./, imports: ['families'], types: ['llm'] },
  families: { files: /^src\/llm\/families\//, imports: [...BASE, 'llm', 'family list'], types: ['entry'] },
  llm: { files: /^src\/llm\//, imports: [...MODELS, 'family list'] },
  onnx: { files: /^src\/onnx\//, imports: [...BASE, 'entry', ...FILES] },
  numerics: { files: /^src\/numerics\//, imports: [...MODELS, 'llm'] },

  bench: {
    files: /^src\/tools\/bench\//,
    imports: [...BASE, 'constants', 'generated', 'runtime', 'weights', 'ops', 'entry', 'oracle', 'reference'],
  },
  audit: {
    files: /^src\/tools\/audit\//,
    imports: [...BASE, 'constants', 'generated', 'runtime', 'entry', 'oracle', 'reference', 'bench', 'node'],
  },
  'case files': { files: /^src\/tools\/cases\//, imports: [...BASE, ...CHECKS, 'plain formats', 'node'] },
  tools: { files: /^src\/tools\//, imports: [...MODELS, ...CHECKS, 'llm', 'numerics', 'bench', 'audit'] },
  pages: { files: /^src\/pages\//, imports: [...BASE, 'profile', 'entry', 'llm', 'bench'] },
  cli: {
    files: /^src\/cli\//,
    imports: [...MODELS, ...CHECKS, 'profile', 'llm', 'numerics', 'bench', 'audit', 'case files', 'tools', 'node'],
  },
};

/** `path` is from the project's root. */
export const layerOf = (path) => Object.keys(LAYERS).find((name) => LAYERS[name].files.test(path));

const fromRoot = (path) => relative(import.meta.dirname, path).replaceAll('\\', '/');

/** `import { type A }` does not count, as it still loads the module. */
const isTypeOnly = (node) => node.importKind === 'type' || node.exportKind === 'type' || node.type === 'TSImportType';

function create(context) {
  const own = layerOf(fromRoot(context.filename));
  if (!own)
    return { Program: (node) => context.report({ node, message: 'This file is in no layer of eslint.layers.js.' }) };
  const { imports, types = [] } = LAYERS[own];
  function check(node) {
    const source = node.source?.value;
    if (!/^(\.|node:)/.test(source)) return;
    const target = source.startsWith('.') ? layerOf(fromRoot(resolve(dirname(context.filename), source))) : 'node';
    if (target === own || imports.includes(target) || (isTypeOnly(node) && [...types, 'node'].includes(target))) return;
    const what = types.includes(target) ? 'may import only types from' : 'may not import';
    context.report({ node, message: `The layer '${own}' ${what} '${target ?? source}': see eslint.layers.js.` });
  }
  return { 'ImportDeclaration, ExportNamedDeclaration, ExportAllDeclaration, ImportExpression, TSImportType': check };
}

export const layers = {
  files: ['{assembly,scripts,src}/**/*.{js,ts}'],
  plugins: { project: { rules: { layers: { create } } } },
  rules: { 'project/layers': 'error' },
};
