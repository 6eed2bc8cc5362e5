import { type Cases, crossed, type Named } from '../../../oracle/cases/cases.js';
import { LARGE, MODEL_TOKENS, stretched } from '../../../oracle/cases/large.js';
import { BY_LENGTH, type LengthShape } from '../../../oracle/cases/shapes.js';
import { add, type Args } from './reference.js';

/** b has `length` elements, and a has `repeats` times as many. */
export type RepeatedShape = LengthShape & { repeats: number };

const REPEATED_CASES: Named<RepeatedShape>[] = [
  ['a repeated row', { repeats: 4, length: 64 }],
  ['a ragged repeated row', { repeats: 5, length: 67 }],
  ['a repeated element', { repeats: 71, length: 1 }],
];

/** The same for mul. */
export const ARITHMETIC = {
  parameters: ['a', 'b'],
  simplest: { repeats: 1, length: 1 },
  sizes: ['repeats', 'length'],
  hard: [...BY_LENGTH.hard, ...REPEATED_CASES],
  edges: [...crossed<RepeatedShape>(BY_LENGTH.edges, [{}, { repeats: 3 }]), ['no rows', { repeats: 0, length: 8 }]],
  large: [
    ...BY_LENGTH.large,
    ...stretched<RepeatedShape>([{ repeats: 3, length: 5 }], { repeats: LARGE.tokens, length: LARGE.width }),
  ],
  ofModel: ({ hiddenSize }) =>
    MODEL_TOKENS.flatMap((tokens) => [{ length: tokens * hiddenSize }, { repeats: tokens, length: hiddenSize }]),
  build: ({ repeats, length, large }, data): Args => [
    data.uniform(repeats * length, large ? 1000 : 1),
    data.uniform(length),
  ],
  dimensions: ({ repeats, length }) => ({ a: repeats === 1 ? [length] : [repeats, length] }),
  batched: ['a'],
  query: ({ repeats, length }) => ({ length: repeats * length, cols: length }),
  logical: ({ repeats, length }) => ({ core: repeats * length }),
  bench: BY_LENGTH.bench,
} satisfies Partial<Cases<RepeatedShape, Args>>;

export const addCases: Cases<RepeatedShape, Args, typeof add> = {
  reference: add,
  ...ARITHMETIC,
};
