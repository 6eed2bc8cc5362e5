import type { Cases } from '../../../oracle/cases/cases.js';
import { GELU_SHAPES, geluInputs, geluOps, type GeluShape } from '../gelu/cases.js';
import { type Args, geglu, mistakes } from './reference.js';

export const gegluCases: Cases<GeluShape, Args, typeof geglu> = {
  reference: geglu,
  mistakes,
  parameters: ['gate', 'up', 'options'],
  ...GELU_SHAPES,
  build: (shape, data) => [geluInputs(shape, data), data.uniform(shape.length, 2), { approximate: shape.approximate }],
  batched: ['gate', 'up'],
  logical: (shape) => ({ core: geluOps(shape) + shape.length }),
};
