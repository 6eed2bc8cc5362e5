// Standard output, and the one line with which a command fails.
import { once } from 'node:events';
import { fstatSync, writeFileSync } from 'node:fs';
import { note, Progress } from '../progress.js';

export const STDOUT = 1;

let holdsFile = false;

export function reportFailure(error: unknown): void {
  new Progress().clear();
  note(`nibblekit: ${error instanceof Error ? error.message : String(error)}`);
  process.exitCode = 1;
}

/** For a failure that has no caller to throw to. */
export function exitWith(message: string): never {
  reportFailure(message);
  process.exit();
}

/** A reader that has seen enough, such as `head`, closes the pipe; that is no failure. */
export const onStdoutError = ({ code, message }: NodeJS.ErrnoException): never =>
  code === 'EPIPE' ? process.exit() : exitWith(`cannot write to standard output: ${message}`);

export function write(data: string | Uint8Array): void {
  // On a file, process.stdout drops without an error what did not fit on the disk.
  if (!fstatSync(STDOUT).isFile()) return void process.stdout.write(data);
  try {
    writeFileSync(STDOUT, data);
  } catch (error) {
    onStdoutError(error as Error);
  }
}

/** For output of any length: it waits for a slow reader. */
export async function writeInTurn(data: string | Uint8Array): Promise<void> {
  write(data);
  if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain');
}

/** From now on standard output is a file that the user asked for, and `print` keeps out of it. */
export const reserveStdout = (): void => void (holdsFile = true);

export const print = (text: string): void => (holdsFile ? note(text) : write(`${text}\n`));
