// The one way in which commands write files: whole, or not at all.
import { createReadStream, renameSync, statSync } from 'node:fs';
import { open, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { cannotWrite, type Destination } from './destination.js';
import { Drafts } from './drafts.js';
import { writeInTurn } from './stdout.js';

type Data = string | Uint8Array;

/** All of a file, or a function that writes it piece by piece. */
export type Content = Data | ((write: (data: Data) => Promise<void>) => Promise<void>);

/** Writes a draft, and resolves to its path, where it can be read back. */
type Put = (destination: Destination, content: Content) => Promise<string>;

const OWNER_ONLY = 0o600;
const PERMISSIONS = 0o7777;

async function writeDraft(draft: string, { name, kind, path }: Destination, content: Content): Promise<void> {
  const refuse = (cause: unknown): never => {
    throw cannotWrite(name, cause);
  };
  const earlier = kind === 'file' ? statSync(path, { throwIfNoEntry: false }) : undefined;
  const file = await open(draft, 'wx', earlier || kind !== 'file' ? OWNER_ONLY : undefined).catch(refuse);
  try {
    const write = (data: Data) => file.writeFile(data).catch(refuse);
    await (typeof content === 'function' ? content(write) : write(content));
    if (!earlier) return;
    // Only root may give a file away, and some file systems have neither owners nor modes.
    await file
      .chown(earlier.uid, earlier.gid)
      .catch(() => file.chown(-1, earlier.gid))
      .catch(() => {});
    await file.chmod(earlier.mode & PERMISSIONS).catch(() => {});
    // The earlier file may go only once this one is on the disk.
    await file.sync().catch(refuse);
  } finally {
    await file.close().catch(refuse);
  }
}

async function copyToStream(draft: string, { kind, path }: Destination): Promise<void> {
  if (kind === 'stream') return writeFile(path, createReadStream(draft), { flag: 'a' });
  for await (const piece of createReadStream(draft)) await writeInTurn(piece as Buffer);
}

/**
 * The files that `work` puts reach their destinations, in that order, only once it has succeeded. A failure or a signal
 * before then leaves what was there, and nothing else.
 */
export async function writeWhole<Result>(work: (put: Put) => Promise<Result>): Promise<Result> {
  const drafts = new Drafts();
  const written: [draft: string, destination: Destination][] = [];
  try {
    const result = await work(async (destination, content) => {
      const isFile = destination.kind === 'file';
      const draft = drafts.pathFor(isFile ? destination.path : join(tmpdir(), `nibblekit-${written.length}`));
      await writeDraft(draft, destination, content);
      written.push([draft, destination]);
      return draft;
    });
    for (const [draft, destination] of written) {
      try {
        // Synchronous, so that no signal is handled between two renames.
        if (destination.kind === 'file') renameSync(draft, destination.path);
        else await copyToStream(draft, destination);
      } catch (error) {
        throw cannotWrite(destination.name, error);
      }
    }
    return result;
  } finally {
    drafts.dispose();
  }
}
