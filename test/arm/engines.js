// ARM builds of real engines, under qemu-user. `npm run install:arm` fetches them; Debian has the rest.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';

/** The second has no `sdot`. */
export const [WITH_SDOT, WITHOUT_SDOT] = ['neoverse-n1', 'cortex-a72'];

const installed = (path) => join(import.meta.dirname, 'tools/node_modules', path);

export const deno = (v8Flags = []) => [
  installed('@deno/linux-arm64-glibc/deno'),
  'run',
  '--allow-read',
  '--allow-write',
  ...v8Flags.map((flag) => `--v8-flags=${flag}`),
];
export const bun = () => [installed('@oven/bun-linux-aarch64/bin/bun')];

/** Resolves to what the command prints. */
export async function emulate(cpu, command, { qemuFlags = [], cwd, env } = {}) {
  if (!existsSync(command[0])) throw new Error('the ARM engines are missing: run `npm run install:arm`');
  const { stdout } = await promisify(execFile)('qemu-aarch64', ['-cpu', cpu, ...qemuFlags, ...command], {
    cwd,
    env: { QEMU_LD_PREFIX: '/usr/aarch64-linux-gnu', DENO_NO_UPDATE_CHECK: '1', ...process.env, ...env },
    maxBuffer: 2 ** 26,
  });
  return stdout;
}
