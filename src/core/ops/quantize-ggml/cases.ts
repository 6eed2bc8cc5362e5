import { ENCODINGS, QUANTIZER_TYPES, type QuantizerType } from '../../../encodings/ggml-encodings.js';
import { type Cases, crossed, REST } from '../../../oracle/cases/cases.js';
import type { CaseData, Pattern } from '../../../oracle/cases/data.js';
import { LARGE, stretched } from '../../../oracle/cases/large.js';
import { type Args, quantizeGgml } from './reference.js';

type GgmlShape = { ggmlType: QuantizerType; rows: number; blocks: number; weighted?: boolean; w?: Pattern | 'levels' };

const colsOf = ({ ggmlType, blocks }: GgmlShape): number => blocks * ENCODINGS[ggmlType].values;
const TYPES = QUANTIZER_TYPES.map((ggmlType) => ({ ggmlType }));

/**
 * Weights that Q4_0 holds exactly, with its lowest level and a 1 in each block, so that no search can have a tie. Only those of
 * no importance lie off the levels, and would pull the scale away if they counted.
 */
function onLevels(rows: number, cols: number, data: CaseData): [w: Float32Array, importance: Float32Array] {
  const importance = data.array(cols, (col) => (col % 32 < 2 ? 1 : data.integer(0, 1)));
  let scale = 0;
  const w = data.array(rows * cols, (i) => {
    if (i % 32 === 0) scale = data.sign() * 2 ** data.integer(-6, -2);
    return scale * ([-8, 1][i % 32] ?? data.integer(-7, 6) + (importance[i % cols] ? 0 : 0.25));
  });
  return [w, importance];
}

export const quantizeGgmlCases: Cases<GgmlShape, Args, typeof quantizeGgml> = {
  reference: quantizeGgml,
  parameters: ['w', 'options'],
  simplest: { ggmlType: 'Q4_0', rows: 1, blocks: 1 },
  sizes: ['rows', 'blocks'],
  // These are few and small, since a right search may break a near tie the other way.
  hard: crossed<GgmlShape>(
    [['weighted', { rows: 2, weighted: true }]],
    [{}, { ggmlType: 'IQ4_NL' }, { ggmlType: 'Q5_1' }],
  ),
  edges: [
    ...crossed<GgmlShape>(
      [
        ['every type', { rows: 3, blocks: 2, weighted: true }],
        ['zero rows', { rows: 2, w: 'zero-rows' }],
        ['rows of one sign', { rows: 2, w: 'one-sided' }],
      ],
      TYPES,
    ),
    ['outliers', { rows: 2, blocks: 2, w: 'outliers' }],
    ['no rows', { rows: 0 }],
  ],
  large: stretched<GgmlShape>([{ weighted: true, w: 'levels' }], { rows: [1061], blocks: [LARGE.width[1] / 32] }),
  build(shape, data) {
    const cols = colsOf(shape);
    const { ggmlType } = shape;
    if (shape.w === 'levels') {
      const [w, importance] = onLevels(shape.rows, cols, data);
      return [w, { ggmlType, cols, importance }];
    }
    const importance = shape.weighted && { importance: data.array(cols, () => 2 ** data.between(-4, 4)) };
    return [data.rows(shape.rows, cols, shape.w), { ggmlType, cols, ...importance }];
  },
  dimensions: (shape) => ({ w: [REST, colsOf(shape)] }),
  batched: ['w'],
  query: (shape) => ({ rows: shape.rows, cols: colsOf(shape), ggmlType: shape.ggmlType }),
  logical: (shape) => ({ core: 2 * shape.rows * colsOf(shape) }),
  bench: {
    uses: ['n', 'k', 'bits'],
    types: QUANTIZER_TYPES,
    shape({ n, k, type }) {
      const ggmlType = type as QuantizerType;
      return { ggmlType, rows: n, blocks: k / ENCODINGS[ggmlType].values, weighted: true };
    },
  },
};
