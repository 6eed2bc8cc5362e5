import { build } from 'esbuild';

/** The source's own helpers, which the package does not export. Paths are from src/. */
export async function importSource(...paths) {
  const contents = paths.map((path) => `export * from './${path}';`).join('\n');
  const stdin = { contents, resolveDir: `${import.meta.dirname}/../../src` };
  const { outputFiles } = await build({ stdin, bundle: true, format: 'esm', write: false });
  return import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
}
