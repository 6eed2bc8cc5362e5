import type { Kernels } from '../../core/index.js';
import { dotFormOf } from './dot-form.js';
import type { BenchCase } from './plan.js';
import type { BenchRow } from './report.js';
import { quantile, timeCall } from './timing.js';
import { withCall } from './with-call.js';

/** Each pass goes through all cases, so that a slow second widens every spread instead of moving one median. */
const PASSES = 3;
const ROUNDS = 3;
const ROUND_MS = 15;
const WARM_UP_MS = 30;

function count(nk: Kernels, entry: BenchCase, call: () => unknown) {
  const profile = nk.startProfile();
  const result = call();
  const [{ op, route, logical, flops, intOps, bytes, exact }] = profile.stop().rows;
  const work = { logicalOps: logical.core + logical.bias, flops: flops.total, intOps, bytes, exact };
  const dot = entry.product && dotFormOf(entry.product, nk.info);
  return { op, route, dot, shape: entry.shape, tensor: entry.tensor, ...work, ...entry.errorsOf?.(result) };
}

export function measure(
  nk: Kernels,
  cases: readonly BenchCase[],
  onProgress: (label: string, done: number, total: number) => void,
): BenchRow[] {
  const times = cases.map((): number[] => []);
  const counts: ReturnType<typeof count>[] = [];
  for (let pass = 0; pass < PASSES; pass++) {
    cases.forEach((entry, index) => {
      onProgress(`${entry.op} ${entry.shape}`, pass * cases.length + index, PASSES * cases.length);
      withCall(nk, entry.prepare, (call) => {
        counts[index] ??= count(nk, entry, call);
        if (pass === 0) timeCall(call, WARM_UP_MS);
        for (let round = 0; round < ROUNDS; round++) times[index].push(timeCall(call, ROUND_MS));
      });
    });
  }
  return counts.map((row, index) => {
    const [msLow, ms, msHigh] = [0.125, 0.5, 0.875].map((share) => quantile(times[index], share));
    return { ...row, ms, msLow, msHigh };
  });
}
