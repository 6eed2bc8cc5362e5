import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, inject } from 'vitest';

export const project = inject('project');
export const tool = (name) => join(import.meta.dirname, 'tools/node_modules/.bin', name);

/** Resolves to stdout, and fails with all the output. */
export async function run(command, args, cwd = project) {
  const ran = promisify(execFile)(command, args, {
    cwd,
    env: { ...process.env, NODE_ENV: undefined },
    maxBuffer: 2 ** 26,
  });
  return (await ran.catch(({ message, stdout }) => expect.fail(`${message}\n${stdout}`))).stdout;
}

/** What fixture/check.js gives in this Node. Every other engine must give the same. */
export const inNode = JSON.parse(await run(process.execPath, ['print.js']));

export function expectSameAsNode(result, { threads = 2, note } = {}) {
  expect(result).toEqual({ ...inNode, threads, threadNotes: note ? [expect.stringContaining(note)] : [] });
}
