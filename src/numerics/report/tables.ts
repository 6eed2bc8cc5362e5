// A report as titled tables, and those as text, Markdown and CSV.
import {
  type Cell,
  type Column,
  csvTable,
  escapeMarkdown,
  figure,
  markdownTable,
  printable,
  textTable,
} from '../../common/table.js';
import type { FileScore, Headroom, Measurement, NormSweepRow, Place, Sensitivity } from '../index.js';
import type { NumericsReport } from './experiments.js';

export interface Section {
  key: keyof NumericsReport | 'fileGroups' | 'fileLayers';
  title: string;
  /** Sentences that follow the table. */
  note?: string;
  columns: Column<never>[];
  rows: never[];
}

export const describePlace = (place?: Place): string | undefined =>
  place && (place.layer === undefined ? place.operation : `layer ${place.layer} ${place.operation}`);

export const describeNumber = (value: number | undefined): string =>
  value === undefined
    ? 'not finite'
    : value !== 0 && (value < 1e-3 || value >= 1e6)
      ? value.toExponential(2)
      : figure(value);

const numeric = <Row>(title: string, value: (row: Row) => number | undefined, show = describeNumber): Column<Row> => ({
  title,
  value,
  display: (row) => show(value(row)),
});

function faultColumns<Row extends Pick<Measurement, 'nonFinite' | 'overflow' | 'vanished'>>(
  inHalves: boolean,
): Column<Row>[] {
  const column = (title: string, key: 'nonFinite' | 'overflow' | 'vanished'): Column<Row> => ({
    title,
    value: (row) => describePlace(row[key]) ?? 'none',
  });
  return [
    column('first non-finite', 'nonFinite'),
    ...(inHalves ? [column('first overflow', 'overflow'), column('first to vanish', 'vanished')] : []),
  ];
}

export const measurementColumns = (inHalves = false): Column<Measurement>[] => [
  { title: 'variant', value: (row) => row.name },
  numeric('mean KL', (row) => row.meanKL),
  numeric(
    'top-1',
    (row) => row.top1Agreement,
    (share) => (share === undefined ? '' : `${(100 * share).toFixed(1)}%`),
  ),
  numeric(
    'perplexity',
    (row) => row.perplexity,
    (value) => (value !== undefined && value < 1e4 ? value.toFixed(2) : describeNumber(value)),
  ),
  numeric('MB', (row) => row.bytes / 1e6),
  ...faultColumns<Measurement>(inHalves),
  { title: 'sample', value: (row) => row.sample },
];

const HEADROOM_COLUMNS: Column<Headroom>[] = [
  { title: 'layer', value: (row) => row.layer ?? 'outside' },
  numeric('largest', (row) => row.largest),
  { title: 'operation', value: (row) => row.operation },
  numeric('headroom', (row) => row.headroom),
  numeric('largest residual', (row) => row.largestResidual),
];

const SWEEP_COLUMNS: Column<NormSweepRow>[] = [
  { title: 'largest x', value: (row) => row.magnitude },
  { title: 'form', value: (row) => row.form },
  numeric('error', (row) => row.error),
  ...faultColumns<NormSweepRow>(true),
];

const BUFFER_COLUMNS = (['heads', 'context', 'elementLimit', 'chunkLength', 'elements', 'bytes'] as const).map(
  (key): Column<NonNullable<NumericsReport['attentionBuffer']>> => ({ title: key, value: (row) => row[key] }),
);

export const titleOf = ({ model, tokens }: NumericsReport): string => `${model}, ${tokens} tokens`;

export function describeQuantization({ quantization }: NumericsReport): string {
  const { bits, blockSize, symmetric, ggmlType, activations } = quantization;
  const blocks = blockSize === 'channel' ? 'per channel' : `blocks of ${blockSize}`;
  return `${ggmlType ?? `${symmetric ? 'symmetric' : 'asymmetric'} int${bits}, ${blocks}`}, ${activations} activations`;
}

