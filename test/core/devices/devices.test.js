// Start-up probes the CPU, and a wrong probe would be a wrong number. Here the kernels meet every CPU that the specification
// of relaxed SIMD allows, one that it does not, and every form that they can choose.
import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startCounter } from '../../../src/tools/audit/counter.ts';
import { DotForm, HighCodes } from '../../../src/generated/kernels.ts';
import { ggmlBlock } from '../../../src/core/index.ts';
import { BUILDS, HAS_RELAXED } from '../../support/kernels.js';
import { hashOf } from '../../support/kernels-calls.js';
import { extremeProducts, multiply } from './products.js';
import { asAnyDevice } from './rewrite.js';

/** How the relaxed dot products behave, and what start-up must make of that. */
const BEHAVIOURS = [
  ['signed', 'exact', { highCodes: process.arch === 'x64' ? 'signed' : 'signedNarrow', dot: 'byte32' }],
  ['unsigned', 'exact', { highCodes: 'unsigned', dot: 'byte32' }],
  ['signed', 'saturating', { highCodes: 'signedNarrow', dot: 'byte16' }],
  ['unsigned', 'saturating', { highCodes: 'unusable', dot: 'byte16' }],
  ['signed', 'wrapping', { highCodes: 'signedNarrow', dot: 'byte32' }],
  ['unsigned', 'wrapping', { highCodes: 'unusable', dot: 'byte32' }],
  ['truncated', 'exact', { highCodes: 'unusable', dot: 'byte32' }],
];

const withEachTile = (device) =>
  [2, 4].map((rows) => ({ ...device, bestTileRows: rows, forms: { ...device.forms, tile: `${rows}x16` } }));

const SIMD128_DEVICES = ['wide', 'short'].flatMap((dot) =>
  withEachTile({ simd: 'simd128', binary: 'simd128', bestDotForm: DotForm[dot], forms: { dot } }),
);
const RELAXED_DEVICES = [
  ...BEHAVIOURS.flatMap(([codes, pairs, forms]) =>
    withEachTile({ simd: 'relaxed', binary: 'relaxed', codes, pairs, forms }),
  ),
  // This CPU's own instructions, which both compilers must probe alike.
  { simd: 'relaxed', binary: 'shipped', forms: BUILDS.at(-1).nk.info.forms },
];
const DEVICES = [...SIMD128_DEVICES, ...(HAS_RELAXED ? RELAXED_DEVICES : [])];

/** The probe is overruled, to show that the products would reveal a wrong one. */
const MISJUDGED = HAS_RELAXED
  ? [
      { binary: 'relaxed', codes: 'unsigned', pairs: 'saturating', bestHighCodes: HighCodes.unsigned },
      { binary: 'relaxed', codes: 'signed', pairs: 'exact', bestHighCodes: HighCodes.unsigned },
      { binary: 'relaxed', codes: 'signed', pairs: 'wrapping', bestHighCodes: HighCodes.signed },
    ]
  : [];

const folder = mkdtempSync(join(tmpdir(), 'nibblekit-devices-'));
const guest = join(folder, 'guest.mjs');
const inDist = (name) => join(import.meta.dirname, '../../../dist', name);
const binaries = HAS_RELAXED ? { shipped: inDist('relaxed.wasm') } : {};
const products = extremeProducts(ggmlBlock);
const plainHashes = {};

beforeAll(async () => {
  for (const { name, nk } of BUILDS) {
    writeFileSync((binaries[name] = join(folder, name)), asAnyDevice(readFileSync(inDist(`${name}.wasm`))));
    const results = products.map((product) => multiply(nk, product));
    // A NaN would hide a wrong sum.
    expect(results.filter((result) => !result.every(Number.isFinite))).toEqual([]);
    plainHashes[name] = results.map((result) => hashOf([result]));
  }
  const entryPoints = [join(import.meta.dirname, 'guest.js')];
  await build({ entryPoints, outfile: guest, bundle: true, format: 'esm', platform: 'node' });
});
afterAll(() => rmSync(folder, { recursive: true }));

describe.each(['--liftoff-only', '--no-liftoff'])('under %s', (flag) => {
  let outcomes;
  beforeAll(async () => {
    const job = JSON.stringify({
      entry: pathToFileURL(inDist('index.js')).href,
      binaries,
      devices: [...DEVICES, ...MISJUDGED],
    });
    outcomes = JSON.parse((await promisify(execFile)(process.execPath, [flag, guest, job])).stdout);
  });

  const nameOf = ({ binary, codes, pairs, forms }) => [binary, codes, pairs, forms.dot, forms.tile].filter(Boolean);
  test.each(DEVICES.map((device, index) => [nameOf(device).join(', '), device, index]))(
    '%s: start-up chooses rightly, and no bit changes',
    (_, { simd, forms }, index) => {
      expect(outcomes[index].forms).toMatchObject(forms);
      const wrong = products.filter((_, i) => outcomes[index].hashes[i] !== plainHashes[simd][i]);
      expect(wrong.map(({ label }) => label)).toEqual([]);
    },
  );

  test.runIf(HAS_RELAXED)('a wrong probe would change bits', () => {
    for (const { hashes } of outcomes.slice(DEVICES.length)) expect(hashes).not.toEqual(plainHashes.relaxed);
  });
});

test.runIf(process.versions.v8.startsWith('11.3.'))("Node 20's experimental relaxed SIMD is never taken", async () => {
  const script = `import('${pathToFileURL(inDist('index.js'))}').then(async ({ createKernels }) => console.log((await createKernels()).info.notes[0]))`;
  const { stdout } = await promisify(execFile)(process.execPath, ['--experimental-wasm-relaxed-simd', '-e', script]);
  expect(stdout).toMatch(/^using simd128: .* experimental/);
});

// What is executed does not depend on the values, so this CPU can count a form whose sums it would get wrong.
describe.runIf(HAS_RELAXED).each(['signed', 'unsigned'])('where high codes are %s', (highCodes) => {
  test.each([2, 4])('the work of tiles of %i rows, and of one row, is counted exactly', async (bestTileRows) => {
    const choices = { bestDotForm: DotForm.byte32, bestHighCodes: HighCodes[highCodes], bestTileRows };
    const { nk, count } = await startCounter('relaxed', choices);
    expect(nk.info.forms).toEqual({ dot: 'byte32', highCodes, tile: `${bestTileRows}x16`, vectors: '128-bit' });
    for (const { label, x, weights, activations } of products) {
      const w = nk.pack(weights);
      const profile = nk.startProfile();
      const { executed } = count(() => nk.matmul(x, w, { activations }));
      const [{ flops, intOps }] = profile.stop().rows;
      expect([flops.total, intOps], label).toEqual([executed.flops, executed.intOps]);
    }
    nk.dispose();
  });
});
