// Two limits of half floats, each in a chart with only the values that it applies to.
// Positions across are percentages, so a chart fits any width with no script, and its text keeps its size.
import { LARGEST_HALF } from '../../half.js';
import type { Headroom } from '../../index.js';
import { describeNumber } from '../tables.js';
import { type Markup, markup } from './markup.js';

/** The least half whose square is too large for one. */
export const SQUARE_OVERFLOWS_FROM = 256;

const [TOP, BOTTOM, HEIGHT] = [10, 190, 232];
const MOST_LAYER_TICKS = 8;
const MOST_VALUE_TICKS = 7;

interface Chart {
  caption: string;
  axis: string;
  limit: number;
  /** It stands above the plot, where it covers no point. */
  limitLabel: string;
  points: { layer: number | undefined; value: number; what: string }[];
}

function chart({ caption, axis, limit, limitLabel, points }: Chart): Markup {
  const values = points.map(({ value }) => value).filter((value) => value > 0);
  const low = Math.floor(Math.log10(Math.min(limit / 10, ...values)));
  const high = Math.ceil(Math.log10(Math.max(limit * 3, ...values)));
  const x = (i: number) => `${((100 * (i + 0.5)) / points.length).toFixed(2)}%`;
  const y = (value: number) =>
    Math.round(BOTTOM - (Math.max(Math.log10(value) - low, 0) / (high - low)) * (BOTTOM - TOP));
  const rule = (value: number, kind: string) =>
    markup`<line class="${kind}" x2="100%" y1="${y(value)}" y2="${y(value)}"/>`;
  const grid = Array.from({ length: high - low + 1 }, (_, i) => Number(`1e${low + i}`))
    .filter((_, i, { length }) => i % Math.ceil(length / MOST_VALUE_TICKS) === 0)
    .map((value) => {
      const label = value < 1e-3 || value >= 1e5 ? value.toExponential(0).replace('+', '') : value;
      return markup`${rule(value, 'grid')}<text x="-6" y="${y(value) + 4}" text-anchor="end">${label}</text>`;
    });
  const every = Math.ceil(points.length / MOST_LAYER_TICKS);
  const ticks = points.map(({ layer }, i) => {
    const isShown = layer === undefined || (i % every === 0 && i + every < points.length);
    return isShown && markup`<text x="${x(i)}" y="${BOTTOM + 16}" text-anchor="middle">${layer ?? 'outside'}</text>`;
  });
  const dots = points.map(
    ({ value, what }, i) =>
      markup`<circle class="${value >= limit ? 'over' : 'under'}" cx="${x(i)}" cy="${y(value)}" r="3.5"><title>${what}: ${describeNumber(value)}</title></circle>`,
  );
  return markup`<figure>
<figcaption>${caption}</figcaption>
<div class="chart"><p class="legend">${limitLabel}</p><svg height="${HEIGHT}" role="img" aria-label="${axis}, by layer">
${grid}${ticks}
<text x="50%" y="${HEIGHT - 6}" text-anchor="middle">layer</text>
<text transform="translate(-52 ${(TOP + BOTTOM) / 2}) rotate(-90)" text-anchor="middle">${axis}</text>
${rule(limit, 'limit')}${dots}
</svg></div>
</figure>`;
}

export function headroomCharts(rows: readonly Headroom[]): Markup {
  const place = ({ layer }: Headroom) => (layer === undefined ? 'outside the layers' : `layer ${layer}`);
  return markup`${chart({
    caption: 'The largest result of any operation in each layer. One above the line does not fit a half float.',
    axis: 'largest result (log scale)',
    limit: LARGEST_HALF,
    limitLabel: `${LARGEST_HALF}: the largest half`,
    points: rows.map((row) => ({ layer: row.layer, value: row.largest, what: `${place(row)}, ${row.operation}` })),
  })}
${chart({
  caption:
    'The largest value of the residual stream, which the next norm squares. One above the line overflows only in a norm that keeps its squares in half floats.',
  axis: 'largest residual (log scale)',
  limit: SQUARE_OVERFLOWS_FROM,
  limitLabel: `${SQUARE_OVERFLOWS_FROM}: its square overflows`,
  points: rows.map((row) => ({ layer: row.layer, value: row.largestResidual, what: `${place(row)}, residual` })),
})}`;
}
