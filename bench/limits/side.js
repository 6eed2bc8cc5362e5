// The process of one side: see ../support/sides.js. Each route and its probe are timed in pairs.
import { attentionOf, matmulsOf } from '../support/calls.js';
import { figure, interleave, median } from '../support/interleave.js';
import { createKernels } from '../support/library.js';
import { importSource } from '../support/source.js';

const { dotFormOf, issueOf, startProbes } = await importSource(
  'tools/bench/dot-form.ts',
  'tools/bench/limits.ts',
  'tools/bench/roofs.ts',
);

const SQUARE = { rows: 2048, cols: 2048 };
/** Small enough for the L2 cache, so that one row is not waiting for memory. */
const CACHED = { rows: 128, cols: 1024 };
const UNCACHED_BYTES = 2 ** 28;
const KINDS = {
  'int4, int8-block': { bits: 4, activations: 'int8-block' },
  'int8, int8-block': { bits: 8, activations: 'int8-block' },
  'int4, f32': { bits: 4, activations: 'f32' },
  dense: { bits: 32, activations: 'f32' },
};
const TITLES = ['M = 128, of issue GOP/s', 'M = 1 in cache, of issue GOP/s', 'M = 1, of memory GB/s'];

async function shareOf(probe, { call, work }, amount = work.logical.core) {
  const [probeMs, ms] = await interleave([probe.call, call], { rounds: 9, warmUp: 100 });
  const share = median(ms.map((time, round) => amount / time / (probe.amount / probeMs[round])));
  return `${(100 * share).toFixed(0)}% of ${figure(probe.amount / median(probeMs) / 1e6)}`;
}

async function matmulShares(nk, probes, format) {
  function ofIssue(size, m) {
    const dot = dotFormOf({ m, n: size.rows, k: size.cols, blockSize: 32, ...format }, nk.info);
    return shareOf(probes[dot ? issueOf({ dot }) : 'float'], matmulsOf(nk, { ...size, ...format })(m));
  }
  const copies = Math.ceil(UNCACHED_BYTES / ((SQUARE.rows * SQUARE.cols * format.bits) / 8));
  const streaming = matmulsOf(nk, { ...SQUARE, ...format, copies })(1);
  return [
    await ofIssue(SQUARE, 128),
    await ofIssue(CACHED, 1),
    await shareOf(probes.memory, streaming, streaming.work.bytes),
  ];
}

const attentionShares = async (nk, { float }) => [
  await shareOf(float, attentionOf(nk, 128, 2048)),
  await shareOf(float, attentionOf(nk, 1, 2048)),
];

export async function measure(simd) {
  const { info } = await createKernels({ simd });
  const { probes, vectors } = await startProbes(info.simd);
  const routes = [
    ...Object.entries(KINDS).map(([name, format]) => [name, (nk) => matmulShares(nk, probes, format)]),
    ['attention over 2048 keys', (nk) => attentionShares(nk, probes)],
  ];
  const rows = [];
  for (const [name, sharesOf] of routes) {
    const nk = await createKernels({ simd });
    const shares = await sharesOf(nk);
    rows.push({ Route: name, ...Object.fromEntries(TITLES.map((title, i) => [title, shares[i]])) });
    nk.dispose();
  }
  return { info, vectors, rows };
}
