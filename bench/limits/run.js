// Each route as a share of its roof: the rate of its inner loop's multiply-adds when nothing else is issued, and for one
// row on weights that are not in the cache, the rate of reading memory. Route and probe are timed in pairs.
import { createKernels } from 'nibblekit';
import { attentionOf, BUILDS, matmulsOf } from '../support/calls.js';
import { MACHINE, printTable } from '../support/data.js';
import { figure, interleave, median } from '../support/interleave.js';
import { importSource } from '../support/source.js';

const { startProbes } = await importSource('tools/bench/limits.ts');

const SQUARE = { rows: 2048, cols: 2048 };
/** Small enough for the L2 cache, so that one row is not waiting for memory. */
const CACHED = { rows: 128, cols: 1024 };
const UNCACHED_BYTES = 4e8;
const KINDS = [
  ['int4 int8-block', 'narrowDot', { bits: 4 }],
  ['int8 int8-block', 'wideDot', { bits: 8 }],
  ['int4 int8-row', 'wideDot', { bits: 4, activations: 'int8-row' }],
  ['int4 f32', 'float', { bits: 4, activations: 'f32' }],
  ['dense', 'float', { bits: 32 }],
];

async function shareOf(probe, { call, work }, amount = work.logical.core) {
  const [probeMs, ms] = await interleave([probe.call, call]);
  const share = median(ms.map((time, round) => amount / time / (probe.amount / probeMs[round])));
  return `${(100 * share).toFixed(0)}% of ${figure(probe.amount / median(probeMs) / 1e6)}`;
}

console.log(`${MACHINE}, one thread`);
const rows = [];
for (const simd of BUILDS) {
  const probes = await startProbes(simd);
  const row = (name, one, many, streamed = '') =>
    rows.push({
      case: name,
      build: simd,
      'M = 1, of issue GOP/s': one,
      'M = 128, of issue GOP/s': many,
      'M = 1, of memory GB/s': streamed,
    });
  for (const [name, roof, format] of KINDS) {
    const nk = await createKernels({ simd });
    const copies = Math.ceil(UNCACHED_BYTES / ((2048 * 2048 * format.bits) / 8));
    const streaming = matmulsOf(nk, { ...SQUARE, ...format, copies })(1);
    row(
      name,
      await shareOf(probes[roof], matmulsOf(nk, { ...CACHED, ...format })(1)),
      await shareOf(probes[roof], matmulsOf(nk, { ...SQUARE, ...format })(128)),
      await shareOf(probes.memory, streaming, streaming.work.bytes),
    );
    nk.dispose();
  }
  const nk = await createKernels({ simd });
  row(
    'attention, 2048 keys',
    await shareOf(probes.float, attentionOf(nk, 1, 2048)),
    await shareOf(probes.float, attentionOf(nk, 128, 2048)),
  );
  nk.dispose();
}
printTable(rows);
