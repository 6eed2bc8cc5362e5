import type { Cases } from '../../../oracle/cases/cases.js';
import { BY_LENGTH, type LengthShape } from '../../../oracle/cases/shapes.js';
import { type Args, mistakes, swiglu } from './reference.js';

export const swigluCases: Cases<LengthShape, Args, typeof swiglu> = {
  reference: swiglu,
  mistakes,
  parameters: ['gate', 'up'],
  ...BY_LENGTH,
  build: ({ length, large }, data) => [
    data.uniform(length, large ? 2 * data.overflowingScore : 6),
    data.uniform(length, 2),
  ],
  batched: ['gate', 'up'],
  logical: ({ length }) => ({ core: 4 * length }),
};
