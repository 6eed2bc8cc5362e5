import { Bench } from 'tinybench';

/** The median time of a call in ms, over about `time` ms of calls. */
export async function timeOnce(call, time) {
  const bench = new Bench({ time, iterations: 3, warmup: false, throws: true });
  bench.add('call', call, { async: call.constructor.name === 'AsyncFunction' });
  const [task] = await bench.run();
  return task.result.latency.p50;
}

export const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.round((values.length - 1) * share)];
export const median = (values) => quantile(values, 0.5);

/** Times the calls in turn, round after round, so that a slow minute falls on all alike. Returns ms as [call][round]. */
export async function interleave(calls, { rounds = 15, time = 20, warmUp = 150 } = {}) {
  for (const call of calls) await timeOnce(call, warmUp);
  const times = calls.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, call] of calls.entries()) times[index].push(await timeOnce(call, time));
  }
  return times;
}

/** How many times faster `ours` is, round by round. */
export const speedUps = (ours, theirs) => ours.map((ms, round) => theirs[round] / ms);

export const figure = (value) => (value >= 100 ? value.toFixed(0) : value.toPrecision(3));

export const withQuartiles = (values) =>
  `${figure(median(values))} (${figure(quantile(values, 0.25))} to ${figure(quantile(values, 0.75))})`;
