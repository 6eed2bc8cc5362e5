import type { Cases, Named } from '../../../oracle/cases/cases.js';
import { LARGE, stretched } from '../../../oracle/cases/large.js';
import { type Args, batchMatmul, type Sizes } from './reference.js';

type Shape = Sizes & { batch: number };

export const batchMatmulCases: Cases<Shape, Args, typeof batchMatmul> = {
  reference: batchMatmul,
  parameters: ['a', 'b', 'options'],
  simplest: { batch: 1, m: 1, k: 1, n: 1 },
  sizes: ['batch', 'm', 'k', 'n'],
  hard: [
    ['ordinary', { batch: 3, m: 8, k: 16, n: 32 }],
    ['ragged sizes', { batch: 4, m: 5, k: 13, n: 19 }],
    ['one row', { batch: 3, k: 32, n: 35 }],
    ['an outer product', { batch: 2, m: 7, n: 9 }],
  ],
  edges: [
    ...Array.from({ length: 18 }, (_, i): Named<Shape> => ['tails', { batch: 2, m: 1 + (i % 4), k: 3, n: i + 1 }]),
    ['no products', { batch: 0 }],
  ],
  large: stretched<Shape>([{ m: 3, k: 4, n: 5 }], { batch: LARGE.heads, m: LARGE.tokens, n: LARGE.keys }),
  cost: ({ batch, m, k, n }) => ({ elements: batch * Math.max(m * k, k * n, m * n), terms: batch * m * k * n }),
  build: ({ batch, m, k, n }, data) => [data.uniform(batch * m * k), data.uniform(batch * k * n), { m, k, n }],
  dimensions: ({ batch, m, k, n }) => ({ a: [batch, m, k], b: [batch, k, n] }),
  batched: ['a', 'b'],
  query: ({ batch, m, k, n }) => ({ batch, m, k, n }),
  logical: ({ batch, m, k, n }) => ({ core: 2 * batch * m * k * n }),
  bench: { uses: ['m', 'n', 'k'], shape: ({ m, n, k }) => ({ m, n, k }) },
};
