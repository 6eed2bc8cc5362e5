import { existsSync, realpathSync, rmSync, statSync } from 'node:fs';
import { open, rename } from 'node:fs/promises';
import { checkWritable } from '../workplace.js';

const ENDING_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Where a file of this name is to go, with links followed. Refuses a place that cannot take it, and the input's own. */
export function checkDestination(path: string, input: string): string {
  const target = existsSync(path) ? realpathSync(path) : path;
  if (existsSync(target) && !statSync(target).isFile())
    throw new Error(`cannot write ${path}: it is a folder or a device`);
  if (existsSync(input) && realpathSync(input) === target)
    throw new Error(`cannot write ${path}: it is the model itself`);
  checkWritable(target);
  return target;
}

/**
 * `fill` writes a file beside `path`, and `check` reads it. Only then does it take the name, so a failure or a signal
 * leaves whatever had that name before, and nothing else.
 */
export async function writeWhole<Result>(
  path: string,
  fill: (write: (bytes: Uint8Array) => Promise<void>) => Promise<void>,
  check: (written: string) => Promise<Result>,
): Promise<Result> {
  const partial = `${path}.${process.pid}.partial`;
  const refuse = (cause: Error): never => {
    throw new Error(`cannot write ${path}: ${cause.message}`, { cause });
  };
  const endBy = (signal: NodeJS.Signals) => {
    rmSync(partial, { force: true });
    process.kill(process.pid, signal);
  };
  for (const signal of ENDING_SIGNALS) process.once(signal, endBy);
  try {
    const file = await open(partial, 'w').catch(refuse);
    try {
      await fill((bytes) => file.writeFile(bytes).catch(refuse));
      await file.sync().catch(refuse);
    } finally {
      await file.close();
    }
    const result = await check(partial);
    await rename(partial, path).catch(refuse);
    return result;
  } finally {
    for (const signal of ENDING_SIGNALS) process.off(signal, endBy);
    rmSync(partial, { force: true });
  }
}
