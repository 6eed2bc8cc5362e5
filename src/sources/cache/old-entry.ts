// Files that were cached with no check of their hash. Entries with no record do not even say where their bytes came
// from, and some are spliced or cut off.
import { readBytes, type ByteSource } from '../byte-source.js';
import { hasHash } from '../checked-source.js';
import { hashIn } from '../hash.js';
import { sameBytes } from '../http.js';
import type { Origin } from '../origin.js';
import { emptyRecord, type Entry, type EntryRecord, type FileRecord } from './store.js';

const SAMPLE_BYTES = 512;
/** A spliced file is of one version up to here, and of another at its end. */
const OLD_FIRST_RANGE_BYTES = 2 ** 20;

async function haveSameSamples(local: ByteSource, remote: ByteSource): Promise<boolean> {
  const inFirstRange = Math.floor(Math.min(OLD_FIRST_RANGE_BYTES, local.size) * 0.9);
  // The last sample reaches past the end, where a longer file has more.
  for (const offset of [0, inFirstRange, Math.max(0, local.size - SAMPLE_BYTES + 1)]) {
    const read = (source: ByteSource) => readBytes(source, offset, SAMPLE_BYTES);
    if (!sameBytes(await read(local), await read(remote))) return false;
  }
  return true;
}

const isStoredWith = async (hash: string, entry: Entry, name: string, file: FileRecord): Promise<boolean> =>
  hash === file.sha256 || hasHash(entry.open(name, file), hash);

/** A recorded version mostly starts with the hub's hash, which spares a request. A file that has none passes. */
export async function isOldFileSound(entry: Entry, name: string, file: FileRecord, origin: Origin): Promise<boolean> {
  // Where the hub sent no ETag, the version starts with the commit, which has no quotes.
  let hash = hashIn(file.version) ?? hashIn(/^".*"/.exec(file.version)?.[0]);
  if (!hash) {
    const download = await origin.download(name, { rangeBytes: SAMPLE_BYTES });
    download.source.close();
    hash = download.hash;
  }
  return !hash || isStoredWith(hash, entry, name, file);
}

/** Compares each file with the hub's, by hash or else by samples. The record leaves out those that differ. */
export async function checkOldEntry(entry: Entry, names: string[], origin: Origin): Promise<EntryRecord> {
  const record = { ...emptyRecord(entry.source), complete: true };
  for (const name of names) {
    const { source, hash, version = 'unknown' } = await origin.download(name, { rangeBytes: SAMPLE_BYTES });
    try {
      const file = await entry.describe!(name, version);
      const isSame = await (hash
        ? isStoredWith(hash, entry, name, file)
        : haveSameSamples(entry.open(name, file), source));
      if (isSame) record.files[name] = { ...file, checked: true };
      else record.complete = false;
    } finally {
      source.close();
    }
  }
  return record;
}
