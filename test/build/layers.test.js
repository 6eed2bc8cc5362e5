import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Linter } from 'eslint';
import typescript from 'typescript-eslint';
import { expect, test } from 'vitest';
import { layerOf, layers, LAYERS } from '../../eslint.layers.js';

const root = join(import.meta.dirname, '../..');
const config = [{ ...layers, languageOptions: { parser: typescript.parser } }];
const problemsOf = (path, code) =>
  new Linter({ cwd: root }).verify(code, config, join(root, path)).map(({ message }) => message);

test('every source file is in a layer, and the linter uses the rule', () => {
  const files = ['assembly', 'scripts', 'src']
    .flatMap((folder) => readdirSync(join(root, folder), { recursive: true }).map((name) => `${folder}/${name}`))
    .filter((path) => /\.[jt]s$/.test(path));
  expect(files.length).toBeGreaterThan(100);
  expect(files.filter((path) => !layerOf(path.replaceAll('\\', '/')))).toEqual([]);
  expect(problemsOf('src/new-folder/file.ts', '')).toEqual([expect.stringContaining('in no layer')]);
  expect(readFileSync(join(root, 'eslint.config.js'), 'utf8')).toMatch(/^ {2}layers,$/m);
});

/** All layers whose code can end up in a bundle with this one's. */
function reachOf(name) {
  const reached = new Set([name]);
  for (const layer of reached) for (const next of LAYERS[layer]?.imports ?? []) reached.add(next);
  return [...reached];
}

test('the reference and the core can reach no code of each other, but for helpers, layouts and constants', () => {
  expect(reachOf('entry').filter((layer) => reachOf('reference').includes(layer))).toEqual([
    'common',
    'encodings',
    'constants',
  ]);
});

test('imports point one way, but among the parts of the runner', () => {
  const isInCycle = (name) => LAYERS[name].imports.some((next) => reachOf(next).includes(name));
  expect(Object.keys(LAYERS).filter(isInCycle)).toEqual(['family list', 'families', 'llm']);
});

test.each([
  ['assembly/lanes.ts', "import { a } from '../src/common/table';"],
  ['src/common/table.ts', "import { a } from '../core/runtime/heap.js';"],
  ['src/core/runtime/heap.ts', "import { a } from '../ops/table.js';"],
  ['src/core/runtime/heap.ts', "import 'node:fs';"],
  ['src/core/weights/q4.ts', "export { a } from '../ops/matmul/op.js';"],
  ['src/core/ops/add/op.ts', "import { a } from './reference.js';"],
  ['src/core/ops/add/op.ts', "import type { A } from './cases.js';"],
  ['src/core/ops/add/reference.ts', "import { a } from '../arithmetic.js';"],
  ['src/core/ops/add/reference.ts', "import { exp } from '../../../common/portable-math.js';"],
  ['src/core/ops/add/cases.ts', "import { a } from '../../weights/q4.js';"],
  ['src/core/ops/add/cases.ts', "import { a } from '../../../reference/operations.js';"],
  ['src/oracle/bounds.ts', "import { type A } from '../core/index.js';"],
  ['src/oracle/bounds.ts', "import { a } from '../core/ops/add/reference.js';"],
  ['src/core/index.ts', "export * from '../reference/index.js';"],
  ['src/sources/http.ts', "import { a } from '../formats/gguf/header.js';"],
  ['src/formats/gguf/header.ts', "import type { A } from '../../llm/model.js';"],
  ['src/text/codec.ts', "import type { A } from '../llm/model.js';"],
  ['src/llm/model.ts', "import { a } from '../core/create-kernels.js';"],
  ['src/llm/load/open.ts', "import { a } from '../families/llama.js';"],
  ['src/llm/families/llama.ts', "import { a } from '../../formats/gguf/header.js';"],
  ['src/numerics/lab.ts', "type A = import('../core/runtime/heap.js').Heap;"],
  ['src/tools/bench/plan.ts', "import { a } from '../audit/audit.js';"],
  ['src/pages/dom.ts', "await import('../cli/options.js');"],
  ['src/cli/main.ts', "import { a } from '../../bench/support/data.js';"],
])('%s may not hold %s', (path, code) => {
  expect(problemsOf(path, code)).toEqual([expect.stringContaining('see eslint.layers.js')]);
});

test.each([
  ['src/core/ops/add/cases.ts', "import { a } from './reference.js';"],
  ['src/oracle/bounds.ts', "import type { A } from '../core/index.js';"],
  ['src/llm/families/all.ts', "import { a } from './llama.js';"],
  ['src/cli/main.ts', "import 'node:fs'; import 'commander';"],
])('%s may hold %s', (path, code) => expect(problemsOf(path, code)).toEqual([]));
