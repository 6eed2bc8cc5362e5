// Which run the others are compared with.
import { caseKeyOf } from '../../tools/bench/baseline.js';
import type { Run } from './runs.js';

export function countShared(a: Run, b: Run): number {
  const keys = new Set(a.report.rows.map(caseKeyOf));
  return b.report.rows.filter((row) => keys.has(caseKeyOf(row))).length;
}

/** Of the `runs` before `run`, the oldest that shares the most cases with it, if any shares one. */
export function bestMatch(runs: readonly Run[], run: Run): Run | undefined {
  const counts = runs.slice(0, runs.indexOf(run)).map((earlier) => countShared(earlier, run));
  return runs[counts.indexOf(Math.max(1, ...counts))];
}

/** The one that was chosen, or else the best match of the newest run that has one, or else the oldest. */
export function baselineAmong(runs: readonly Run[]): Run {
  const chosen = runs.find(({ isBaseline }) => isBaseline);
  if (chosen) return chosen;
  const matched = runs.findLast((run) => bestMatch(runs, run));
  return matched ? bestMatch(runs, matched)! : runs[0];
}
