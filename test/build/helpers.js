import { readFileSync } from 'node:fs';
import { compile } from '../../scripts/compile.js';

/** Compiles `files.entry` as the build does. The other files are named by their keys, without `.ts`. */
export function compileSources(files, describe) {
  const readFile = (path, folder) =>
    path.endsWith('asconfig.json') ? readFileSync(`${folder}/${path}`, 'utf8') : (files[path.slice(0, -3)] ?? null);
  return compile('entry.ts', 'simd128', describe, { readFile });
}

export function instantiate(bytes) {
  const memory = new WebAssembly.Memory({ initial: 1, maximum: 1 });
  return { memory, ...new WebAssembly.Instance(new WebAssembly.Module(bytes), { env: { memory } }).exports };
}
