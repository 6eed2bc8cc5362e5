import { cpus } from 'node:os';
import { importSource } from './source.js';

const { Random, markdownTable } = await importSource('common/random.ts', 'common/table.ts');

export const MACHINE = `${cpus()[0].model}, Node ${process.version}`;

export const randomFloats = (length, seed) => new Random(seed).floats(length);
export const randomBytes = (length, seed) => new Random(seed).bytes(length);

/** The keys of the first row are the titles. */
export function printTable(rows) {
  const columns = Object.keys(rows[0] ?? {}).map((title) => ({ title, value: (row) => row[title] ?? '' }));
  if (rows.length > 0) console.log(`${markdownTable(columns, rows)}\n`);
}

/** A time means nothing unless both sides give the same answer. `tolerance` is a share of the largest output. */
export function checkAgreement(name, ours, theirs, tolerance) {
  const limit = tolerance * theirs.reduce((largest, value) => Math.max(largest, Math.abs(value)), 0);
  const stray = theirs.findIndex((value, i) => !(Math.abs(value - ours[i]) <= limit));
  if (ours.length !== theirs.length || stray >= 0) {
    throw new Error(`${name}: output ${stray} is ${ours[stray]}, and the peer's is ${theirs[stray]}`);
  }
}
