// Runs the copy of a shipped binary that scripts/instrument.js has made to count its own instructions.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { createKernels, type Kernels, type Simd } from '../../core/index.js';

export interface Counts {
  flops: number;
  /** Integer multiplies and adds in vectors, where the kernels keep their data. */
  intOps: number;
  /** Scalar integer multiplies and adds: addresses and loop counters. */
  addressOps: number;
}

export interface Executed extends Counts {
  /** The exported functions that were called. */
  kernels: string[];
}

export interface Counter {
  nk: Kernels;
  count<Result>(call: () => Result): { result: Result; executed: Executed };
}

/** What each of the kernels' start-up choices, the exports named `best…`, is made to return. */
export type Choices = Record<string, number>;

interface Manifest {
  /** The SHA-256 of the binary that this is a copy of. */
  original: string;
  /** The 64-bit words from address 0 are these counters, and then how often each kernel was entered. */
  counters: (keyof Counts)[];
  kernels: string[];
  /** For each choice, the constant to write over. */
  placeholders: Choices;
}

/** A 32-bit integer as the five bytes of its longest signed LEB128 form. */
const fiveBytes = (value: number): Buffer =>
  Buffer.from([0, 7, 14, 21, 28].map((shift) => ((value >> shift) & 0x7f) | (shift < 28 ? 0x80 : 0)));

function loadCountingCopy(simd: Simd, choices: Choices) {
  const path = createRequire(import.meta.url).resolve(`nibblekit/${simd}.wasm`);
  const bytes = readFileSync(path.replace(/\.wasm$/, '.counting.wasm'));
  const [section] = WebAssembly.Module.customSections(new WebAssembly.Module(bytes), 'nibblekit-counters');
  const manifest = JSON.parse(Buffer.from(section).toString()) as Manifest;
  if (manifest.original !== createHash('sha256').update(readFileSync(path)).digest('hex')) {
    throw new Error(
      `${path} is not the binary that its counting copy was made from; install or build the package again`,
    );
  }
  for (const [name, value] of Object.entries(choices)) {
    if (!(name in manifest.placeholders)) throw new Error(`the kernels make no choice named ${name}`);
    bytes.set(fiveBytes(value), bytes.indexOf(fiveBytes(manifest.placeholders[name])));
  }
  return { bytes, manifest };
}

/** `choices` override the kernels' own, so that one CPU can audit every form. */
export async function startCounter(simd: Simd, choices: Choices = {}): Promise<Counter> {
  const { bytes, manifest } = loadCountingCopy(simd, choices);
  const { counters, kernels } = manifest;
  const nk = await createKernels({ module: await WebAssembly.compile(bytes) });
  const anchor = nk.tensor(1);
  const slots = () => new BigUint64Array(anchor.data.buffer, 0, counters.length + kernels.length);
  return {
    nk,
    count(call) {
      slots().fill(0n);
      const result = call();
      const values = Array.from(slots(), Number);
      const counts = Object.fromEntries(counters.map((name, i) => [name, values[i]])) as Record<keyof Counts, number>;
      return { result, executed: { ...counts, kernels: kernels.filter((_, i) => values[counters.length + i] > 0) } };
    },
  };
}
