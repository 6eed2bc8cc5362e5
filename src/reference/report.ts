import { printable, textTable, type Column } from '../common/table.js';
import type { Precision, Tolerance } from '../oracle/bounds.js';
import { describeShape, type Shape } from '../oracle/cases/cases.js';
import type { Comparison, Difference } from './compare.js';
import type { Operation } from './operations.js';
import type { Tally } from './outcomes.js';

/** The failing cases of one fault. */
export interface Failure {
  op: Operation;
  /** A known mistake that reproduces the backend's output in every one of the cases. */
  cause?: string;
  /** What the backend threw, or what is wrong with the form of its result. */
  error?: string;
  /** Which options and sizes fail and which pass, and which rows and columns are wrong. */
  pattern: string[];
  /** Every case that failed this way. */
  cases: string[];
  /** The smallest failing shape, how its outputs compare, and the arguments that repeat it. */
  shape: Shape;
  comparison?: Comparison;
  args?: unknown[];
}

const COLUMNS: Column<Tally>[] = [
  { title: 'operation', value: ({ op }) => op },
  { title: 'passed', value: ({ passed }) => passed },
  { title: 'failed', value: ({ failed }) => failed },
  { title: 'skipped', value: ({ skipped }) => skipped },
  {
    title: 'bound used',
    value: ({ maxRatio }) => maxRatio,
    display: ({ passed, maxRatio }) => (passed ? `${Math.ceil(100 * maxRatio)}%` : ''),
  },
];

const LISTED = 3;
const short = (value: number, digits: number): number => Number(value.toPrecision(digits));

const describeDifference = ({ output = '', at, got, want, bound }: Difference): string =>
  `  ${output}[${at.join(', ')}] is ${short(got, 8)}, expected ${short(want, 8)}${bound ? ` ± ${short(bound, 2)}` : ''}`;

function describeFailure({ op, cause, error, pattern, cases, shape, comparison }: Failure): string {
  const more = cases.length > LISTED ? [`and ${cases.length - LISTED} more`] : [];
  const lines = [
    ...(cause ? [`likely cause: ${cause}`] : []),
    ...(error === undefined ? [] : [`error: ${error}`]),
    `smallest failing shape: ${describeShape(shape)}`,
    ...(comparison ? [`${comparison.wrong} of its ${comparison.count} outputs wrong:`] : []),
    ...(comparison?.worst.slice(0, Math.min(LISTED, comparison.wrong)).map(describeDifference) ?? []),
    ...pattern,
    'failing cases:',
    ...[...cases.slice(0, LISTED), ...more].map((name) => `  ${name}`),
  ];
  return [`FAIL ${op}`, ...lines.map((line) => `  ${printable(line)}`)].join('\n');
}

export class Report {
  /** No case failed, at least one passed, and no operation is `unchecked`. */
  readonly ok: boolean;
  readonly seed: number;
  readonly precision: Precision;
  readonly accumulate: Precision;
  readonly passed: number;
  readonly failed: number;
  /** The cases that were declined. */
  readonly skipped: number;
  /** The operations to be checked of which every case was declined. */
  readonly unchecked: Operation[];

  constructor(
    settings: { seed: number } & Required<Tolerance>,
    readonly operations: Tally[],
    readonly failures: Failure[],
    required: readonly Operation[],
  ) {
    const total = (key: 'passed' | 'failed' | 'skipped') => operations.reduce((sum, row) => sum + row[key], 0);
    ({ seed: this.seed, precision: this.precision, accumulate: this.accumulate } = settings);
    [this.passed, this.failed, this.skipped] = [total('passed'), total('failed'), total('skipped')];
    this.unchecked = required.filter((op) => !operations.some((row) => row.op === op && row.passed + row.failed > 0));
    this.ok = this.failed === 0 && this.passed > 0 && this.unchecked.length === 0;
  }

  toString(): string {
    const precision =
      this.precision === this.accumulate ? this.precision : `${this.precision}, ${this.accumulate} sums`;
    const summary = `${this.passed} passed, ${this.failed} failed, ${this.skipped} skipped`;
    return [
      ...this.failures.map(describeFailure),
      ...this.unchecked.map((op) => `FAIL ${op}\n  nothing was compared, since every case was declined`),
      textTable(COLUMNS, this.operations),
      `${summary} (${precision}, seed ${this.seed})`,
    ].join('\n\n');
  }

  /** JSON has no NaN or Infinity, so those are written as strings. The arguments of failures are left out. */
  toJSON(): object {
    const plain = JSON.stringify({ format: 'nibblekit-check', version: 1, ...this }, (key, value: unknown) => {
      if (key === 'args') return undefined;
      return typeof value === 'number' && !Number.isFinite(value) ? String(value) : value;
    });
    return JSON.parse(plain) as object;
  }
}
