import { type Cases, crossed } from '../../../oracle/cases/cases.js';
import type { CaseData } from '../../../oracle/cases/data.js';
import { BY_LENGTH, type LengthShape } from '../../../oracle/cases/shapes.js';
import { type Approximation, type Args, gelu, mistakes } from './reference.js';

export type GeluShape = LengthShape & { approximate: Approximation };

const FORMS: Partial<GeluShape>[] = [{}, { approximate: 'tanh' }];

/** The same for geglu. Large values overflow the exponential inside a tanh, and their cubes overflow f16. */
export const GELU_SHAPES = {
  ...BY_LENGTH,
  simplest: { length: 1, approximate: 'none' },
  hard: crossed<GeluShape>(BY_LENGTH.hard, FORMS),
  edges: crossed<GeluShape>(BY_LENGTH.edges, FORMS),
  large: crossed<GeluShape>(BY_LENGTH.large, FORMS),
  query: ({ length, approximate }) => ({ length, approximate }),
} satisfies Partial<Cases<GeluShape>>;

export const geluInputs = ({ length, large }: GeluShape, data: CaseData): Float32Array =>
  data.uniform(length, large ? 100 : 5);

export const geluOps = ({ length, approximate }: GeluShape): number => length * (approximate === 'tanh' ? 9 : 5);

export const geluCases: Cases<GeluShape, Args, typeof gelu> = {
  reference: gelu,
  mistakes,
  parameters: ['x', 'options'],
  ...GELU_SHAPES,
  build: (shape, data) => [geluInputs(shape, data), { approximate: shape.approximate }],
  batched: ['x'],
  logical: (shape) => ({ core: geluOps(shape) }),
};
