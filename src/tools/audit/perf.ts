// The CPU's own count of float operations, from Linux perf: a process that repeats a matmul, less one that does not.
import { spawnSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import type { Activations, Kernels } from '../../core/index.js';

export type HardwareCounts =
  | { status: 'unavailable'; reason: string }
  | { status: 'measured'; events: string[]; rows: { route: string; estimated: number; counted: number }[] };

/** The FLOPs that one count of each event stands for. Both vendors count a fused multiply-add twice. */
const EVENTS: Record<string, Record<string, number>> = {
  Intel: {
    'fp_arith_inst_retired.scalar_single': 1,
    'fp_arith_inst_retired.scalar_double': 1,
    'fp_arith_inst_retired.128b_packed_single': 4,
    'fp_arith_inst_retired.128b_packed_double': 2,
  },
  AMD: { 'fp_ret_sse_avx_ops.all': 1 },
};

const SIZE = 512;
const REPEATS = 200;
const PRODUCTS = [1, 32].flatMap((m) =>
  (['f32', 'int8-block'] as Activations[]).map((activations) => ({ m, activations })),
);

const WORKLOAD = `
  const { entry, simd, size, m, activations, repeats } = JSON.parse(process.argv[1]);
  const nk = await (await import(entry)).createKernels({ simd });
  const values = Float32Array.from({ length: size * size }, (_, i) => (i % 251) - 125);
  const w = nk.pack(nk.quantizeBlocks(values, { cols: size, symmetric: true }));
  const [x, out] = [nk.tensor(values.subarray(0, m * size)), nk.tensor(m * size)];
  for (let i = 0; i < repeats; i++) nk.matmul(x, w, { activations, out });`;

/** Throws where perf gives no number for an event. */
function countFlops(events: Record<string, number>, command: string[]): number {
  const flags = ['stat', '-x', ';', '-e', Object.keys(events).join(), '--'];
  const { error, status, stderr } = spawnSync('perf', [...flags, ...command], {
    encoding: 'utf8',
    env: { ...process.env, LC_ALL: 'C' },
  });
  if (error) throw new Error(`perf did not start (${error.message})`);
  const lines = stderr.split('\n');
  if (status !== 0)
    throw new Error(
      `perf says "${lines
        .map((line) => line.replace(/^\s*\\_+/, '').trim())
        .filter(Boolean)
        .slice(0, 2)
        .join(' ')}"`,
    );
  return Object.entries(events).reduce((sum, [event, flops]) => {
    // A CPU with two kinds of core has a line for each, and the kind that never ran has no number.
    const values = lines.filter((line) => line.includes(event)).map((line) => line.split(';')[0]);
    const counts = values.filter((value) => /^\d+$/.test(value)).map(Number);
    if (counts.length === 0) throw new Error(`${event} is ${values[0] ?? 'not reported'}`);
    return sum + flops * counts.reduce((a, b) => a + b);
  }, 0);
}

function measureWith(nk: Kernels, events: Record<string, number>): HardwareCounts {
  const entry = pathToFileURL(createRequire(import.meta.url).resolve('nibblekit')).href;
  const rows = PRODUCTS.map((product) => {
    const [baseline, total] = [0, REPEATS].map((repeats) => {
      const job = JSON.stringify({ entry, simd: nk.info.simd, size: SIZE, ...product, repeats });
      return countFlops(events, [process.execPath, '--input-type=module', '--eval', WORKLOAD, job]);
    });
    if (total <= baseline) throw new Error('the counters do not move');
    const { route, flops } = nk.estimate('matmul', { rows: SIZE, cols: SIZE, ...product });
    return { route, estimated: flops.total, counted: Math.round((total - baseline) / REPEATS) };
  });
  return { status: 'measured', events: Object.keys(events), rows };
}

export function hardwareCounts(nk: Kernels): HardwareCounts {
  const reasons: string[] = [];
  for (const [vendor, events] of Object.entries(EVENTS)) {
    try {
      return measureWith(nk, events);
    } catch (error) {
      reasons.push(`${vendor} events: ${(error as Error).message}`);
    }
  }
  return {
    status: 'unavailable',
    reason: `${reasons.join('; ')}. It takes Linux, perf, and a CPU whose counters no virtual machine hides`,
  };
}
