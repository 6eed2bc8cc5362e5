// A report as one page with no script and nothing to fetch.
import { cellText, isNumeric } from '../../common/table.js';
import { LAYER_GROUPS } from '../../llm/weights.js';
import type { Headroom, Sensitivity } from '../../numerics/index.js';
import type { NumericsReport } from './experiments.js';
import { describeNumber, type Section, sectionsOf, titleOf } from './tables.js';

const STYLE = `
body { max-width: 70rem; margin: 0 auto; padding: 1rem; font: 15px/1.45 system-ui, sans-serif; color: #1c1c1c; background: #fff }
h1 { font-size: 1.3rem; overflow-wrap: anywhere } h2 { margin-top: 2rem; font-size: 1.05rem }
div { overflow-x: auto } svg { width: 100%; max-width: 48rem; font-size: 12px }
table { border-collapse: collapse; font-size: 0.85rem; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { padding: 0.15rem 0.6rem; border-bottom: 1px solid #e2e2e2; text-align: left }
td:last-child:nth-child(n + 7):not([style]) { min-width: 18rem; white-space: normal; overflow-wrap: anywhere }
.number, .heat td, .heat th { text-align: right } .heat td { border: 1px solid #fff } summary { margin: 0.5rem 0; cursor: pointer }`;
const HEAT_DECADES = 3;
const MOST_OPEN_ROWS = 40;

const escape = (text: string): string => text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

function table({ columns, rows }: Section): string {
  const classes = columns.map((column) => (isNumeric(column, rows) ? ' class="number"' : ''));
  const line = (tag: string, cells: string[]) =>
    `<tr>${cells.map((cell, i) => `<${tag}${classes[i]}>${escape(cell)}</${tag}>`).join('')}</tr>`;
  const body = rows.map((row) =>
    line(
      'td',
      columns.map((column) => cellText(column, row)),
    ),
  );
  const html = `<div><table>${line(
    'th',
    columns.map(({ title }) => title),
  )}\n${body.join('\n')}</table></div>`;
  return rows.length > MOST_OPEN_ROWS ? `<details><summary>All ${rows.length} rows</summary>${html}</details>` : html;
}

function heatMap(all: readonly Sensitivity[]): string {
  const rows = all.filter(({ layer }) => layer !== undefined);
  const groups = LAYER_GROUPS.filter((group) => rows.some((row) => row.group === group));
  const layers = [...new Set(rows.map(({ layer }) => layer!))].sort((a, b) => a - b);
  const worst = Math.max(Number.MIN_VALUE, ...rows.map(({ meanKL = 0 }) => meanKL));
  const cell = (layer: number, group: string) => {
    const { meanKL } = rows.find((row) => row.layer === layer && row.group === group)!;
    const heat = meanKL === undefined ? 1 : Math.max(0, 1 + Math.log10(meanKL / worst) / HEAT_DECADES) ** 2;
    const colours = `background: hsl(15 80% ${(98 - 62 * heat).toFixed(0)}%); color: ${heat > 0.75 ? '#fff' : '#000'}`;
    return `<td style="${colours}">${meanKL?.toExponential(1) ?? 'not finite'}</td>`;
  };
  const lines = layers.map(
    (layer) => `<tr><th>${layer}</th>${groups.map((group) => cell(layer, group)).join('')}</tr>`,
  );
  return `<p>Mean KL with one matrix quantized. Darker is worse.</p>
<div><table class="heat"><tr><th>layer</th>${groups.map((group) => `<th>${group}</th>`).join('')}</tr>\n${lines.join('\n')}</table></div>`;
}

function headroomPlot(all: readonly Headroom[]): string {
  const rows = all.filter(({ layer }) => layer !== undefined);
  const [left, right, top, bottom] = [60, 700, 30, 270];
  const decades = Math.max(5, Math.ceil(Math.log10(Math.max(...rows.map(({ largest }) => largest)))));
  const x = (layer: number) => left + ((layer + 0.5) / rows.length) * (right - left);
  const y = (value: number) => bottom - (Math.log10(Math.max(value, 1)) / decades) * (bottom - top);
  const label = (atX: number, atY: number, anchor: string, text: string | number, fill = '#444') =>
    `<text x="${atX}" y="${atY}" text-anchor="${anchor}" fill="${fill}">${text}</text>`;
  const rule = (value: number, style: string) =>
    `<line x1="${left}" x2="${right}" y1="${y(value)}" y2="${y(value)}" ${style}/>`;
  const series = (key: 'largest' | 'largestResidual', colour: string, radius: number) =>
    `<polyline fill="none" stroke="${colour}" points="${rows.map((row) => [x(row.layer!), y(row[key])].join()).join(' ')}"/>` +
    rows
      .map(
        (row) =>
          `<circle cx="${x(row.layer!)}" cy="${y(row[key])}" r="${radius}" fill="${colour}"><title>layer ${row.layer}: ${describeNumber(row[key])}</title></circle>`,
      )
      .join('');
  const limit = (value: number, text: string) =>
    rule(value, 'stroke="#b3261e" stroke-dasharray="5 4"') + label(right, y(value) - 4, 'end', text, '#b3261e');
  return [
    '<svg viewBox="0 0 720 310" role="img" aria-label="The largest activation of each layer, against the limits of half floats">',
    ...Array.from(
      { length: decades + 1 },
      (_, power) => rule(10 ** power, 'stroke="#e2e2e2"') + label(left - 6, y(10 ** power) + 4, 'end', 10 ** power),
    ),
    ...rows
      .filter((_, i) => i % Math.ceil(rows.length / 16) === 0)
      .map(({ layer }) => label(x(layer!), bottom + 16, 'middle', layer!)),
    label((left + right) / 2, bottom + 34, 'middle', 'layer'),
    limit(65504, 'the largest half'),
    limit(256, 'a square overflows'),
    series('largest', '#2f62d0', 4.5) + label(left, 14, 'start', '● largest result of any operation', '#2f62d0'),
    series('largestResidual', '#c77700', 2.5) + label(left + 230, 14, 'start', '● residual stream', '#c77700'),
    '</svg>',
  ].join('\n');
}

export function reportHtml(report: NumericsReport): string {
  const charts: Partial<Record<Section['key'], () => string>> = {
    byLayer: () => heatMap(report.byLayer!),
    headroom: () => headroomPlot(report.headroom),
  };
  const sections = sectionsOf(report).map(
    (section) => `<h2>${escape(section.title)}</h2>\n${charts[section.key]?.() ?? ''}\n${table(section)}`,
  );
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>nibblekit numerics</title>
<link rel="icon" href="data:,">
<style>${STYLE}</style>
<h1>${escape(titleOf(report))}</h1>
${sections.join('\n')}
</html>`;
}
