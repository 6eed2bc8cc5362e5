// The stored form of a run, and its tables.
import {
  checkChoice,
  checkFinite,
  checkInteger,
  checkObject,
  checkPositive,
  wrongType,
} from '../../common/arguments.js';
import { type Column, csvTable, figure } from '../../common/table.js';
import type { Kernels, Simd } from '../../core/index.js';
import type { DotFormName } from './dot-form.js';
import type { Limits } from './limits.js';
import { withTrueShape } from './old-rows.js';
import type { Errors } from './plan.js';
import { issueOf } from './roofs.js';

export interface BenchRow extends Partial<Errors> {
  op: string;
  route: string;
  /** The form of integer dot product that it took on this device. The first release did not record it. */
  dot?: DotFormName;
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
  /** As the browser counts them. Only the page records it. */
  cores?: number;
  /** What the kernels chose for this CPU at start-up. The first release did not record it. */
  forms?: Record<string, string>;
}

export interface BenchReport {
  format: 'nibblekit-bench';
  version: 1;
  device: Device;
  limits?: Limits;
  rows: BenchRow[];
}

export const benchReport = (device: Device, rows: BenchRow[], limits?: Limits): BenchReport => ({
  format: 'nibblekit-bench',
  version: 1,
  device,
  limits,
  rows,
});

export const deviceOf = ({ info: { simd, threads, forms } }: Kernels, description: string): Device => ({
  description,
  simd,
  threads,
  forms,
});

export const describeBuild = ({ simd, threads, forms }: Device): string =>
  `${simd}${forms?.vectors === '256-bit' ? ' at 256 bits' : ''}, ${threads === 1 ? 'one thread' : `${threads} threads`}`;

export const describeForms = ({ forms = {} }: Device): string =>
  Object.entries(forms)
    .map(([part, form]) => `${part} ${form}`)
    .join(', ');

export const describeDevice = (device: Device): string =>
  `${device.description}, ${describeBuild(device)}${device.forms ? ` (${describeForms(device)})` : ''}`;

function checkText(name: string, value: unknown): void {
  if (typeof value !== 'string') throw wrongType(name, 'a string', value);
}

/** JSON has null for the infinite limit that a time of 0 once gave. */
const checkLimit = (name: string, limit: unknown) => limit === null || checkPositive(name, limit);

/** Returns it as today's reports are. */
export function checkBenchReport(report: BenchReport): BenchReport {
  checkObject('the report', report);
  checkChoice('format', report.format, ['nibblekit-bench']);
  checkChoice('version', report.version, [1]);
  const { device, limits, rows } = report;
  checkObject('device', device);
  for (const key of ['description', 'simd'] as const) checkText(`device.${key}`, device[key]);
  checkInteger('device.threads', device.threads, 1);
  if (device.cores !== undefined) checkInteger('device.cores', device.cores, 1);
  if (device.forms !== undefined) checkObject('device.forms', device.forms);
  if (limits !== undefined) {
    for (const key of ['float', 'wideDot', 'narrowDot', 'cache', 'memory'] as const)
      checkLimit(`limits.${key}`, limits?.[key]);
  }
  if (!Array.isArray(rows)) throw wrongType('rows', 'an array', rows);
  rows.forEach((row, i) => {
    for (const key of ['ms', 'msLow', 'msHigh', 'logicalOps', 'bytes'] as const)
      checkFinite(`rows[${i}].${key}`, row?.[key], 0);
    if (limits && row.dot) checkLimit(`limits.${issueOf(row)}`, limits[issueOf(row)]);
    for (const key of ['op', 'route', 'shape'] as const) checkText(`rows[${i}].${key}`, row[key]);
  });
  return { ...report, rows: rows.map(withTrueShape) };
}

export const gigaOpsOf = ({ logicalOps, ms }: BenchRow): number => logicalOps / ms / 1e6;

const COMPACT = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 });
const compact = (count: number): string => COMPACT.format(count).replace('B', 'G');

export function describeChange({ baseline }: BenchRow): string {
  if (!baseline) return 'not in the baseline';
  const { change, withinNoise } = baseline;
  return `${change < 0 ? '' : '+'}${(100 * change).toFixed(0)}% ${withinNoise ? 'within noise' : change < 0 ? 'faster' : 'slower'}`;
}

const numeric = (title: string, value: (row: BenchRow) => number, show = figure): Column<BenchRow> => ({
  title,
  value,
  display: (row) => (row.ms > 0 || Number.isFinite(value(row)) ? show(value(row)) : ''),
});

export function columnsFor(rows: readonly BenchRow[]): Column<BenchRow>[] {
  const ifAny = (key: keyof BenchRow, ...columns: Column<BenchRow>[]) =>
    rows.some((row) => row[key] !== undefined) ? columns : [];
  const error = (title: string, key: keyof Errors) =>
    numeric(
      title,
      (row) => row[key]!,
      (value) => value?.toExponential(1) ?? '',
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

/** One table of all the runs. Each row ends with its run's settings, so that rows from several files can be mixed. */
export function benchCsv(reports: readonly BenchReport[], names?: readonly string[]): string {
  const rows = reports.flatMap((report, i) =>
    report.rows.map((row) => ({ ...row, device: report.device, run: names?.[i] })),
  );
  const settings: Column<(typeof rows)[number]>[] = [
    { title: 'build', value: (row) => row.device.simd },
    { title: 'threads', value: (row) => row.device.threads },
    { title: 'forms', value: (row) => describeForms(row.device) },
    { title: 'device', value: (row) => row.device.description },
  ];
  if (names) settings.push({ title: 'run', value: (row) => row.run });
  return csvTable([...columnsFor(rows), ...settings], rows);
}
