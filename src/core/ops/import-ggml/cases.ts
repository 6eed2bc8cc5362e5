import { type Cases, crossed, type Named, REST } from '../../../oracle/cases/cases.js';
import { LARGE } from '../../../oracle/cases/large.js';
import { GGML_TYPES, type GgmlType } from '../../../oracle/weights/ggml.js';
import { buildGgmlBlocks } from '../../../oracle/weights/samples.js';
import { type Args, importGgml } from './reference.js';

type GgmlShape = { type: GgmlType; rows: number; blocks: number; subnormalScales?: boolean };

/** How many scales and minimums in a block of each type are stored as products. */
const PRODUCTS: Partial<Record<GgmlType, number>> = { Q4_K: 16, Q5_K: 16, Q6_K: 16 };

export const importGgmlCases: Cases<GgmlShape, Args, typeof importGgml> = {
  reference: importGgml,
  parameters: ['type', 'bytes', 'options'],
  simplest: { type: 'Q4_0', rows: 1, blocks: 1 },
  sizes: ['rows', 'blocks'],
  hard: crossed<GgmlShape>(
    [
      ['odd block count', { rows: 3, blocks: 3 }],
      ['subnormal scales', { rows: 2, blocks: 2, subnormalScales: true }],
    ],
    (Object.keys(GGML_TYPES) as GgmlType[]).map((type) => ({ type })),
  ),
  large: [
    ...(Object.keys(GGML_TYPES) as GgmlType[]).map((type): Named<GgmlShape> => [
      'large blocks',
      { type, blocks: Math.ceil(LARGE.width[0] / GGML_TYPES[type].values) },
    ]),
    ['large rows', { rows: LARGE.width[0] }],
  ],
  build: ({ type, rows, blocks, subnormalScales }, data) => [
    type,
    buildGgmlBlocks(type, rows * blocks, data, subnormalScales),
    { rows, cols: blocks * GGML_TYPES[type].values },
  ],
  dimensions: ({ rows }) => ({ bytes: [rows, REST] }),
  takesOut: false,
  query: ({ type, rows, blocks }) => ({ type, rows, cols: blocks * GGML_TYPES[type].values }),
  logical: ({ type, rows, blocks }) => ({ core: (PRODUCTS[type] ?? 0) * rows * blocks }),
  bench: {
    uses: ['n', 'k', 'bits'],
    types: Object.keys(GGML_TYPES),
    shape: ({ n, k, type }) => ({ type: type as GgmlType, rows: n, blocks: k / GGML_TYPES[type as GgmlType].values }),
  },
};
