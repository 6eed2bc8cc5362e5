// What the cases of several operations have in common.
import { type Cases, type Named, REST } from './cases.js';
import { LARGE, MODEL_TOKENS, stretched } from './large.js';

export type RowShape = { rows: number; cols: number };

export const ROW_CASES: Named<RowShape>[] = [
  ['ordinary', { rows: 4, cols: 64 }],
  ['ragged rows', { rows: 3, cols: 67 }],
  ['more rows than columns', { rows: 70, cols: 4 }],
  ['long rows', { rows: 2, cols: 1028 }],
];

/** Every remainder of a loop over 16 floats, and both sides of its second turn. */
const TAILS = [...Array.from({ length: 19 }, (_, i) => i + 1), 31, 32, 33, 257];

export const ROW_EDGES: Named<RowShape>[] = [
  ...TAILS.map((cols): Named<RowShape> => ['tails', { rows: 3, cols }]),
  ['no rows', { rows: 0, cols: 8 }],
];

/** For an operation on each row of x. */
export const BY_ROWS = {
  simplest: { rows: 1, cols: 1 },
  sizes: ['rows', 'cols'],
  edges: ROW_EDGES,
  ofModel: ({ hiddenSize }) => MODEL_TOKENS.map((rows) => ({ rows, cols: hiddenSize })),
  dimensions: ({ cols }: RowShape) => ({ x: [REST, cols] }),
  batched: ['x'],
  query: ({ rows, cols }: RowShape) => ({ rows, cols }),
  bench: { uses: ['m', 'k'], shape: ({ m, k }) => ({ rows: m, cols: k }) },
} satisfies Partial<Cases<RowShape>>;

export type LengthShape = { length: number; large?: boolean };

/** For an operation on each element. */
export const BY_LENGTH = {
  simplest: { length: 1 },
  sizes: ['length'],
  hard: [
    ['ordinary', { length: 256 }],
    ['one element', { length: 1 }],
    ['ragged length', { length: 1031 }],
    ['large values', { length: 64, large: true }],
  ],
  edges: [0, ...TAILS].map((length): Named<LengthShape> => ['tails', { length }]),
  large: stretched<LengthShape>([{}], { length: [LARGE.width[0] * 16 + 3] }),
  ofModel: ({ feedForwardSize }) => MODEL_TOKENS.map((tokens) => ({ length: tokens * feedForwardSize })),
  query: ({ length }: LengthShape) => ({ length }),
  bench: { uses: ['m', 'k'], shape: ({ m, k }) => ({ length: m * k }) },
} satisfies Partial<Cases<LengthShape>>;

const HEAD_DIM = 64;

/** Heads of 64 where the width allows, in groups of 3 or 4 where their count allows. */
export function headsOfWidth(width: number) {
  const headDim = width % HEAD_DIM === 0 ? HEAD_DIM : width;
  const heads = width / headDim;
  return { heads, headDim, kvHeads: heads / ([4, 3].find((group) => heads % group === 0) ?? 1) };
}
