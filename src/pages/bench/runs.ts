// The runs that the page keeps, oldest first. They outlive a reload where the browser allows.
import { type BenchReport, checkBenchReport } from '../../tools/bench/report.js';
import { checkInteger } from '../../common/arguments.js';
import { readList, writeList } from '../storage.js';

export interface Run {
  number: number;
  /** When it was timed, or the file that it came from. */
  origin: string;
  isBaseline: boolean;
  report: BenchReport;
}

const KEY = 'nibblekit-bench-runs';

const stored = () =>
  readList<Run>(KEY, ({ number, report }) => {
    checkInteger('number', number, 1);
    checkBenchReport(report);
  });

export let runs = stored();
/** False once the browser has refused to store them. */
export let areKept = true;

function change(next: Run[]): void {
  runs = next;
  areKept = writeList(KEY, runs);
}

export const nameOf = ({ number }: Run): string => `Run ${number}`;

/** The one that was chosen, or else the oldest. */
export const baselineRun = (): Run => runs.find(({ isBaseline }) => isBaseline) ?? runs[0];

export const setBaseline = ({ number }: Run): void =>
  change(runs.map((run) => ({ ...run, isBaseline: run.number === number })));

export const removeRun = ({ number }: Run): void => change(runs.filter((run) => run.number !== number));

export function addRun(report: BenchReport, origin: string): Run {
  const run = { number: (runs.at(-1)?.number ?? 0) + 1, origin, isBaseline: false, report };
  change([...runs, run]);
  return run;
}

/** Follows other tabs, whose runs the next change here would otherwise overwrite. */
export function onChangeElsewhere(show: () => void): void {
  addEventListener('storage', ({ key }) => {
    if (key !== KEY) return;
    runs = stored();
    show();
  });
}
