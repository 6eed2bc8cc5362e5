// A row for each case and a column for each run, with each time's change against the baseline.
import { caseKeyOf, withBaseline } from '../../tools/bench/baseline.js';
import { figure } from '../../common/table.js';
import { type BenchRow, describeBuild, describeChange, gigaOpsOf } from '../../tools/bench/report.js';
import { element } from '../dom.js';
import { nameOf, type Run } from './runs.js';

export const MEASURES: Record<string, (row: BenchRow) => number> = {
  ms: ({ ms }) => ms,
  'GOP/s': gigaOpsOf,
  'GB/s': ({ bytes, ms }) => bytes / ms / 1e6,
};

export const titleOf = ({ op, route }: BenchRow): string => (route === 'simd' ? op : `${op} ${route}`);

function cellOf(row: BenchRow | undefined, measure: string): HTMLElement {
  const cell = element('td', { className: 'number' }, row?.ms ? figure(MEASURES[measure](row)) : '–');
  if (row?.baseline) {
    const { change, withinNoise } = row.baseline;
    cell.append(
      element('small', { className: withinNoise ? '' : change < 0 ? 'faster' : 'slower' }, describeChange(row)),
    );
  }
  return cell;
}

/** The newest run comes first, where a phone shows it. */
export function comparison(runs: readonly Run[], baseline: Run, measure: string): HTMLTableElement {
  const columns = runs.toReversed().map((run) => {
    const rows = withBaseline(run.report.rows, run === baseline ? undefined : baseline.report);
    return { run, rows: new Map(rows.map((row) => [caseKeyOf(row), row])) };
  });
  const cases = new Map(columns.flatMap(({ rows }) => [...rows]));
  const heading = (scope: string, title: string, detail: string, className = '') =>
    element('th', { scope, className }, title, ' ', element('small', {}, detail));
  const head = columns.map(({ run }) =>
    heading(
      'col',
      `${nameOf(run)}${run === baseline && runs.length > 1 ? ', baseline' : ''}`,
      describeBuild(run.report.device),
      'number',
    ),
  );
  const body = [...cases].map(([key, row]) =>
    element(
      'tr',
      {},
      heading('row', titleOf(row), [row.tensor, row.shape].filter(Boolean).join(' ')),
      ...columns.map(({ rows }) => cellOf(rows.get(key), measure)),
    ),
  );
  const corner = heading('col', measure, runs.length > 1 ? 'with the change in time' : '');
  return element('table', {}, element('thead', {}, element('tr', {}, corner, ...head)), element('tbody', {}, ...body));
}
