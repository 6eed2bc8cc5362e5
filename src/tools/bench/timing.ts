import { Bench } from 'tinybench';

const LEAST_SAMPLE_MS = 1;

/** The median time of a call, over about `ms` of calls. They are timed in batches, since browsers round their clocks. */
export function timeCall(call: () => unknown, ms: number): number {
  let batch = 1;
  const runBatch = () => {
    for (let i = 0; i < batch; i++) call();
  };
  for (; ; batch *= 2) {
    const started = performance.now();
    runBatch();
    if (performance.now() - started >= LEAST_SAMPLE_MS) break;
  }
  const bench = new Bench({ time: ms, iterations: 1, warmup: false, throws: true });
  const [{ result }] = bench.add('call', runBatch, { async: false }).runSync();
  if (result.state !== 'completed') throw new Error(`timing ended as ${result.state}`);
  return result.latency.p50 / batch;
}

export const quantile = (values: readonly number[], share: number): number =>
  values.toSorted((a, b) => a - b)[Math.round((values.length - 1) * share)];
