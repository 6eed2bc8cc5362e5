// Where an output goes. It is checked before the work, which a mistyped path must not waste.
import { accessSync, constants, lstatSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, sep } from 'node:path';
import { identityOf, noteWrite, statusOf } from './overlap.js';
import { reserveStdout, STDOUT } from './stdout.js';

export interface Destination {
  /** As the user gave it. */
  name: string;
  /** A file is replaced. A stream, such as a pipe or a device, is written to. */
  kind: 'file' | 'stream' | 'stdout';
  /** For a file, with every link followed, so that the links stay. */
  path: string;
}

/** These stand for what the shell has opened, perhaps to append to. */
const OPEN_DESCRIPTOR = /^\/dev\/(stderr|fd\/\d+)$/;

const files = new Set<string>();

export const cannotWrite = (name: string, cause: unknown): Error =>
  new Error(`cannot write ${name}: ${(cause as Error).message}`, { cause });

/** As realpath, but the file need not exist. Only the system knows where ".." leads after a link. */
function followLinks(path: string): string {
  const folder = realpathSync.native(dirname(path));
  const real = join(folder, basename(path));
  if (!lstatSync(real, { throwIfNoEntry: false })?.isSymbolicLink()) return real;
  const link = readlinkSync(real);
  return followLinks(isAbsolute(link) ? link : folder + sep + link);
}

function find(name: string): Omit<Destination, 'name'> {
  if (name === '') throw new Error('the name is empty');
  // It throws at a circle of links.
  const status = statSync(name, { bigint: true, throwIfNoEntry: false });
  if (status?.isDirectory() || name.endsWith('/')) throw new Error('it is a folder');
  if (identityOf(status) && identityOf(status) === identityOf(statusOf(STDOUT))) return { kind: 'stdout', path: name };
  // A rename would replace even a read-only file.
  if (status) accessSync(name, constants.W_OK);
  if (status && (!status.isFile() || OPEN_DESCRIPTOR.test(name))) return { kind: 'stream', path: name };
  const path = followLinks(name);
  accessSync(dirname(path), constants.W_OK);
  if (files.has(path)) throw new Error('another output of this command goes there');
  files.add(path);
  return { kind: 'file', path };
}

export function destinationOf(name: string): Destination {
  try {
    const { kind, path } = find(name);
    if (kind === 'stdout') reserveStdout();
    noteWrite(path, name);
    return { name, kind, path };
  } catch (error) {
    throw cannotWrite(name, error);
  }
}
