/** A sample lasts this many ticks of the clock, which browsers round to 0.1 ms or more, within these bounds. */
const SAMPLE_TICKS = 20;
const LEAST_SAMPLE_MS = 1;
const MOST_SAMPLE_MS = 10;
/** The calls between two looks at the clock are at most this share of a sample. */
const BATCH_SHARE = 1 / 8;

function clockTick(): number {
  const first = performance.now();
  for (;;) {
    const tick = performance.now() - first;
    if (tick > 0) return tick;
  }
}

/**
 * The median time of a call, over about `ms` of calls. A sample ends when enough time has passed, not after a set
 * number of calls, so no clock and no stall can make it 0.
 */
export function timeCall(call: () => unknown, ms: number): number {
  const sampleMs = Math.min(Math.max(SAMPLE_TICKS * clockTick(), LEAST_SAMPLE_MS), MOST_SAMPLE_MS);
  let batch = 1;
  function sample(): number {
    const started = performance.now();
    for (let calls = 0; ;) {
      for (let i = 0; i < batch; i++) call();
      calls += batch;
      const elapsed = performance.now() - started;
      if (elapsed >= sampleMs) return elapsed / calls;
      batch = Math.max(batch, Math.floor(calls * BATCH_SHARE));
    }
  }
  // The first finds the batch, and may meet cold caches.
  sample();
  const times = [];
  const end = performance.now() + ms;
  do times.push(sample());
  while (performance.now() < end);
  return quantile(times, 0.5);
}

export const quantile = (values: readonly number[], share: number): number =>
  values.toSorted((a, b) => a - b)[Math.round((values.length - 1) * share)];
