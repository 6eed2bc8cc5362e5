import { type Column, csvTable, markdownTable, textTable } from '../../common/table.js';
import type { RouteWork } from './work.js';

/** The sums over all calls that took one route. */
export interface ProfileRow extends RouteWork {
  calls: number;
  ms: number;
}

export interface ProfileReport {
  /** One for each operation and route that ran, in the order of their first calls. */
  readonly rows: ProfileRow[];
  toMarkdown(): string;
  toCSV(): string;
  toJSON(): { format: 'nibblekit-profile'; version: 1; rows: ProfileRow[] };
  /** An aligned table. */
  toString(): string;
}

export const SUMMARY_COLUMNS: Column<ProfileRow>[] = [
  { title: 'op', value: (row) => row.op },
  { title: 'route', value: (row) => row.route },
  { title: 'calls', value: (row) => row.calls },
  { title: 'ms', value: (row) => row.ms, display: (row) => row.ms.toFixed(3) },
  { title: 'logical ops', value: (row) => row.logical.core + row.logical.bias },
  { title: 'FLOPs', value: (row) => row.flops.total },
  { title: 'int ops', value: (row) => row.intOps },
  { title: 'bytes', value: (row) => row.bytes },
  { title: 'exact', value: (row) => row.exact },
];

const PARTS: Column<ProfileRow>[] = [
  ...(['core', 'bias'] as const).map((part) => ({
    title: `logical ${part}`,
    value: (row: ProfileRow) => row.logical[part],
  })),
  ...(['core', 'bias', 'dequant', 'quantize', 'other'] as const).map((part) => ({
    title: `${part} FLOPs`,
    value: (row: ProfileRow) => row.flops[part],
  })),
];

export const reportOf = (rows: ProfileRow[]): ProfileReport => ({
  rows,
  toMarkdown: () => markdownTable(SUMMARY_COLUMNS, rows),
  toCSV: () => csvTable([...SUMMARY_COLUMNS, ...PARTS], rows),
  toJSON: () => ({ format: 'nibblekit-profile', version: 1, rows }),
  toString: () => textTable(SUMMARY_COLUMNS, rows),
});
