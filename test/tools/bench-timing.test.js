import { readFileSync } from 'node:fs';
import { afterEach, expect, test, vi } from 'vitest';
import { planRows, withBaseline } from '../../src/tools/bench/baseline.ts';
import { checkBenchReport } from '../../src/tools/bench/report.ts';
import { roofsOf } from '../../src/tools/bench/roofs.ts';
import { timeCall } from '../../src/tools/bench/timing.ts';

afterEach(() => vi.unstubAllGlobals());

const CLOCKS = [0.005, 0.1, 1, 100].flatMap((tick) => [0.003, 0.7, 250].map((callMs) => [tick, callMs]));

test.each(CLOCKS)('on a clock that ticks each %f ms, a call of %f ms is timed, even after a stall', (tick, callMs) => {
  for (const stalledCall of [0, 1, 2]) {
    let [now, calls] = [12.34, 0];
    vi.stubGlobal('performance', { now: () => Math.floor((now += tick / 1e4) / tick) * tick });
    const ms = timeCall(() => (now += callMs + (calls++ === stalledCall ? 3 : 0)), 20);
    expect(Math.abs(ms / callMs - 1)).toBeLessThan(tick < 100 ? 0.1 : 0.25);
  }
});

const LIMITS = { float: 1, wideDot: 2, narrowDot: 3, cache: 4, memory: 5 };

test.each([
  [{ threads: 2, cores: 8 }, 2],
  [{ threads: 16, cores: 4 }, 4],
  [{ threads: 3 }, 3],
])('the roofs of %j are those of %i cores', (device, cores) =>
  expect(roofsOf(LIMITS, device)).toMatchObject({ float: cores, cache: 4 * cores, memory: 5 }),
);

const STORED = JSON.parse(readFileSync(new URL('../cli/report-v1.json', import.meta.url)));

test('a stored run with a limit of null and a time of 0 opens, and that time is not compared', () => {
  const [first, second] = STORED.rows;
  const stored = { ...STORED, limits: { ...LIMITS, cache: null }, rows: [{ ...first, ms: 0, msLow: 0 }, second] };
  expect(checkBenchReport(stored)).toEqual(stored);
  expect(withBaseline([first, second], stored).map(({ baseline }) => baseline?.change)).toEqual([undefined, 0]);
});

test.each([
  ['quantizeGgml', 'N=8 K=576 int4/64', 'N=8 K=576 Q4_0'],
  ['quantizeGgml', 'N=8 K=576 int2/32', 'N=8 K=768 Q2_K'],
  ['quantizeGgml', 'N=8 K=64 dense', 'N=8 K=64 Q8_0'],
  ['quantizeGgml', 'N=8 K=256 Q6_K', 'N=8 K=256 Q6_K'],
  ['importGgml', 'N=8 K=40', 'N=8 K=64 Q4_0'],
  ['pack', 'N=8 K=64 int4/32', 'N=8 K=64 int4/32'],
])('a stored row of %s with the shape %s is read, and repeated, as %s', (op, shape, want) => {
  const { rows } = checkBenchReport({ ...STORED, rows: [{ ...STORED.rows[0], op, shape }] });
  expect([rows[0].shape, planRows(rows).cases[0].shape]).toEqual([want, want]);
});
