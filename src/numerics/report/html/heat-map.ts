// Each matrix's harm as a colour: a row for each layer, between the embedding and the head.
import { LAYER_GROUPS } from '../../../llm/weights.js';
import type { Sensitivity } from '../../index.js';
import { type Markup, markup } from './markup.js';

/** From no harm to the worst. Each is given the text colour that reads on it. */
const SHADES = ['#fff7ec', '#fee0b6', '#fdb87a', '#f5864f', '#c93a22', '#7f0a0a'];
const FIRST_DARK_SHADE = 4;

export const HEAT_STYLE = SHADES.map(
  (colour, i) => `.shade${i} { background: ${colour}; color: ${i < FIRST_DARK_SHADE ? '#000' : '#fff'} }`,
).join('\n');

const klOf = ({ meanKL }: Sensitivity): number => meanKL ?? Infinity;

/** Where each shade but the first begins: the steps of 1, 3, 10, 30 that lie just below the worst finite KL. */
function stepsBelow(worst: number): number[] {
  const step = (i: number) => Number(`${i % 2 === 0 ? 1 : 3}e${Math.floor(i / 2)}`);
  const decade = 2 * Math.floor(Math.log10(worst));
  const top = step(decade + 1) <= worst ? decade + 1 : decade;
  return SHADES.slice(1).map((_, i, { length }) => step(top - length + 1 + i));
}

export function heatMap(rows: readonly Sensitivity[]): Markup {
  const groups = LAYER_GROUPS.filter((group) => rows.some((row) => row.group === group));
  const layers = [...new Set(rows.flatMap(({ layer }) => layer ?? []))].sort((a, b) => a - b);
  const worst = Math.max(...rows.map(klOf));
  const steps = stepsBelow(Math.max(0, ...rows.map(klOf).filter(Number.isFinite)) || 1);
  const cell = (row: Sensitivity | undefined, span = 1) => {
    if (!row) return markup`<td></td>`;
    const shade = steps.filter((step) => klOf(row) >= step).length;
    const classes = `shade${shade}${klOf(row) === worst && worst > 0 ? ' worst' : ''}`;
    const text = row.meanKL === 0 ? '0' : (row.meanKL?.toExponential(1) ?? 'NaN');
    return markup`<td class="${classes}" colspan="${span}" title="${row.name}">${span > 1 && `${row.name}: `}${text}</td>`;
  };
  const outside = (group: string, title: string) =>
    rows
      .filter((row) => row.group === group)
      .map((row) => markup`<tr><th scope="row">${title}</th>${cell(row, Math.max(groups.length, 2))}</tr>\n`);
  const lines = layers.map((layer) => {
    const cells = groups.map((group) => cell(rows.find((row) => row.layer === layer && row.group === group)));
    return markup`<tr><th scope="row">${layer}</th>${cells}</tr>\n`;
  });
  const key = SHADES.map(
    (_, i) => markup`<li class="shade${i}">${i === 0 ? '<' : '≥'} ${steps[Math.max(i - 1, 0)].toExponential(0)}</li>`,
  );
  return markup`<figure>
<figcaption>Mean KL with only that matrix quantized. The worst has a frame. 1e-3 is 0.001.</figcaption>
<ul class="key" aria-label="Key to the colours">${key}</ul>
<table class="heat">
<tr><th scope="col">layer</th>${groups.map((group) => markup`<th scope="col">${group}</th>`)}</tr>
${outside('embedding', 'first')}${lines}${outside('lm_head', 'last')}</table>
</figure>`;
}
