// The runs that the page keeps, oldest first. They outlive a reload where the browser allows.
import { type BenchReport, checkBenchReport } from '../../tools/bench/report.js';
import { checkInteger } from '../../common/arguments.js';
import { StoredList } from '../storage.js';
import { baselineAmong, bestMatch, countShared } from './baseline-run.js';

export interface Run {
  number: number;
  /** When it was timed, or the file that it came from. */
  origin: string;
  isBaseline: boolean;
  report: BenchReport;
}

export const stored = new StoredList<Run>('nibblekit-bench-runs', (run) => ({
  ...run,
  number: checkInteger('number', run.number, 1),
  report: checkBenchReport(run.report),
}));

export let runs = stored.read();
/** False once the browser has refused to store them. */
export let areKept = true;

function change(next: Run[]): void {
  runs = next;
  areKept = stored.write(runs);
}

export const nameOf = ({ number }: Run): string => `Run ${number}`;

export const baselineRun = (): Run => baselineAmong(runs);

export const setBaseline = ({ number }: Run): void =>
  change(runs.map((run) => ({ ...run, isBaseline: run.number === number })));

export const removeRun = ({ number }: Run): void => change(runs.filter((run) => run.number !== number));

export function addRun(report: BenchReport, origin: string): Run {
  const run = { number: (runs.at(-1)?.number ?? 0) + 1, origin, isBaseline: false, report };
  change([...runs, run]);
  return run;
}

/** Gives up a chosen baseline that shares no case with `run`, if another run does. */
export function fitBaselineTo(run: Run): void {
  if (countShared(baselineRun(), run) > 0 || !bestMatch(runs, run)) return;
  change(runs.map((each) => ({ ...each, isBaseline: false })));
}

/** Follows other tabs, whose runs the next change here would otherwise overwrite. */
export function onChangeElsewhere(show: () => void): void {
  addEventListener('storage', ({ key }) => {
    if (key !== stored.key) return;
    runs = stored.read();
    show();
  });
}
