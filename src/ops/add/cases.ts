import type { Cases } from '../../reference/cases/cases.js';
import { BY_LENGTH, type LengthShape } from '../../reference/cases/shapes.js';
import { add, type Args } from './reference.js';

export const addCases: Cases<LengthShape, Args, typeof add> = {
  reference: add,
  parameters: ['a', 'b'],
  ...BY_LENGTH,
  build: ({ length, large }, data) => [data.uniform(length, large ? 1000 : 1), data.uniform(length)],
  batched: ['a', 'b'],
  logical: ({ length }) => ({ core: length }),
};
