import type { RopeTable } from '../../index.js';
import { type Cases, crossed } from '../../../oracle/cases/cases.js';
import type { CaseData } from '../../../oracle/cases/data.js';
import { LARGE, stretched } from '../../../oracle/cases/large.js';
import { type Args, mistakes, type RopeScaling, ropeTable } from './reference.js';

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

export const ropeTableCases: Cases<TableShape, Args, typeof ropeTable> = {
  reference: ropeTable,
  mistakes,
  parameters: ['options'],
  simplest: { rotaryDim: 2, length: 1, base: 10000 },
  sizes: ['rotaryDim', 'length'],
  hard: [
    ['ordinary', { rotaryDim: 64, length: 32 }],
    ['odd pair count', { rotaryDim: 10, length: 33, base: 500000 }],
    ['late positions', { rotaryDim: 6, length: 16384 }],
    ...crossed<TableShape>(
      [['scaling', { rotaryDim: 32, length: 128 }]],
      (Object.keys(SCALINGS) as TableShape['scaling'][]).map((scaling) => ({ scaling })),
    ),
  ],
  isValid: ({ rotaryDim }) => rotaryDim % 2 === 0,
  large: [
    ...stretched<TableShape>(
      [{ length: 9 }, { length: 9, base: 500000, scaling: 'llama3' }, { length: 9, scaling: 'yarn' }],
      { rotaryDim: LARGE.headDim },
    ),
    ...stretched<TableShape>(
      [
        { rotaryDim: 4, base: 500000 },
        { rotaryDim: 2, scaling: 'linear' },
      ],
      { length: LARGE.vocabulary },
    ),
  ],
  ofModel: ({ headDim }) => [{ rotaryDim: headDim, length: 2048 }],
  build: ({ rotaryDim, length, base, scaling }, data) => [
    { rotaryDim, length, base, ...(scaling && { scaling: SCALINGS[scaling](rotaryDim / 2, data) }) },
  ],
  takesOut: false,
  contents: (_, { cos, sin }: RopeTable) => ({ cos: cos.data.slice(), sin: sin.data.slice() }),
  query: ({ rotaryDim, length }) => ({ rotaryDim, length }),
  logical: ({ rotaryDim, length }) => ({ core: 1.5 * rotaryDim * length }),
  bench: { uses: ['n'], shape: ({ n }) => ({ rotaryDim: 64, length: n }) },
};
