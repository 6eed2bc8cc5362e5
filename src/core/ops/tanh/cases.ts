import type { Cases } from '../../../oracle/cases/cases.js';
import { BY_LENGTH, type LengthShape } from '../../../oracle/cases/shapes.js';
import { type Args, mistakes, tanh } from './reference.js';

export const tanhCases: Cases<LengthShape, Args, typeof tanh> = {
  reference: tanh,
  mistakes,
  parameters: ['x'],
  ...BY_LENGTH,
  build: ({ length, large }, data) => [data.uniform(length, large ? 2 * data.overflowingScore : 3)],
  batched: ['x'],
  logical: ({ length }) => ({ core: length }),
};
