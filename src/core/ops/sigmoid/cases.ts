import type { Cases } from '../../../oracle/cases/cases.js';
import { BY_LENGTH, type LengthShape } from '../../../oracle/cases/shapes.js';
import { type Args, mistakes, sigmoid } from './reference.js';

export const sigmoidCases: Cases<LengthShape, Args, typeof sigmoid> = {
  reference: sigmoid,
  mistakes,
  parameters: ['x'],
  ...BY_LENGTH,
  build: ({ length, large }, data) => [data.uniform(length, large ? 2 * data.overflowingScore : 6)],
  batched: ['x'],
  logical: ({ length }) => ({ core: 3 * length }),
};
