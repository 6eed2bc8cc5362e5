// Each case of a run by its operations per byte, in the colour of the roof that it is under.
import { dot, line, plot, text } from '@observablehq/plot';
import { activationsOf } from '../../tools/bench/baseline.js';
import { figure } from '../../common/table.js';
import { type BenchReport, type BenchRow, gigaOpsOf } from '../../tools/bench/report.js';
import { intensityOf, ISSUES, issueOf, type Roofs, roofsOf } from '../../tools/bench/roofs.js';
import { element } from '../dom.js';
import { titleOf } from './comparison.js';

/** Fixed, so that a symbol or a colour means the same in every run. */
const SYMBOLS = {
  'int8-block': 'circle',
  'int8-row': 'square',
  f32: 'triangle',
  dense: 'diamond',
  attention: 'star',
  other: 'cross',
} as const;
const COLOURS: Record<keyof typeof ISSUES, string> = {
  byte16: '#3b7ddd',
  byte32: '#a45bd6',
  narrowDot: '#3b7ddd',
  short: '#d6457f',
  wideDot: '#d97b00',
  float: '#2a9d68',
};

function kindOf(row: BenchRow): keyof typeof SYMBOLS {
  if (row.op === 'attention') return 'attention';
  return row.route.startsWith('dense') ? 'dense' : (activationsOf(row) ?? 'other');
}

function labelOf(row: BenchRow, roofs: Roofs): string {
  const issue = issueOf(row);
  const reading = intensityOf(row) * roofs.cache;
  const [roof, name] = reading < roofs[issue] ? [reading, 'reading the cache'] : [roofs[issue], ISSUES[issue]];
  const share = ((100 * gigaOpsOf(row)) / roof).toFixed(0);
  return `${titleOf(row)} ${row.shape}: ${figure(gigaOpsOf(row))} GOP/s, ${share}% of its roof of ${figure(roof)} (${name})`;
}

function chartOf(rows: readonly BenchRow[], roofs: Roofs, width: number) {
  const [left, right] = [Math.min(0.5, ...rows.map(intensityOf)) / 2, Math.max(32, ...rows.map(intensityOf)) * 2];
  const issues = [...new Set(rows.map(issueOf))].sort((a, b) => roofs[b] - roofs[a]);
  const top = roofs[issues[0]];
  const reads = ['cache', 'memory'] as const;
  const [lowest, highest] = [
    Math.min(left * roofs.memory, ...rows.map(gigaOpsOf)),
    Math.max(top, ...rows.map(gigaOpsOf)),
  ];
  return plot({
    width,
    height: Math.min(420, width),
    style: { fontSize: '12px' },
    marginTop: 28,
    marginBottom: 44,
    x: { type: 'log', domain: [left, right], label: 'operations per byte', grid: true, tickFormat: '~g' },
    y: { type: 'log', domain: [lowest / 1.5, highest * 1.5], label: 'logical GOP/s', grid: true, tickFormat: '~g' },
    symbol: { legend: true, domain: Object.keys(SYMBOLS), range: Object.values(SYMBOLS) },
    marks: [
      issues.map((issue) =>
        line(
          [
            [roofs[issue] / roofs.cache, roofs[issue]],
            [right, roofs[issue]],
          ],
          { stroke: COLOURS[issue], clip: true },
        ),
      ),
      reads.map((read) => [
        line(
          [
            [left, left * roofs[read]],
            [top / roofs[read], top],
          ],
          { strokeOpacity: 0.45, clip: true },
        ),
        text([[left, left * roofs[read]]], { text: [read], textAnchor: 'start', dx: 8, dy: 6 }),
      ]),
      dot(rows, { x: intensityOf, y: gigaOpsOf, fill: (row: BenchRow) => COLOURS[issueOf(row)], symbol: kindOf, r: 5 }),
    ],
  });
}

/** Roofs may lie too close together to be labelled in the chart. */
function keyOf(rows: readonly BenchRow[], roofs: Roofs): HTMLElement {
  const key = element('p', { className: 'note' }, 'Roofs: ');
  for (const issue of new Set(rows.map(issueOf))) {
    const swatch = element('span', { ariaHidden: 'true' }, '▬\u00a0');
    swatch.style.color = COLOURS[issue];
    key.append(swatch, `${ISSUES[issue]} ${figure(roofs[issue])} GOP/s; `);
  }
  key.append(`reading ${figure(roofs.cache)} GB/s from the cache, and ${figure(roofs.memory)} from memory.`);
  return key;
}

const noRoofline = (reason: string) => [
  element('p', { className: 'note' }, `This run has no roofline, since ${reason}.`),
];

/** A point is chosen by focus, by a tap or pointer near it, or from a list, which also reaches those that overlap. */
export function roofline({ rows: all, limits, device }: BenchReport, width: number): Node[] {
  const rows = all.filter(({ logicalOps, ms }) => logicalOps > 0 && ms > 0);
  if (!limits) return noRoofline('only this page measures the limits of a device');
  if (rows.length === 0) return noRoofline('its cases do no arithmetic');
  const roofs = roofsOf(limits, device);
  if (!(['cache', 'memory', ...rows.map(issueOf)] as const).every((name) => roofs[name] > 0)) {
    return noRoofline('one of its limits was not measured. Its Repeat button measures them again');
  }
  const chart = chartOf(rows, roofs, width);
  const points = [...chart.querySelectorAll<SVGElement>('[aria-label=dot] path')];
  const label = element('p', { id: 'point' });
  const list = element(
    'select',
    { ariaLabel: 'The point to describe' },
    ...rows.map((row) => new Option(`${titleOf(row)} ${row.shape}`)),
  );
  const choose = (chosen: number) => {
    points.forEach((point, i) => point.classList.toggle('chosen', i === chosen));
    label.textContent = points[chosen].ariaLabel;
    list.selectedIndex = chosen;
  };
  points.forEach((point, i) =>
    Object.assign(point, { tabIndex: 0, role: 'img', ariaLabel: labelOf(rows[i], roofs), onfocus: () => choose(i) }),
  );
  list.onchange = () => choose(list.selectedIndex);
  const { ownerSVGElement: frame } = points[0];
  frame!.onpointerdown = frame!.onpointermove = ({ clientX, clientY }) => {
    const distances = points.map((point) => {
      const box = point.getBoundingClientRect();
      return Math.hypot(box.x + box.width / 2 - clientX, box.y + box.height / 2 - clientY);
    });
    choose(distances.indexOf(Math.min(...distances)));
  };
  choose(0);
  return [chart, list, label, keyOf(rows, roofs)];
}
