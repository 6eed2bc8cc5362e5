// The matrix that `nibblekit audit` runs when it is given no other.
import { GGML_TYPES, type GgmlType } from '../formats/ggml.js';
import type { Shapes, WeightShape } from '../index.js';
import { DIALECTS } from '../ops/qparams/op.js';
import { ELEMENT_TYPES } from '../runtime/elements.js';
import type { AuditCase, Data } from './calls.js';

type Product = Partial<Shapes['matmul']>;

const DECODE_AND_PREFILL = [1, 16];
const QUANTIZED: Product[] = [{ activations: 'f32' }, { activations: 'int8-block' }, { activations: 'int8-row' }];
const EVERY_KIND: Product[] = [...QUANTIZED, { bits: 32 }];

/** Each variant on each kind of product, for one row and for many unless it sets M. */
function products(group: string, variants: Product[], kinds = EVERY_KIND, data?: Data): AuditCase[] {
  return variants.flatMap((variant) =>
    (variant.m === undefined ? DECODE_AND_PREFILL : [variant.m]).flatMap((m) =>
      kinds.map((kind): AuditCase => ({
        op: 'matmul',
        group,
        shape: { m, rows: 32, cols: 64, ...variant, ...kind },
        data,
      })),
    ),
  );
}

const each = <Key extends keyof Product>(key: Key, values: Product[Key][], rest?: Product): Product[] =>
  values.map((value) => ({ ...rest, [key]: value }));

const MATMULS = [
  ...products('aligned', [{}, { rows: 64, cols: 2048 }]),
  ...products('bit widths', each('bits', [2, 8]), QUANTIZED),
  ...products('block sizes', each('blockSize', [16, 48, 128, 1024], { cols: 1024 }), QUANTIZED),
  ...products('bias and tails', [
    { m: 6, bias: true },
    { rows: 19, bias: true },
    { m: 13, rows: 33, cols: 65, bias: true },
  ]),
  ...products('partial K blocks', each('cols', [1, 33, 49, 65, 200], { blockSize: 64 }), QUANTIZED),
  ...products('zero points', [...each('zeroPoints', ['packed', 'float'], { cols: 300 }), { offsets: true }], QUANTIZED),
  ...products('zero points', [{ zeroPoints: 'float', offsets: true, blockSize: 48, cols: 600, bits: 8 }], QUANTIZED),
  ...products('group index', [{ groupIndex: true }, { groupIndex: true, zeroPoints: 'float', offsets: true }], [{}]),
  ...products('dialects', each('dialect', [...DIALECTS]), [{ activations: 'int8-row' }]),
  ...products('zero activation blocks', [{ cols: 128 }, { cols: 32 }], EVERY_KIND, { zeroBlocks: true }),
  ...products('half scales', [{ cols: 96 }], QUANTIZED, { matched: 'f16' }),
  ...products('the same scales as floats', [{ cols: 96 }], QUANTIZED, { matched: 'f32' }),
  ...products('tile boundaries in M', each('m', [2, 3, 11, 12, 13, 256, 257])),
  ...products('tile boundaries in N', each('rows', [3, 4, 5, 7, 8, 9, 15, 16, 17], { bias: true })),
  ...products(
    'tile boundaries in K',
    each('cols', [7, 8, 9, 15, 16, 17, 31, 32, 33, 255, 256, 257, 512, 513, 896, 897]),
  ),
  ...products('empty outputs', [{ m: 0, bias: true }, { rows: 0 }]),
];

const FORMATS: Omit<WeightShape, 'rows'>[] = [
  { cols: 64 },
  { cols: 77, bits: 2, blockSize: 16, zeroPoints: 'packed' },
  { cols: 130, bits: 8, blockSize: 64, zeroPoints: 'float', offsets: true },
  { cols: 70, groupIndex: true, zeroPoints: 'float' },
];
const DENSE = { cols: 21, bits: 32 } as const;
const ROWS = [
  { rows: 4, cols: 64 },
  { rows: 3, cols: 37 },
  { rows: 1, cols: 1 },
  { rows: 0, cols: 8 },
];
const HEADS = { heads: 6, kvHeads: 2, headDim: 64 };

const casesOf = <Op extends AuditCase['op']>(op: Op, shapes: Shapes[Op][], data?: Data) =>
  shapes.map((shape) => ({ op, group: 'other operations', shape, data }) as AuditCase);

export const FIXED_CASES: AuditCase[] = [
  ...MATMULS,
  ...casesOf(
    'quantizeBlocks',
    ROWS.flatMap((shape) => [shape, { ...shape, bits: 8, blockSize: 16, symmetric: true }]),
  ),
  ...casesOf(
    'dequantizeBlocks',
    FORMATS.flatMap((format) => [
      { rows: 19, ...format, halfScales: true },
      { rows: 16, ...format, packed: true },
    ]),
  ),
  ...casesOf('dequantizeBlocks', [{ rows: 3, ...DENSE, packed: true }]),
  ...casesOf(
    'importGgml',
    (Object.keys(GGML_TYPES) as GgmlType[]).map((type) => ({ type, rows: 3, cols: 512 })),
  ),
  ...casesOf('pack', [
    { rows: 5, ...DENSE },
    ...FORMATS.flatMap((format) => [
      { rows: 32, ...format },
      { rows: 19, ...format, halfScales: true },
    ]),
  ]),
  ...casesOf(
    'gather',
    [...FORMATS, DENSE].map((format) => ({ count: 5, ...format })),
  ),
  ...casesOf(
    'chooseQParamsPerRow',
    ROWS.flatMap((shape) => DIALECTS.map((dialect) => ({ ...shape, dialect }))),
  ),
  ...casesOf('quantizePerRow', ROWS),
  ...casesOf('dequantizePerRow', ROWS),
  ...casesOf(
    'rmsNorm',
    ROWS.flatMap((shape) => [shape, { ...shape, residual: true }]),
  ),
  ...casesOf('ropeTable', [
    { rotaryDim: 64, length: 9 },
    { rotaryDim: 6, length: 3 },
  ]),
  ...casesOf(
    'rope',
    [false, true].flatMap((interleaved) => [
      { tokens: 3, heads: 2, headDim: 64, interleaved },
      { tokens: 1, heads: 3, headDim: 15, rotaryDim: 10, interleaved },
    ]),
  ),
  ...casesOf('attention', [
    { queries: 1, keys: 200, ...HEADS },
    { queries: 19, keys: 70, ...HEADS, causal: true },
    { queries: 9, keys: 5, heads: 1, headDim: 23, causal: true },
  ]),
  ...[false, true].flatMap((hiding) =>
    casesOf(
      'attention',
      ([true, 'additive'] as const).map((mask) => ({ queries: 5, keys: 41, ...HEADS, mask })),
      { hiding },
    ),
  ),
  ...casesOf('add', [{ length: 64 }, { length: 37 }]),
  ...casesOf('swiglu', [{ length: 64 }, { length: 37 }]),
  ...casesOf('softmax', ROWS),
  ...casesOf('argmax', ROWS),
  ...casesOf(
    'convert',
    ELEMENT_TYPES.flatMap((from) => ELEMENT_TYPES.map((to) => ({ length: 37, from, to }))),
  ),
];
