import { build } from 'esbuild';

// The source's own helpers, which the package does not export.
const contents = "export * from './random.ts'; export * from './table.ts';";
const stdin = { contents, resolveDir: `${import.meta.dirname}/../../src/common` };
const { outputFiles } = await build({ stdin, bundle: true, format: 'esm', write: false });
const { Random, markdownTable } = await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);

export const randomFloats = (length, seed) => new Random(seed).floats(length);
export const randomBytes = (length, seed) => new Random(seed).bytes(length);

/** The keys of the first row are the titles. */
export function printTable(rows) {
  const columns = Object.keys(rows[0] ?? {}).map((title) => ({ title, value: (row) => row[title] }));
  if (rows.length > 0) console.log(`${markdownTable(columns, rows)}\n`);
}
