import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { createKernels } from '../../src/core/index.ts';
import { filled } from '../support/kernels.js';

const nk = await createKernels();
const w = nk.pack(nk.quantizeBlocks(filled(32 * 64, 1), { cols: 64, symmetric: true }));

test('a profile sums the calls of each route while it runs', () => {
  const outer = nk.startProfile();
  nk.matmul(filled(64, 1), w);
  const inner = nk.startProfile();
  nk.matmul(filled(64, 1), w);
  nk.matmul(filled(16 * 64, 1), w, { activations: 'int8-block' });
  expect(() => nk.matmul(filled(63, 1), w)).toThrow();
  const [innerRows, { rows }] = [inner.stop().rows, outer.stop()];
  nk.matmul(filled(64, 1), w);

  const one = nk.estimate('matmul', { m: 1, rows: 32, cols: 64 });
  expect(rows.map(({ route, calls }) => [route, calls])).toEqual([
    ['f32-row', 2],
    ['int8-block-tile', 1],
  ]);
  expect(rows[0]).toMatchObject({
    logical: { core: 2 * 2 * 32 * 64 },
    flops: { total: 2 * one.flops.total },
    bytes: 2 * one.bytes,
  });
  expect(rows[1].flops.core).toBe(0);
  expect(innerRows[0]).toMatchObject({ ...one, calls: 1 });
});

test('a report is JSON with a version, CSV and Markdown', () => {
  const profile = nk.startProfile();
  nk.add(filled(5, 1), filled(5, 1));
  const report = profile.stop();
  expect(JSON.parse(JSON.stringify(report))).toMatchObject({
    format: 'nibblekit-profile',
    version: 1,
    rows: [{ op: 'add', flops: { total: 8 } }],
  });
  expect(report.toCSV()).toMatch(/^op,route,calls,.*\nadd,simd,1,/);
  expect(report.toMarkdown()).toMatch(/^\| add +\| simd +\| +1 \|/m);
});

test('the core entry imports nothing, and is within 175 kB gzipped', () => {
  const source = readFileSync(new URL('../../dist/index.js', import.meta.url));
  expect(String(source)).not.toMatch(/\bimport\b(?!\.meta)/);
  expect(gzipSync(source).length).toBeLessThan(175_000);
});
