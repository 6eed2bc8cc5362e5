import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** The programs of docs/chat.md, with `source` as their model. */
export function chatExamples(source) {
  const page = readFileSync(new URL('../../docs/chat.md', import.meta.url), 'utf8');
  const [turns, worker, script, json] = Array.from(page.matchAll(/```js\n([^]*?)```/g), ([, code]) =>
    code.replace("'HuggingFaceTB/SmolLM2-135M-Instruct'", JSON.stringify(source)),
  );
  return { turns, worker, script, json };
}

/** Resolves to what a program prints. */
export const runModule = async (code) =>
  (await promisify(execFile)(process.execPath, ['--input-type=module', '--eval', code], { cwd: ROOT })).stdout;
