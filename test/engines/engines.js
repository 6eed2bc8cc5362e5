// Runs guest.js in other versions of Node, and under other flags of V8's.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { open, readFile, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { afterAll } from 'vitest';

/** The versions on which `wideVectors` turns the pass on. */
export const WIDE_NODES = [24, 26];
export const PASS = '--experimental-wasm-revectorize';
export const WITHOUT_VNNI = ['--no-enable-avx-vnni', '--no-enable-avx-vnni-int8'];

export const folder = mkdtempSync(join(tmpdir(), 'nibblekit-engines-'));
afterAll(() => rmSync(folder, { recursive: true }));

const outfile = join(folder, 'guest.mjs');
await build({ entryPoints: [join(import.meta.dirname, 'guest.js')], outfile, bundle: true, format: 'esm' });

export function node(version, ...flags) {
  const path = join(process.env.NIBBLEKIT_MODELS ?? '', `node${version}/bin/node`);
  if (!existsSync(path)) throw new Error('run `test/engines/setup.sh TARGET`, and set NIBBLEKIT_MODELS=TARGET');
  return [path, ...flags];
}

/**
 * Calls `func` with the guest's exports and `argument`, in a new process. Resolves to its result, and to what V8 printed. V8
 * drops what a full pipe does not take at once, so that goes through a file.
 */
export async function runIn(command, func, argument) {
  const own = mkdtempSync(join(folder, 'run-'));
  const [script, printed] = ['script.mjs', 'printed.txt'].map((name) => join(own, name));
  await writeFile(
    script,
    `import * as guest from '${pathToFileURL(outfile)}';
    setInterval(() => {}, 1000); // Node 26 does not wait for an eager compile.
    process.send(await (${func})(guest, ${JSON.stringify(argument)}), () => process.exit());`,
  );
  const output = await open(printed, 'w');
  const child = spawn(command[0], [...command.slice(1), script], { stdio: ['ignore', output.fd, 'inherit', 'ipc'] });
  let result;
  child.on('message', (message) => (result = message));
  const [status, signal] = await once(child, 'close');
  await output.close();
  if (status !== 0) throw new Error(`${command.join(' ')} ended with ${signal ?? `status ${status}`}`);
  return { result, printed: await readFile(printed, 'utf8') };
}
