import { type Cases, crossed, REST } from '../../../oracle/cases/cases.js';
import { LARGE, MODEL_TOKENS, stretched } from '../../../oracle/cases/large.js';
import { headsOfWidth } from '../../../oracle/cases/shapes.js';
import { frequenciesOf } from '../rope-table/reference.js';
import { type Args, mistakes, rope } from './reference.js';

type RopeShape = {
  tokens: number;
  heads: number;
  headDim: number;
  position: number;
  rotaryDim?: number;
  interleaved?: boolean;
  positions?: boolean;
  /** Rows are [a, b, a, b], or [a, a, b, b] for 'neighbours'. */
  wideTable?: boolean | 'neighbours';
};

export const ropeCases: Cases<RopeShape, Args, typeof rope> = {
  reference: rope,
  mistakes,
  parameters: ['x', 'table', 'options'],
  simplest: { tokens: 1, heads: 1, headDim: 2, position: 0 },
  sizes: ['tokens', 'heads', 'headDim', 'position'],
  hard: crossed<RopeShape>(
    [
      ['ordinary', { tokens: 8, heads: 4, headDim: 64 }],
      ['one token', { tokens: 1, heads: 3, headDim: 128, position: 17 }],
      ['odd pair count', { tokens: 3, heads: 3, headDim: 10, position: 5 }],
      ['partial rotation', { tokens: 3, heads: 2, headDim: 80, rotaryDim: 32, position: 9 }],
      ['positions in any order', { tokens: 7, heads: 2, headDim: 16, position: 40, positions: true }],
      ['a table rotaryDim wide', { tokens: 3, heads: 2, headDim: 16, position: 6, wideTable: true }],
      ['late positions', { tokens: 3, heads: 2, headDim: 8, position: 2 ** 15 + 1 }],
    ],
    [{}, { interleaved: true }],
  ),
  edges: crossed<RopeShape>(
    [
      ['an odd head', { tokens: 1, heads: 3, headDim: 15, rotaryDim: 10 }],
      ['a table that repeats neighbours', { tokens: 4, heads: 2, headDim: 12, wideTable: 'neighbours' }],
      [
        'a table that repeats neighbours',
        { tokens: 5, heads: 1, headDim: 64, position: 9, positions: true, wideTable: 'neighbours' },
      ],
    ],
    [{}, { interleaved: true }],
  ),
  isValid: ({ headDim, rotaryDim = headDim }) => rotaryDim % 2 === 0 && rotaryDim <= headDim,
  large: stretched<RopeShape>(
    [
      {},
      { interleaved: true },
      { positions: true, wideTable: true },
      { interleaved: true, positions: true, rotaryDim: 4 },
    ].map((options) => ({ tokens: 3, heads: 2, headDim: options.rotaryDim ? 6 : 4, position: 5, ...options })),
    { tokens: LARGE.tokens, heads: LARGE.heads, headDim: LARGE.headDim, position: LARGE.vocabulary },
  ),
  ofModel: ({ heads, kvHeads, headDim }) =>
    MODEL_TOKENS.flatMap((tokens) =>
      [heads, kvHeads].map((count) => ({ tokens, heads: count, headDim, position: 2048 })),
    ),
  cost: ({ tokens, heads, headDim, position }) => ({ elements: Math.max(tokens * heads, position + tokens) * headDim }),
  build(shape, data) {
    const { tokens, heads, headDim, position, rotaryDim = headDim, interleaved = false } = shape;
    const length = position + tokens;
    const frequencies = frequenciesOf({ rotaryDim, length });
    const width = shape.wideTable ? rotaryDim : frequencies.length;
    const pairAt = (i: number) => (shape.wideTable === 'neighbours' ? i >> 1 : i) % frequencies.length;
    const tabulate = (wave: (angle: number) => number) =>
      data.array(length * width, (i) => wave(Math.floor(i / width) * frequencies[pairAt(i)]));
    const where = shape.positions
      ? { positions: Int32Array.from({ length: tokens }, () => data.integer(0, length - 1)) }
      : { position };
    return [
      data.uniform(tokens * heads * headDim),
      { rotaryDim, length, cos: tabulate(Math.cos), sin: tabulate(Math.sin) },
      { heads, headDim, interleaved, ...where },
    ];
  },
  dimensions: ({ tokens, heads, headDim, position }) => ({
    x: [REST, heads, headDim],
    'table.cos': [position + tokens, REST],
    'table.sin': [position + tokens, REST],
  }),
  batched: ['x', 'options.positions'],
  query: ({ tokens, heads, headDim, rotaryDim, interleaved }) => ({ tokens, heads, headDim, rotaryDim, interleaved }),
  logical: ({ tokens, heads, headDim, rotaryDim = headDim }) => ({ core: 3 * tokens * heads * rotaryDim }),
  bench: {
    uses: ['m', 'k'],
    shape({ m, k }) {
      const { heads, headDim } = headsOfWidth(k);
      return { tokens: m, heads, headDim, rotaryDim: headDim - (headDim % 2) };
    },
  },
};
