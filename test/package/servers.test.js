// The installed package outside browsers.
import { cpSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, inject, test } from 'vitest';
import { temporaryFolder } from '../llm/helpers.js';
import { expectSameAsNode, inNode, project, run, tool } from './project.js';

test('Node, by import', () => {
  expect(inNode).toMatchObject({ isRight: true, isSameOnThreads: true, threads: 2, notHashed: [], chunkLength: 2044 });
  expect(inNode.tokens).toHaveLength(8);
});

test.each([
  ['Node, by require', process.execPath, ['print.cjs']],
  ['Bun', tool('bun'), ['print.js']],
  ['Deno', tool('deno'), ['run', '--allow-read', 'print.js']],
])('%s', async (_, command, args) => expectSameAsNode(JSON.parse(await run(command, args))));

test('workerd, with a precompiled module', async () => {
  const output = await run('sh', ['-c', '"$0" test edge.capnp 2>&1', tool('workerd')]);
  const { refusal, hash } = JSON.parse(/RESULT (\{.*\})/.exec(output)[1]);
  expect([refusal, hash]).toEqual([expect.stringContaining('the option `module`'), inNode.hash]);
});

test.each([
  ['nodenext', 'nodenext'],
  ['esnext', 'bundler'],
])('a strict TypeScript project with module %s', async (module, resolution) => {
  const flags = ['--strict', '--target', 'es2022', '--module', module, '--moduleResolution', resolution];
  await run(tool('tsc'), [...flags, '--skipLibCheck', 'false', 'typed.ts']);
  expect(await run(process.execPath, ['typed.js'], project)).toBe('1 true 2\n2 true 2\n');
});

test('publint and arethetypeswrong find nothing', async () => {
  expect(await run(tool('publint'), ['run', inject('tarball'), '--strict'])).toContain('All good');
  const skipped = ['--exclude-entrypoints', 'simd128.wasm', 'relaxed.wasm'];
  expect(await run(tool('attw'), [inject('tarball'), '--profile', 'esm-only', ...skipped])).toContain('nibblekit/llm');
});

test('the audit runs from the installed package', async () => {
  expect(await run('npx', ['--no', 'nibblekit', 'audit', '--random', '40'])).toMatch(/^(\d+) of \1 cases passed/m);
});

test('an install takes at most 20 MB', () => {
  const modules = join(project, 'node_modules');
  const sizes = readdirSync(modules, { recursive: true }).map((name) => statSync(join(modules, name)).size);
  expect(sizes.reduce((a, b) => a + b)).toBeLessThanOrEqual(20e6);
});

test('the audit refuses a binary that its counting copy was not made from', async () => {
  const user = temporaryFolder();
  cpSync(join(project, 'node_modules'), join(user, 'node_modules'), { recursive: true });
  const dist = join(user, 'node_modules/nibblekit/dist');
  cpSync(join(dist, 'relaxed.wasm'), join(dist, 'simd128.wasm'));
  await expect(run(process.execPath, [join(dist, 'cli.js'), 'audit'], user)).rejects.toThrow('is not the binary');
});

test('it installs from a git URL, and its benchmark runs there', async () => {
  // A repository of the working tree, so that changes not yet committed are tested too.
  const [root, repository, user] = [join(import.meta.dirname, '../..'), temporaryFolder(), temporaryFolder()];
  await run('git', ['init', '--quiet'], repository);
  const git = (...args) => run('git', ['--git-dir', join(repository, '.git'), '--work-tree', root, ...args], root);
  await git('add', '--all');
  await git('-c', 'user.name=test', '-c', 'user.email=test@example.invalid', 'commit', '--quiet', '--message', 'Test');
  writeFileSync(join(user, 'package.json'), '{}');
  await run('npm', ['install', '--no-audit', `git+${pathToFileURL(repository)}`], user);
  expect(JSON.parse(readFileSync(join(user, 'package.json'))).dependencies).toHaveProperty('nibblekit');
  expect(await run('npx', ['--no', 'nibblekit', 'bench'], user)).toMatch(/^matmul +int8-block-tile +M=128/m);
});
