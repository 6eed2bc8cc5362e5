import { dot, line, plot, text } from '@observablehq/plot';
import type { Limits } from '../../bench/limits.js';
import { type BenchRow, figure, gigaOpsOf } from '../../bench/report.js';

const intensityOf = ({ logicalOps, bytes }: BenchRow): number => logicalOps / bytes;

/** Each case by its operations per byte, under the roofs of the device. Issue rates grow with threads; reading may not. */
export function roofline(all: readonly BenchRow[], limits: Limits, threads: number, width: number): Element {
  const rows = all.filter(({ logicalOps }) => logicalOps > 0);
  const [left, right] = [Math.min(0.5, ...rows.map(intensityOf)) / 2, Math.max(32, ...rows.map(intensityOf)) * 2];
  const issues = [
    { name: 'integer dot', rate: threads * limits.narrowDot },
    { name: 'float', rate: threads * limits.float },
  ];
  const top = Math.max(...issues.map(({ rate }) => rate));
  const reads = [
    { name: 'cache', rate: threads * limits.cache },
    { name: 'memory', rate: limits.memory },
  ];
  const roof = (points: number[][]) => line(points, { strokeOpacity: 0.45, clip: true });
  const nameOf = ({ op, route }: BenchRow) => (op === 'matmul' ? route : op);
  const lowest = Math.min(left * limits.memory, ...rows.map(gigaOpsOf));
  return plot({
    width,
    height: Math.min(380, width),
    style: { fontSize: '12px' },
    marginBottom: 40,
    x: { type: 'log', domain: [left, right], label: 'operations per byte', grid: true, tickFormat: '~g' },
    y: { type: 'log', domain: [lowest / 1.5, top * 2], label: 'logical GOP/s', grid: true, tickFormat: '~g' },
    symbol: { legend: true },
    marks: [
      ...issues.map(({ rate }) =>
        roof([
          [rate / reads[0].rate, rate],
          [right, rate],
        ]),
      ),
      ...reads.map(({ rate }) =>
        roof([
          [left, left * rate],
          [top / rate, top],
        ]),
      ),
      text(issues, { x: right, y: 'rate', text: 'name', textAnchor: 'end', dy: -8 }),
      text(reads, {
        x: left,
        y: ({ rate }: { rate: number }) => left * rate,
        text: 'name',
        textAnchor: 'start',
        dx: 8,
        dy: 6,
      }),
      dot(rows, {
        x: intensityOf,
        y: gigaOpsOf,
        fill: nameOf,
        symbol: nameOf,
        r: 5,
        title: (row: BenchRow) => `${nameOf(row)} ${row.shape}: ${figure(gigaOpsOf(row))} GOP/s`,
      }),
    ],
  });
}
