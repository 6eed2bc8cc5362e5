// A report as one page that explains itself, with no script and nothing to fetch.
import { cellText, isNumeric } from '../../../common/table.js';
import type { NumericsReport } from '../experiments.js';
import { findingsOf } from './findings.js';
import { headroomCharts } from './headroom-charts.js';
import { heatMap } from './heat-map.js';
import { Markup, markup } from './markup.js';
import { STYLE } from './style.js';
import { termsOf } from './terms.js';
import { type Section, sectionsOf } from '../tables.js';

const MOST_OPEN_ROWS = 12;
/** In a narrow window, each row of a table with more columns than this becomes a card. */
const MOST_NARROW_COLUMNS = 3;

const CHARTS: Partial<Record<Section['key'], (rows: never[]) => Markup>> = {
  byLayer: heatMap,
  fileLayers: heatMap,
  headroom: headroomCharts,
};

function table({ columns: all, rows }: Section, isFolded: boolean): Markup {
  // The heading names the file already.
  const columns = all.filter(({ title }) => title !== 'file');
  const classes = columns.map((column) => (isNumeric(column, rows) ? 'number' : ''));
  const head = columns.map(({ title }, i) => markup`<th scope="col" class="${classes[i]}">${title}</th>`);
  const body = rows.map((row) => {
    const cells = columns.map(
      (column, i) => markup`<td class="${classes[i]}" data-title="${column.title}">${cellText(column, row)}</td>`,
    );
    return markup`<tr>${cells}</tr>\n`;
  });
  const whole = markup`<div class="scroll"><table class="${columns.length > MOST_NARROW_COLUMNS ? 'wide' : ''}">
<thead><tr>${head}</tr></thead><tbody>\n${body}</tbody></table></div>`;
  return isFolded ? markup`<details><summary>The table of all ${rows.length} rows</summary>${whole}</details>` : whole;
}

export function reportHtml(report: NumericsReport): string {
  const sections = sectionsOf(report).map((section) => {
    const chart = CHARTS[section.key]?.(section.rows);
    // The findings have the recipe's note already.
    const note = section.note && section.key !== 'recipe' && markup`<p class="note">${section.note}</p>\n`;
    return markup`<h2>${section.title}</h2>\n${chart}\n${table(section, section.rows.length > MOST_OPEN_ROWS)}\n${note}`;
  });
  return markup`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>nibblekit numerics: ${report.model}</title>
<link rel="icon" href="data:,">
<style>${new Markup(STYLE)}</style>
<h1>What lower precision costs</h1>
<p><strong>${report.model}</strong></p>
<p class="note">Measured by nibblekit on ${report.tokens} tokens of text. KL is the distance from the float model's
predictions: 0 is none, and lower is better. <a href="#terms">All terms</a> are explained at the end.</p>
<h2>Findings</h2>
<ul id="findings">
${findingsOf(report).map(({ topic, text }) => markup`<li><strong>${topic}.</strong> ${text}</li>\n`)}</ul>
${sections}<h2 id="terms">Terms</h2>
<dl>
${termsOf(report).map(([term, meaning]) => markup`<dt>${term}</dt><dd>${meaning}</dd>\n`)}</dl>
</html>`.source;
}
