import { countingIds, startOurs, timeRun } from './runners.js';

const STEPS = 32;

/** Where the time of a decode step goes. A profile's own counting takes time, so the whole step is timed without one. */
export async function measureStep({ file, prompt = 128, ...options }, rounds) {
  const runner = await startOurs(file, options);
  const ids = countingIds(runner.model, prompt);
  await timeRun(runner, 0, ids, 2);
  const decode = () => timeRun(runner, prompt - 1, ids.slice(-1), STEPS);
  const least = {};
  const note = (name, ms) => (least[name] = Math.min(least[name] ?? Infinity, ms / STEPS));
  for (let round = 0; round < rounds; round++) {
    const { prefillMs, decodeMs } = await decode();
    note('a step', prefillMs + decodeMs);
    const profile = runner.model.kernels.startProfile();
    await decode();
    const sums = {};
    for (const { op, ms } of profile.stop().rows) sums[op] = (sums[op] ?? 0) + ms;
    for (const [op, ms] of Object.entries(sums)) note(op, ms);
  }
  runner.dispose();
  return Object.fromEntries(Object.entries(least).map(([name, ms]) => [name, `${ms.toFixed(3)} ms`]));
}
