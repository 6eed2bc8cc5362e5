// Every listed case of every operation, on real ARM code from both engines and from each of their compilers.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ggmlBlock } from '../../src/core/index.ts';
import { bundleEveryCase } from '../support/bundle.js';
import { everyCall, hashOperations } from '../support/every-case.js';
import { expectedOf, expectSameResult, labelOf, mapArrays, runPlain } from '../support/kernels-guards.js';
import { BUILDS, expectClose } from '../support/kernels.js';
import { bun, deno, emulate, WITH_SDOT, WITHOUT_SDOT } from './engines.js';
import { extremeResults } from './extremes.js';

/** BBQ and OMG are JavaScriptCore's two compilers of wasm. */
const OPTIMIZE_AT_ONCE = {
  BUN_JSC_useConcurrentJIT: '0',
  BUN_JSC_thresholdForBBQOptimizeAfterWarmUp: '0',
  BUN_JSC_thresholdForBBQOptimizeSoon: '0',
  BUN_JSC_thresholdForOMGOptimizeAfterWarmUp: '0',
  BUN_JSC_thresholdForOMGOptimizeSoon: '0',
};
/** Users get the first, which probes the CPU in one tier and multiplies in both. The baseline tier never takes `sdot`. */
const V8_RUNS = {
  'V8, default flags': { cpu: WITH_SDOT, command: deno() },
  'V8, optimized': { cpu: WITH_SDOT, command: deno(['--no-liftoff']) },
  'V8 without sdot, optimized': { cpu: WITHOUT_SDOT, command: deno(['--no-liftoff']) },
  'V8 without sdot, baseline': { cpu: WITHOUT_SDOT, command: deno(['--liftoff-only']) },
};
const RUNS = {
  ...V8_RUNS,
  'JavaScriptCore, optimized': { cpu: WITH_SDOT, command: bun(), env: OPTIMIZE_AT_ONCE },
  'JavaScriptCore, baseline': { cpu: WITH_SDOT, command: bun(), env: { BUN_JSC_useOMGJIT: '0' } },
};

const folder = mkdtempSync(join(tmpdir(), 'nibblekit-arm-'));
const bundle = join(folder, 'every-case.js');
const [{ nk }] = BUILDS;
const calls = [
  ...[...everyCall()].map((call) => ({ call, label: labelOf(call), here: runPlain(nk, call) })),
  ...extremeResults(nk, ggmlBlock).map(({ label, values, reach }) => ({ label, here: values, reach })),
];

beforeAll(() => bundleEveryCase(bundle));
afterAll(() => rmSync(folder, { recursive: true }));

/** The results in a guest's file, which have the types and the lengths of those here. */
function readResults(name, simd) {
  const { buffer } = new Uint8Array(readFileSync(join(folder, name + simd)));
  let at = 0;
  const next = (like) => new like.constructor(buffer.slice(at, (at += like.byteLength)));
  const results = calls.map(({ here }) => mapArrays(here, next));
  expect(at).toBe(buffer.byteLength);
  return results;
}

describe('on ARM', () => {
  test.concurrent.each(Object.keys(RUNS))(
    '%s: simd128 has the bits that it has here, and 8-bit codes get the byte dot',
    async (name) => {
      const { cpu, command, env } = RUNS[name];
      const guest = [join(import.meta.dirname, 'guest.js'), bundle, join(folder, name)];
      const summary = JSON.parse(await emulate(cpu, [...command, ...guest], { env }));
      readResults(name, 'simd128').forEach((result, i) => expectSameResult(result, calls[i].here, calls[i].label));
      const forms = { dot: 'byte32', highCodes: 'signedNarrow', tile: '4x16', vectors: '128-bit' };
      expect(summary).toEqual({ arch: 'arm64', forms, hash: hashOperations(nk).hash, notHashed: [] });
    },
  );
});

test('both builds agree with the reference on each', () => {
  const results = Object.keys(RUNS).map((name) => [name, readResults(name, 'relaxed')]);
  calls.forEach(({ call, label, here }, i) => {
    if (!call) return;
    const expected = expectedOf(call);
    expectClose(here, expected, label);
    for (const [name, relaxed] of results) expectClose(relaxed[i], expected, `${name}, ${label}`);
  });
});

test('on extreme codes the relaxed build differs from simd128 by rounding alone', () => {
  for (const name of Object.keys(RUNS)) {
    const results = readResults(name, 'relaxed');
    const isWrong = ({ here, reach }, i) =>
      reach && results[i].some((got, at) => !(Math.abs(got - here[at]) <= 2e-5 * reach));
    expect(calls.filter(isWrong).map(({ label }) => `${name}, ${label}`)).toEqual([]);
  }
});

test("in V8, neither sdot nor the compiler changes a bit of the relaxed build's results", () => {
  const [first, ...others] = Object.keys(V8_RUNS).map((name) => readResults(name, 'relaxed'));
  for (const other of others) other.forEach((result, i) => expectSameResult(result, first[i], calls[i].label));
});
