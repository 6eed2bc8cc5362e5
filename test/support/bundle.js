import { join } from 'node:path';
import { build } from 'esbuild';

/** Writes every-case.js, with all that it imports, as one module that any engine can load. */
export const bundleEveryCase = (outfile) =>
  build({ entryPoints: [join(import.meta.dirname, 'every-case.js')], outfile, bundle: true, format: 'esm' });
