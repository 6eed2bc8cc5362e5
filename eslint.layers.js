// Which part of the project may import which, and the ESLint rule that holds every file to it.
import { dirname, relative, resolve } from 'node:path';

const BASE = ['common', 'formats'];
const KERNEL_SIDE = [...BASE, 'constants', 'generated', 'profile', 'kernel math'];
const RUNNER = ['llm', 'llm input'];

/**
 * A file is in the first layer whose `files` match it. It may import its own layer and those in `imports`, and only types
 * from those in `types`. 'node' stands for Node's built-in modules.
 */
export const LAYERS = {
  assembly: { files: /^assembly\//, imports: [] },
  scripts: { files: /^scripts\//, imports: ['node'] },
  constants: { files: /^src\/generated\/kernels\./, imports: [] },
  generated: { files: /^src\/generated\//, imports: [] },
  // The reference shares no arithmetic with the kernels, and no layer of the core may import it.
  reference: { files: /^src\/(reference\/|ops\/[\w-]+\/(reference|cases)[\w-]*\.)/, imports: BASE, types: ['entry'] },
  'kernel math': { files: /^src\/common\/portable-math\./, imports: [] },
  common: { files: /^src\/common\//, imports: [] },
  formats: { files: /^src\/formats\//, imports: ['common', 'constants'] },
  profile: { files: /^src\/profile\//, imports: ['common'] },
  runtime: { files: /^src\/runtime\//, imports: KERNEL_SIDE, types: ['weights'] },
  weights: { files: /^src\/weights\//, imports: [...KERNEL_SIDE, 'runtime'] },
  ops: { files: /^src\/ops\//, imports: [...KERNEL_SIDE, 'runtime', 'weights'] },
  instance: { files: /^src\/(create-)?kernels\./, imports: [...KERNEL_SIDE, 'runtime', 'weights', 'ops'] },
  entry: { files: /^src\/index\./, imports: [...KERNEL_SIDE, 'runtime', 'weights', 'ops', 'instance'] },
  // The runner knows the families only through their list, and a family knows nothing of files or text.
  'family list': { files: /^src\/llm\/families\/(all|family)\./, imports: ['families'], types: ['llm'] },
  families: { files: /^src\/llm\/families\//, imports: [...BASE, 'llm', 'family list'], types: ['entry'] },
  'llm input': { files: /^src\/llm\/(files|onnx|text)\//, imports: [...BASE, 'entry', 'llm'], types: ['family list'] },
  llm: { files: /^src\/llm\//, imports: [...BASE, 'entry', 'llm input', 'family list'] },
  numerics: { files: /^src\/numerics\//, imports: [...BASE, 'entry', ...RUNNER] },
  bench: {
    files: /^src\/bench\//,
    imports: [...BASE, 'constants', 'generated', 'runtime', 'weights', 'ops', 'entry', 'reference'],
  },
  audit: {
    files: /^src\/audit\//,
    imports: [...BASE, 'constants', 'generated', 'runtime', 'entry', 'reference', 'bench', 'node'],
  },
  pages: { files: /^src\/pages\//, imports: [...BASE, 'profile', 'entry', 'llm', 'bench'] },
  cli: {
    files: /^src\/cli\//,
    imports: [...BASE, 'profile', 'entry', 'reference', ...RUNNER, 'numerics', 'bench', 'audit', 'node'],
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
