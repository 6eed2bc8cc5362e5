import type { Cases } from '../../../oracle/cases/cases.js';
import type { CaseData } from '../../../oracle/cases/data.js';
import { BY_ROWS } from '../../../oracle/cases/shapes.js';
import { CODE_CASES, type CodesShape, LARGE_CODES, RANGES, SIMPLEST_CODES } from '../qparams/cases.js';
import { type Args, mistakes, quantizePerRow } from './reference.js';

export function zeroPointsOf({ rows, range }: CodesShape, data: CaseData): Int32Array {
  return Int32Array.from({ length: rows }, () => data.integer(RANGES[range].qmin, RANGES[range].qmax));
}

type QuantizeShape = CodesShape & { ties?: boolean };

export const quantizePerRowCases: Cases<QuantizeShape, Args, typeof quantizePerRow> = {
  reference: quantizePerRow,
  mistakes,
  parameters: ['x', 'p', 'options'],
  ...BY_ROWS,
  simplest: SIMPLEST_CODES,
  hard: [
    ...CODE_CASES,
    ['4-bit codes', { rows: 4, cols: 64, range: 'int4' }],
    ['ties', { rows: 8, cols: 32, ties: true }],
  ],
  large: LARGE_CODES,
  build(shape, data) {
    const { qmin, qmax } = RANGES[shape.range];
    const zeroPoints = zeroPointsOf(shape, data);
    // A tie is only a tie in every precision if the scale is a power of two.
    const scales = data.array(shape.rows, () =>
      shape.ties ? 2 ** data.integer(-6, 1) : data.step(data.between(0.01, 0.1)),
    );
    const x = data.array(shape.rows * shape.cols, (i) => {
      const row = Math.floor(i / shape.cols);
      const unclampedCode = data.integer(qmin - 8, qmax + 8);
      return (unclampedCode - zeroPoints[row] + (shape.ties ? 0.5 : data.between(-0.1, 0.1))) * scales[row];
    });
    return [x, { scales, zeroPoints }, { qmin, qmax }];
  },
  batched: ['x', 'p.scales', 'p.zeroPoints'],
  logical: ({ rows, cols }) => ({ core: 2 * rows * cols }),
};
