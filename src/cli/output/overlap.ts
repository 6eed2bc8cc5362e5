// Ends a command that would write over what it reads. Which files a model has shows only as it loads, so reads and
// writes are noted in any order. Files are told apart by device and inode, which every path and link to one shares.
import { type BigIntStats, fstatSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { exitWith } from './stdout.js';

/** A path, or a file descriptor. */
type Place = string | number;

/** What each is called in a message, by identity. */
const [read, written] = [new Map<string, string>(), new Map<string, string>()];

/** Undefined for what cannot be reached: reading or writing it will say why. */
export function statusOf(place: Place): BigIntStats | undefined {
  try {
    return typeof place === 'number' ? fstatSync(place, { bigint: true }) : statSync(place, { bigint: true });
  } catch {
    return undefined;
  }
}

/** Some file systems number no inodes, and give 0. */
export const identityOf = (status?: BigIntStats): string | undefined =>
  status?.ino ? `${status.dev}:${status.ino}` : undefined;

function add(names: Map<string, string>, status: BigIntStats | undefined, name: string): void {
  const identity = identityOf(status);
  if (identity === undefined) return;
  names.set(identity, name);
  if (read.has(identity) && written.has(identity))
    exitWith(`cannot write ${written.get(identity)}: this command reads it, as ${read.get(identity)}`);
}

/** A terminal or a pipe loses nothing by being both read and written. */
function addFile(names: Map<string, string>, place: Place, name: string): void {
  const status = statusOf(place);
  if (status?.isFile()) add(names, status, name);
}

export const noteRead = (place: Place, name = String(place)): void => addFile(read, place, name);

/** For a folder whose files all belong to the command, those that it has yet to make too. */
export const noteOwnFolder = (path: string, name: string): void => add(read, statusOf(path), `part of ${name}`);

/** The path of a file must be absolute and free of links, to tell which folders hold it. */
export function noteWrite(place: Place, name: string): void {
  addFile(written, place, name);
  if (typeof place === 'number') return;
  for (let path = place; path !== dirname(path); path = dirname(path)) add(written, statusOf(dirname(path)), name);
}

export const isRead = (path: string): boolean => read.has(identityOf(statusOf(path)) ?? '');
