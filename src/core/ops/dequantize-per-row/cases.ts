import { type Cases, REST } from '../../../oracle/cases/cases.js';
import { BY_ROWS } from '../../../oracle/cases/shapes.js';
import { CODE_CASES, type CodesShape, LARGE_CODES, SIMPLEST_CODES } from '../qparams/cases.js';
import { zeroPointsOf } from '../quantize-per-row/cases.js';
import { type Args, dequantizePerRow, mistakes } from './reference.js';

export const dequantizePerRowCases: Cases<CodesShape, Args, typeof dequantizePerRow> = {
  reference: dequantizePerRow,
  mistakes,
  parameters: ['codes', 'p'],
  ...BY_ROWS,
  simplest: SIMPLEST_CODES,
  hard: CODE_CASES,
  large: LARGE_CODES,
  build(shape, data) {
    const bytes = data.bytes(shape.rows * shape.cols);
    const scales = data.array(shape.rows, () => data.between(0.01, 0.1));
    return [shape.range === 'uint8' ? bytes : new Int8Array(bytes), { scales, zeroPoints: zeroPointsOf(shape, data) }];
  },
  dimensions: ({ cols }) => ({ codes: [REST, cols] }),
  batched: ['codes', 'p.scales', 'p.zeroPoints'],
  logical: ({ rows, cols }) => ({ core: 2 * rows * cols }),
};
