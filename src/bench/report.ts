// The stored form of a run, its tables, and its comparison with an earlier one.
import { checkChoice, checkObject, checkPositive, wrongType } from '../common/arguments.js';
import type { Column } from '../common/table.js';
import type { Simd } from '../index.js';
import type { Limits } from './limits.js';
import type { Errors } from './plan.js';

export interface BenchRow extends Partial<Errors> {
  op: string;
  route: string;
  shape: string;
  tensor?: string;
  /** The median of nine rounds, and the second quickest and second slowest of them. */
  ms: number;
  msLow: number;
  msHigh: number;
  logicalOps: number;
  flops: number;
  intOps: number;
  bytes: number;
  exact: boolean;
  /** Against the same case in a saved run. `change` is in time, so -0.1 is a tenth quicker. */
  baseline?: { ms: number; change: number; withinNoise: boolean };
}

export interface Device {
  description: string;
  simd: Simd;
  threads: number;
}

export interface BenchReport {
  format: 'nibblekit-bench';
  version: 1;
  device: Device;
  limits?: Limits;
  rows: BenchRow[];
}

/** Two runs of the same code differ by this much even where each is steady. */
const LEAST_NOISE = 0.05;

export const benchReport = (device: Device, rows: BenchRow[], limits?: Limits): BenchReport => ({
  format: 'nibblekit-bench',
  version: 1,
  device,
  limits,
  rows,
});

export const describeDevice = ({ description, simd, threads }: Device): string =>
  `${description}, ${simd}, ${threads === 1 ? 'one thread' : `${threads} threads`}`;

export function checkBenchReport(report: BenchReport): BenchReport {
  checkObject('the report', report);
  checkChoice('format', report.format, ['nibblekit-bench']);
  checkChoice('version', report.version, [1]);
  checkObject('device', report.device);
  if (!Array.isArray(report.rows)) throw wrongType('rows', 'an array', report.rows);
  report.rows.forEach((row, i) => {
    for (const key of ['ms', 'msLow', 'msHigh'] as const) checkPositive(`rows[${i}].${key}`, row?.[key]);
  });
  return report;
}

const keyOf = ({ op, route, shape, tensor }: BenchRow): string => JSON.stringify([op, route, shape, tensor]);

export function withBaseline(rows: readonly BenchRow[], baseline: BenchReport): BenchRow[] {
  const earlier = new Map(baseline.rows.map((row) => [keyOf(row), row]));
  return rows.map((row) => {
    const before = earlier.get(keyOf(row));
    if (!before) return row;
    const change = row.ms / before.ms - 1;
    const overlap = row.msLow <= before.msHigh && before.msLow <= row.msHigh;
    return { ...row, baseline: { ms: before.ms, change, withinNoise: overlap || Math.abs(change) < LEAST_NOISE } };
  });
}

export const figure = (value: number): string =>
  value >= 100 || value === 0 ? value.toFixed(0) : value.toPrecision(3);
export const gigaOpsOf = ({ logicalOps, ms }: BenchRow): number => logicalOps / ms / 1e6;

const COMPACT = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 });
const compact = (count: number): string => COMPACT.format(count).replace('B', 'G');

function describeChange({ baseline }: BenchRow): string {
  if (!baseline) return 'not in the baseline';
  const { change, withinNoise } = baseline;
  return `${change < 0 ? '' : '+'}${(100 * change).toFixed(0)}% ${withinNoise ? 'within noise' : change < 0 ? 'faster' : 'slower'}`;
}

const numeric = (title: string, value: (row: BenchRow) => number, show = figure): Column<BenchRow> => ({
  title,
  value,
  display: (row) => show(value(row)),
});

export function columnsFor(rows: readonly BenchRow[]): Column<BenchRow>[] {
  const ifAny = (key: keyof BenchRow, ...columns: Column<BenchRow>[]) =>
    rows.some((row) => row[key] !== undefined) ? columns : [];
  const error = (title: string, key: keyof Errors) =>
    numeric(
      title,
      (row) => row[key]!,
      (value) => value.toExponential(1),
    );
  return [
    { title: 'operation', value: (row) => row.op },
    { title: 'route', value: (row) => row.route },
    ...ifAny('tensor', { title: 'tensor', value: (row) => row.tensor }),
    { title: 'shape', value: (row) => row.shape },
    numeric('ms', (row) => row.ms),
    numeric(
      'spread',
      (row) => (row.msHigh - row.msLow) / 2 / row.ms,
      (share) => `±${(100 * share).toFixed(0)}%`,
    ),
    numeric('GOP/s', gigaOpsOf),
    numeric('FLOPs', (row) => row.flops, compact),
    numeric('int ops', (row) => row.intOps, compact),
    numeric('GB/s', (row) => row.bytes / row.ms / 1e6),
    ...ifAny('error', error('error', 'error'), error('kernel error', 'kernelError')),
    ...ifAny('baseline', { title: 'time change', value: (row) => row.baseline?.change, display: describeChange }),
  ];
}
