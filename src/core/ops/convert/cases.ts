import type { Cases, Named } from '../../../oracle/cases/cases.js';
import type { CaseData } from '../../../oracle/cases/data.js';
import { LARGE, stretched } from '../../../oracle/cases/large.js';
import { type Args, convert, ELEMENT_TYPES, type ElementType } from './reference.js';

type ConvertShape = { length: number; from: ElementType; to: ElementType; ordinary?: boolean };

const TIES = [1 + 2 ** -11, 1 + 3 * 2 ** -11, 1 + 2 ** -8, 1 + 3 * 2 ** -8, 2 ** -25, 3 * 2 ** -25, 2.5];
const LIMITS = [65504, 65519, 65520, 127.9, 128, 255.5, 256, 2 ** 31, 3e9, Infinity];
const FLOAT_CORNERS = [...TIES, ...LIMITS].flatMap((value) => [value, -value]).concat(0, NaN);
/** The last would round to bf16 twice, and wrongly, on its way through f32. */
const INTEGER_CORNERS = [2 ** 31 - 1, -(2 ** 31), 128, -129, 256, 2049, 2051, 2 ** 24 + 1, 2 ** 24 + 2 ** 16 + 1];

function sourceOf({ length, from, ordinary }: ConvertShape, data: CaseData): Args[0] {
  const spread = (corners: number[], leastExponent: number) =>
    Array.from({ length }, (_, i) => corners[i] ?? data.sign() * 2 ** data.between(leastExponent, 18));
  if (from === 'f16' && ordinary) return data.halves(length, () => data.between(-1, 1));
  if (from === 'f32') return Float32Array.from(spread(FLOAT_CORNERS, -27));
  if (from === 'i32') return Int32Array.from(spread(INTEGER_CORNERS, 0));
  if (from === 'u8') return data.bytes(length);
  if (from === 'i8') return new Int8Array(data.bytes(length));
  return new Uint16Array(data.bytes(2 * length).buffer);
}

export const convertCases: Cases<ConvertShape, Args, typeof convert> = {
  reference: convert,
  parameters: ['x', 'options'],
  simplest: { length: 1, from: 'f32', to: 'f32' },
  sizes: ['length'],
  hard: ELEMENT_TYPES.flatMap((from) =>
    ELEMENT_TYPES.filter((to) => to !== from).map((to): [string, ConvertShape] => [
      `from ${from}`,
      { length: 259, from, to },
    ]),
  ),
  edges: [
    ...ELEMENT_TYPES.map((type): Named<ConvertShape> => ['a copy', { length: 37, from: type, to: type }]),
    ['several slabs', { length: 100_000, to: 'f16' }],
  ],
  large: stretched<ConvertShape>([{ to: 'f16' }, { from: 'f16' }, { to: 'bf16' }, { from: 'i8' }], {
    length: LARGE.vocabulary,
  }),
  ofModel: ({ hiddenSize }) => [
    { length: 16 * hiddenSize, to: 'f16' },
    { length: 16 * hiddenSize, from: 'f16' },
  ],
  build: (shape, data) => [sourceOf(shape, data), { from: shape.from, to: shape.to }],
  halfType: ({ from }) => (from === 'bf16' ? from : 'f16'),
  batched: ['x'],
  query: ({ length, from, to }) => ({ length, from, to }),
  logical: () => ({ core: 0 }),
  bench: { uses: ['m', 'k'], shape: ({ m, k }) => ({ length: m * k, from: 'f16', ordinary: true }) },
};