/** Without the columns that a single matrix leaves nearly as they were. */
function partColumns({ name }: FileScore): Column<Measurement & { type?: string }>[] {
  const [variant, ...scores] = measurementColumns().slice(0, 4);
  return [variant, { title: 'type', value: (row) => row.type }, ...scores, { title: 'file', value: () => name }];
}

/** Why two rows are larger than the float model. */
function noteOnTies({ tiedEmbeddings }: NumericsReport, rows: readonly Sensitivity[] = []): string | undefined {
  if (!tiedEmbeddings || !rows.some(({ group }) => group === 'embedding' || group === 'lm_head')) return undefined;
  return (
    "This model's embedding and lm_head are one tied matrix. Quantizing only one of the two adds a quantized copy beside " +
    'the float matrix, which the other still needs, so MB grows. Quantized alike, they share one matrix again.'
  );
}

export function sectionsOf(report: NumericsReport): Section[] {
  const how = describeQuantization(report);
  const section = <Row>(
    key: Section['key'],
    title: string,
    columns: Column<Row>[],
    rows: Row[] | undefined,
    note?: string,
  ): Section[] => (rows ? [{ key, title, note, columns, rows: rows as never[] }] : []);
  return [
    ...section('float', 'The float model', measurementColumns(), [report.float]),
    ...section(
      'byGroup',
      `One group at a time: ${how}`,
      measurementColumns(),
      report.byGroup,
      noteOnTies(report, report.byGroup),
    ),
    ...section(
      'byLayer',
      `One layer at a time: ${how}`,
      measurementColumns(),
      report.byLayer,
      noteOnTies(report, report.byLayer),
    ),
    ...section('files', 'Quantized files, against the float model', measurementColumns(), report.files),
    ...(report.files ?? []).flatMap((file) => {
      const columns = partColumns(file);
      const groupColumns = columns.filter(({ title }) => title !== 'type');
      return [
        ...section('fileGroups', `One group of ${file.name} at a time`, groupColumns, file.byGroup),
        ...section('fileLayers', `One matrix of ${file.name} at a time`, columns, file.byLayer),
      ];
    }),
    ...section(
      'recipe',
      'The recipe, on other text',
      measurementColumns(),
      report.recipe?.comparison,
      report.recipe?.summary,
    ),
    ...section('half', 'Half floats', measurementColumns(true), report.half),
    ...section(
      'headroom',
      'Headroom below 65504, in the float model',
      HEADROOM_COLUMNS,
      report.half && report.headroom,
    ),
    ...section('normSweep', 'RMSNorm forms in half floats, against float64', SWEEP_COLUMNS, report.normSweep),
    ...section('split', 'Feature splitting', measurementColumns(), report.split),
    ...section('custom', 'The custom preset', measurementColumns(true), report.custom),
    ...section(
      'attentionBuffer',
      'Attention buffer, in f32',
      BUFFER_COLUMNS,
      report.attentionBuffer && [report.attentionBuffer],
    ),
  ];
}

export const reportText = (report: NumericsReport): string =>
  [
    printable(titleOf(report)),
    ...sectionsOf(report).flatMap(({ title, columns, rows, note }) => [
      `${printable(title)}\n${textTable(columns, rows)}`,
      ...(note ? [note] : []),
    ]),
  ].join('\n\n');

export const reportMarkdown = (report: NumericsReport): string =>
  [
    `# ${escapeMarkdown(titleOf(report))}`,
    ...sectionsOf(report).flatMap(({ title, columns, rows, note }) => [
      `## ${escapeMarkdown(title)}`,
      markdownTable(columns, rows),
      ...(note ? [escapeMarkdown(note)] : []),
    ]),
  ].join('\n\n');

/** One table, whose first column says which part of the report a row is from. */
export function reportCsv(report: NumericsReport): string {
  const records = sectionsOf(report).flatMap(({ key, columns, rows }) =>
    rows.map((row): Record<string, Cell> => ({
      table: key,
      ...Object.fromEntries(columns.map(({ title, value }) => [title, value(row)])),
    })),
  );
  const titles = [...new Set(records.flatMap(Object.keys))];
  return csvTable(
    titles.map((title) => ({ title, value: (record: Record<string, Cell>) => record[title] })),
    records,
  );
}
