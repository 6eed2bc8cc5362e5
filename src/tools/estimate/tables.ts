import {
  type Cell,
  type Column,
  csvTable,
  escapeMarkdown,
  markdownTable,
  printable,
  textTable,
} from '../../common/table.js';
import { isUnknown, type Unknown } from './unknown.js';
import { type Counts, type EstimateReport, type EstimateRow, KINDS } from './work.js';

type Line = Counts & Partial<EstimateRow>;
type Kind = (typeof KINDS)[number];

const KIND_NAMES = { logical: 'logical', nibblekit: 'nibblekit', onnxRuntime: 'ONNX Runtime' };

function count<K extends Kind>(
  title: string,
  kind: K,
  pick: (known: Exclude<Counts[K], Unknown>) => Cell,
): Column<Line> {
  const value = (line: Line) => (isUnknown(line[kind]) ? undefined : pick(line[kind] as Exclude<Counts[K], Unknown>));
  return { title, value, display: (line) => (isUnknown(line[kind]) ? 'unknown' : String(value(line) ?? '')) };
}

const COLUMNS: Column<Line>[] = [
  { title: 'name', value: ({ name = 'total' }) => name },
  ...(['m', 'n', 'k'] as const).map((key) => ({ title: key.toUpperCase(), value: (line: Line) => line[key] })),
  { title: 'weights', value: ({ weights }) => weights },
  count('logical ops', 'logical', ({ total }) => total),
  count('route', 'nibblekit', ({ route }) => route),
  count('FLOPs', 'nibblekit', ({ flops }) => flops.total),
  count('int ops', 'nibblekit', ({ intOps }) => intOps),
  count('bytes', 'nibblekit', ({ bytes }) => bytes),
  count('ORT route', 'onnxRuntime', ({ route }) => route),
  count('ORT FLOPs', 'onnxRuntime', ({ total }) => total),
];

const reasonsOf = (line: Line): string[] =>
  KINDS.flatMap((kind) => {
    const counts = line[kind];
    return isUnknown(counts) ? `${KIND_NAMES[kind]}: ${counts.detail} (${counts.unknown})` : [];
  });

const CSV_COLUMNS: Column<Line>[] = [
  ...COLUMNS,
  ...(['core', 'bias'] as const).map((part) => count(`logical ${part}`, 'logical', (logical) => logical[part])),
  ...(['core', 'bias', 'dequant', 'quantize', 'other'] as const).map((part) =>
    count(`${part} FLOPs`, 'nibblekit', ({ flops }) => flops[part]),
  ),
  ...(['core', 'bias', 'dequantization'] as const).map((part) =>
    count(`ORT ${part}`, 'onnxRuntime', (nominal) => nominal[part]),
  ),
  { title: 'unknown because', value: (line) => reasonsOf(line).join('; ') },
];

/** Each reason once, with the first line that it concerns. */
function footnotes(lines: Line[]): string[] {
  const names = new Map<string, Set<string>>();
  for (const line of lines) {
    for (const reason of reasonsOf(line))
      names.set(reason, (names.get(reason) ?? new Set()).add(line.name ?? 'the total'));
  }
  return [...names].map(
    ([reason, [first, ...rest]]) =>
      `Unknown for ${first}${rest.length > 0 ? ` and ${rest.length} more` : ''}. ${reason}`,
  );
}

const linesOf = ({ rows, totals }: EstimateReport): Line[] => [...rows, ...totals];

export const estimateCsv = (report: EstimateReport): string => csvTable(CSV_COLUMNS, linesOf(report));

export function estimateText(report: EstimateReport, isMarkdown: boolean): string {
  const lines = linesOf(report);
  const [table, escape] = isMarkdown ? [markdownTable, escapeMarkdown] : [textTable, printable];
  const notes = [...footnotes(lines), `Not counted: ${report.notCounted}`];
  return `${table(COLUMNS, lines)}\n\n${notes.map((note) => `- ${escape(note)}`).join('\n')}`;
}
