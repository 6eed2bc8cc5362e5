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
