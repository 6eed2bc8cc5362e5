// Instances of every build that this engine runs, and assertions on their results.
import fc from 'fast-check';
import { expect } from 'vitest';
import { createKernels } from '../../src/core/index.ts';
import { compare } from '../../src/reference/index.ts';

export const LARGEST_FLOAT = 3.4028234663852886e38;
export const NON_FINITE = [NaN, Infinity, -Infinity];

/** `nk` is shared by the tests of a file. `start` makes an instance of the same build for one test. */
export async function buildOf(name, options) {
  const start = (more) => createKernels({ ...options, ...more });
  return { name, start, nk: await start() };
}

export const HAS_RELAXED = (await createKernels()).info.simd === 'relaxed';

export const BUILDS = await Promise.all(
  (HAS_RELAXED ? ['simd128', 'relaxed'] : ['simd128']).map((simd) => buildOf(simd, { simd })),
);

/** Both ends included. */
export const range = (first, last) => Array.from({ length: last - first + 1 }, (_, i) => first + i);

export const rowOf = (values, row, width) => values.subarray(row * width, (row + 1) * width);

export const filled = (length, value) => new Float32Array(length).fill(value);

export const allFinite = (values) => values.every(Number.isFinite);

/** A seeded property test. `test` gets a record of values, which fast-check prints and shrinks on failure. */
export function forAll(arbitraries, test, numRuns = 100) {
  const property = fc.property(fc.record({ seed: fc.nat(), ...arbitraries }), (values) => void test(values));
  fc.assert(property, { seed: 1, numRuns });
}

/** Every output is within its own bound of the reference. */
export function expectClose(got, expected, label = '') {
  const { ok, wrong, count, worst } = compare(got, expected);
  if (ok) return;
  const lines = worst.map(({ output = '', at, got, want, bound }) => `${output}[${at}] ${got}, not ${want} ± ${bound}`);
  expect.fail([`${label}: ${wrong} of ${count} outputs are wrong`, ...lines].join('\n'));
}

/** Typed arrays with the same bits, NaN payloads aside. */
export function expectSameBits(got, want, label = '') {
  if (got.length !== want.length) expect.fail(`${label}: length ${got.length}, not ${want.length}`);
  const at = got.findIndex((value, i) => !Object.is(value, want[i]));
  if (at >= 0) expect.fail(`${label}: [${at}] is ${got[at]}, not ${want[at]}`);
}
