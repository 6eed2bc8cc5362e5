import { frequenciesOf, type RopeScaling } from '../operations/rope.js';
import type { CaseData } from './data.js';
import { crossed, type Family } from './family.js';

const SCALINGS = {
  linear: () => ({ type: 'linear', factor: 4 }),
  yarn: () => ({ type: 'yarn', factor: 4, originalLength: 2048 }),
  'yarn-untruncated': () => ({
    type: 'yarn',
    factor: 32,
    originalLength: 4096,
    attentionFactor: 1.25,
    truncate: false,
  }),
  llama3: () => ({ type: 'llama3', factor: 32, originalLength: 8192, lowFreqFactor: 1, highFreqFactor: 4 }),
  divisors: (pairs, data) => ({ type: 'divisors', divisors: data.array(pairs, () => data.between(1, 8)) }),
} satisfies Record<string, (pairs: number, data: CaseData) => RopeScaling<Float32Array>>;

type TableShape = { rotaryDim: number; length: number; base: number; scaling?: keyof typeof SCALINGS };

export const ropeTable: Family<'ropeTable', TableShape> = {
  simplest: { rotaryDim: 2, length: 1, base: 10000 },
  sizes: ['rotaryDim', 'length'],
  cases: [
    ['ordinary', { rotaryDim: 64, length: 32 }],
    ['odd pair count', { rotaryDim: 10, length: 33, base: 500000 }],
    ['late positions', { rotaryDim: 6, length: 16384 }],
    ...crossed<TableShape>(
      [['scaling', { rotaryDim: 32, length: 128 }]],
      (Object.keys(SCALINGS) as TableShape['scaling'][]).map((scaling) => ({ scaling })),
    ),
  ],
  isValid: ({ rotaryDim }) => rotaryDim % 2 === 0,
  build: ({ rotaryDim, length, base, scaling }, data) => [
    { rotaryDim, length, base, ...(scaling && { scaling: SCALINGS[scaling](rotaryDim / 2, data) }) },
  ],
};

type RopeShape = {
  tokens: number;
  heads: number;
  headDim: number;
  position: number;
  rotaryDim?: number;
  interleaved?: boolean;
  positions?: boolean;
  wideTable?: boolean;
};

export const rope: Family<'rope', RopeShape> = {
  simplest: { tokens: 1, heads: 1, headDim: 2, position: 0 },
  sizes: ['tokens', 'heads', 'headDim', 'position'],
  cases: crossed<RopeShape>(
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
  isValid: ({ headDim, rotaryDim = headDim }) => headDim % 2 === 0 && rotaryDim <= headDim,
  build(shape, data) {
    const { tokens, heads, headDim, position, rotaryDim = headDim, interleaved = false } = shape;
    const length = position + tokens;
    const frequencies = frequenciesOf({ rotaryDim, length });
    const width = shape.wideTable ? rotaryDim : frequencies.length;
    const tabulate = (wave: (angle: number) => number) =>
      data.array(length * width, (i) => wave(Math.floor(i / width) * frequencies[i % frequencies.length]));
    const where = shape.positions
      ? { positions: Int32Array.from({ length: tokens }, () => data.integer(0, length - 1)) }
      : { position };
    return [
      data.uniform(tokens * heads * headDim),
      { rotaryDim, length, cos: tabulate(Math.cos), sin: tabulate(Math.sin) },
      { heads, headDim, interleaved, ...where },
    ];
  },
};
