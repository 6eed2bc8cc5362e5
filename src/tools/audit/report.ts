import { type Column, csvTable, markdownTable, textTable } from '../../common/table.js';
import { type CaseResult, relativeError, TOLERANCE } from './check-case.js';
import type { HardwareCounts } from './perf.js';

/** Sums over the cases of one route on one build. The errors are the largest of any case. */
interface RouteSummary {
  build: string;
  op: string;
  route: string;
  cases: number;
  failures: number;
  flops: number;
  flopsError: number;
  intOps: number;
  intOpsError: number;
  addressOps: number;
  /** ONNX Runtime's nominal FLOPs, and our estimate, over the cases that MatMulNBits can express. */
  onnxRuntime?: { nominal: number; ours: number };
}

export interface AuditReport {
  format: 'nibblekit-audit';
  version: 1;
  ok: boolean;
  tolerance: number;
  notCounted: string[];
  routes: RouteSummary[];
  cases: CaseResult[];
  hardware?: HardwareCounts;
}

const NOT_COUNTED = [
  'Conversions, comparisons, min, max, abs, negated floats, rounding, shifts, bit operations, shuffles, loads and stores count 0.',
  'Scalar integer arithmetic is shown apart as address operations, and no estimate covers it. It includes one negated sum for each block of int8 activations.',
  'JavaScript is not counted: checks, copies, and the frequencies of a RoPE table.',
  'The count is of wasm instructions. An engine may turn one into several, and may fuse or drop some.',
  'Attention counts as inexact, since a row whose scores overflow f32 is worked out again in f64.',
];

function summarize(results: readonly CaseResult[]): RouteSummary {
  const { build, op, route } = results[0];
  const sum = (of: (result: CaseResult) => number) => results.reduce((total, result) => total + of(result), 0);
  const worst = (key: 'flops' | 'intOps') =>
    results.reduce((most, { estimated, executed }) => Math.max(most, relativeError(estimated[key], executed[key])), 0);
  return {
    ...{ build, op, route, cases: results.length, failures: sum(({ problems }) => Math.sign(problems.length)) },
    ...{ flops: sum(({ executed }) => executed.flops), flopsError: worst('flops') },
    ...{ intOps: sum(({ executed }) => executed.intOps), intOpsError: worst('intOps') },
    addressOps: sum(({ executed }) => executed.addressOps),
    onnxRuntime: results.some(({ onnxRuntime }) => onnxRuntime)
      ? {
          nominal: sum(({ onnxRuntime }) => onnxRuntime?.total ?? 0),
          ours: sum(({ onnxRuntime, estimated }) => (onnxRuntime ? estimated.flops : 0)),
        }
      : undefined,
  };
}

export function auditReport(cases: CaseResult[], hardware?: HardwareCounts): AuditReport {
  const byRoute = new Map<string, CaseResult[]>();
  for (const result of cases) {
    const key = [result.build, result.op, result.route].join();
    (byRoute.get(key) ?? byRoute.set(key, []).get(key)!).push(result);
  }
  const ok = cases.every(({ problems }) => problems.length === 0);
  const routes = [...byRoute.values()].map(summarize);
  return {
    format: 'nibblekit-audit',
    version: 1,
    ok,
    tolerance: TOLERANCE,
    notCounted: NOT_COUNTED,
    routes,
    cases,
    hardware,
  };
}

const field = <Row>(key: keyof Row & string, title: string = key): Column<Row> => ({
  title,
  value: (row) => row[key] as string,
});

const percent = <Row>(title: string, value: (row: Row) => number): Column<Row> => ({
  title,
  value,
  display: (row) => (value(row) === 0 ? '0' : `${(100 * value(row)).toPrecision(2)}%`),
});

const ROUTE_COLUMNS: Column<RouteSummary>[] = [
  ...(['build', 'op', 'route', 'cases', 'failures'] as const).map((key) => field<RouteSummary>(key)),
  field('flops', 'FLOPs'),
  percent('error', (row) => row.flopsError),
  field('intOps', 'int ops'),
  percent('error', (row) => row.intOpsError),
  field('addressOps', 'address ops'),
];

const NOMINAL_COLUMNS: Column<RouteSummary>[] = [
  field('build'),
  field('route'),
  { title: 'our FLOPs', value: (row) => row.onnxRuntime!.ours },
  { title: 'ONNX Runtime nominal', value: (row) => row.onnxRuntime!.nominal },
];

const CASE_COLUMNS: Column<CaseResult>[] = [
  ...(['build', 'op', 'route', 'group', 'shape', 'exact'] as const).map((key) => field<CaseResult>(key)),
  field('logicalOps', 'logical ops'),
  ...(['flops', 'intOps'] as const).flatMap((key): Column<CaseResult>[] => [
    { title: `estimated ${key}`, value: (row) => row.estimated[key] },
    { title: `executed ${key}`, value: (row) => row.executed[key] },
    percent(`${key} error`, (row) => relativeError(row.estimated[key], row.executed[key])),
  ]),
  { title: 'address ops', value: (row) => row.executed.addressOps },
  { title: 'ONNX Runtime route', value: (row) => row.onnxRuntime?.route },
  { title: 'ONNX Runtime nominal flops', value: (row) => row.onnxRuntime?.total },
  { title: 'problems', value: (row) => row.problems.join('; ') },
];

export function describeHardware(hardware: HardwareCounts, table = textTable): string {
  if (hardware.status === 'unavailable') return `unavailable: ${hardware.reason}.`;
  const columns = (['route', 'estimated', 'counted'] as const).map((key) => field<(typeof hardware.rows)[number]>(key));
  return `FLOPs in one call, from ${hardware.events.join(', ')}:\n\n${table(columns, hardware.rows)}`;
}

export const auditCsv = ({ cases }: AuditReport): string => csvTable(CASE_COLUMNS, cases);

export function auditText({ routes, cases, notCounted, hardware }: AuditReport, markdown: boolean): string {
  const table = markdown ? markdownTable : textTable;
  const section = (title: string, body: string) => `${markdown ? '## ' : ''}${title}\n\n${body}`;
  const nominal = routes.filter(({ onnxRuntime }) => onnxRuntime);
  const passed = cases.filter(({ problems }) => problems.length === 0).length;
  return [
    section('Executed work, and the largest error of an estimate', table(ROUTE_COLUMNS, routes)),
    nominal.length > 0 &&
      section(
        "Beside ONNX Runtime's estimate, on the cases that MatMulNBits can express",
        table(NOMINAL_COLUMNS, nominal),
      ),
    hardware && section('Hardware counters', describeHardware(hardware, table)),
    section('What is not counted', notCounted.map((line) => `- ${line}`).join('\n')),
    `${passed} of ${cases.length} cases passed.`,
  ]
    .filter(Boolean)
    .join('\n\n');
}
