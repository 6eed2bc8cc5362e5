// One table, written as aligned text, Markdown or CSV. Cell text never becomes markup, a formula or a terminal command.

export type Cell = string | number | boolean | undefined;

export interface Column<Row> {
  title: string;
  value: (row: Row) => Cell;
  /** How people see the cell, if not as `value` prints. CSV always holds `value`. */
  display?: (row: Row) => string;
}

export const isNumeric = <Row>(column: Column<Row>, rows: readonly Row[]): boolean =>
  rows.some((row) => typeof column.value(row) === 'number');

export const cellText = <Row>(column: Column<Row>, row: Row): string =>
  column.display?.(row) ?? String(column.value(row) ?? '');

/** Three significant digits, or all that stand before the point. */
export const figure = (value: number): string =>
  value >= 100 || value === 0 ? value.toFixed(0) : value.toPrecision(3);

/** Replaces control characters, which a terminal would obey. */
export const printable = (text: string): string => text.replace(/\p{Cc}/gu, ' ');

export const escapeMarkdown = (text: string): string =>
  printable(text).replace(/[\\`*[\]<>|&~]|(?<![a-z\d])_|_(?![a-z\d])/gi, '\\$&');

function alignedLines<Row>(columns: readonly Column<Row>[], rows: readonly Row[], escape: (text: string) => string) {
  const texts = columns.map((column) => {
    const cells = [column.title, ...rows.map((row) => cellText(column, row))];
    const escaped = cells.map(escape);
    const width = escaped.reduce((widest, text) => Math.max(widest, text.length), 3);
    const numeric = isNumeric(column, rows);
    return escaped.map((text) => (numeric ? text.padStart(width) : text.padEnd(width)));
  });
  return Array.from({ length: rows.length + 1 }, (_, line) => texts.map((cells) => cells[line]));
}

export function textTable<Row>(columns: readonly Column<Row>[], rows: readonly Row[]): string {
  const [titles, ...body] = alignedLines(columns, rows, printable);
  const rule = titles.map((title) => '-'.repeat(title.length));
  return [titles, rule, ...body].map((cells) => cells.join('  ').trimEnd()).join('\n');
}

export function markdownTable<Row>(columns: readonly Column<Row>[], rows: readonly Row[]): string {
  const [titles, ...body] = alignedLines(columns, rows, escapeMarkdown);
  const rule = titles.map((title, i) => '-'.repeat(title.length - 1) + (isNumeric(columns[i], rows) ? ':' : '-'));
  return [titles, rule, ...body].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

function csvField(cell: Cell): string {
  if (typeof cell !== 'string') return String(cell ?? '');
  // A spreadsheet runs text that starts like a formula; a leading apostrophe keeps it text.
  const text = /^[=+\-@\t\r]/.test(cell) ? `'${cell}` : cell;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function csvTable<Row>(columns: readonly Column<Row>[], rows: readonly Row[]): string {
  const lines = [columns.map(({ title }) => title), ...rows.map((row) => columns.map(({ value }) => value(row)))];
  return lines.map((cells) => cells.map(csvField).join(',')).join('\n');
}
