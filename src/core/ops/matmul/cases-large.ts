// Matmul at the sizes of real models, and on inputs whose sums are exact.
//
// In those, x is ±1 and most weights are 0, with the others ±1 or ±2. The terms of an output then add up, in magnitude,
// to an integer that the precision holds, so every partial sum is exact in any order. Each column has a weight that is
// not 0 in some row, so none can be dropped unseen.
import { blocksPerRow } from '../../../encodings/block-quantized.js';
import { packCodes, packZeroPoints } from '../../../encodings/codes.js';
import type { Tolerance } from '../../../oracle/bounds.js';
import { crossed, type ModelSizes, type Named } from '../../../oracle/cases/cases.js';
import type { CaseData } from '../../../oracle/cases/data.js';
import { LARGE, MODEL_TOKENS, SHORT_SUM, stretched } from '../../../oracle/cases/large.js';
import type { Weights } from '../../../oracle/weights/read.js';
import { isDense } from '../../../oracle/weights/samples.js';
import type { MatmulShape } from './cases.js';

type Variant = Partial<MatmulShape>;

const INT8_BLOCK = { activations: 'int8-block' } as const;
const INT8_ROW = { activations: 'int8-row' } as const;
const EVERY_PLANE: Variant = { zeroPoints: 'packed', halfScales: true, offsets: true };

/** Kernels choose their path by M and by the format, and may decline a format, so each of those comes with a bias. */
const ONE_ROW: Variant[] = [{}, INT8_BLOCK, { zeroPoints: 'packed' }, { bits: 32 }, INT8_ROW, { bits: 8 }];
const MANY_ROWS: Variant[] = [
  {},
  { zeroPoints: 'packed' },
  INT8_BLOCK,
  { ...INT8_ROW, zeroPoints: 'packed' },
  { bits: 32 },
  { bits: 8, zeroPoints: 'packed' },
  { ...INT8_BLOCK, ...EVERY_PLANE },
  { bits: 2, blockSize: 128, zeroPoints: 'float' },
  { groupIndex: true },
];
const sized = (variants: Variant[], sizes: Variant): Variant[] =>
  variants.map((variant) => ({ ...sizes, bias: true, ...variant }));

export const LARGE_PRODUCTS: Named<MatmulShape>[] = [
  ...stretched<MatmulShape>(sized(MANY_ROWS, { rows: 4, cols: 64 }), { m: LARGE.tokens }),
  ...stretched<MatmulShape>([...sized(ONE_ROW, { m: 1, rows: 4 }), ...sized(MANY_ROWS, { m: 3, rows: 4 })], {
    cols: LARGE.width,
  }),
  ...stretched<MatmulShape>([...sized(ONE_ROW.slice(4), { m: 1, cols: 32 }), ...sized(MANY_ROWS, { m: 2, cols: 36 })], {
    rows: LARGE.width,
  }),
  ...stretched<MatmulShape>(sized(ONE_ROW.slice(0, 4), { m: 1, cols: 8 }), { rows: LARGE.vocabulary }),
  ...crossed<MatmulShape>(
    [
      ['many whole tiles', { m: 64, rows: 128, cols: 256, bias: true }],
      ['many partial tiles', { m: 133, rows: 69, cols: 300, bias: true }],
      ['many partial tiles', { m: 261, rows: 277, cols: 32, bias: true }],
    ],
    [{}, INT8_BLOCK, { bits: 32 }],
  ),
];

export function productsOfModel({
  hiddenSize,
  feedForwardSize,
  heads,
  kvHeads,
  headDim,
  vocabSize,
}: ModelSizes): Variant[] {
  const layers = [
    [heads * headDim, hiddenSize],
    [kvHeads * headDim, hiddenSize],
    [hiddenSize, heads * headDim],
    [feedForwardSize, hiddenSize],
    [hiddenSize, feedForwardSize],
  ].flatMap(([rows, cols]) => MODEL_TOKENS.map((m) => ({ m, rows, cols })));
  return [...layers, { m: 1, rows: vocabSize, cols: hiddenSize }].flatMap((sizes) => [
    sizes,
    { ...sizes, ...INT8_BLOCK },
  ]);
}

const LARGEST_BIAS = 15;

/** `sparse` is the most weights of a row that are not 0. bf16 holds every integer up to 256, and f16 up to 2048. */
export function sparseProduct(shape: MatmulShape, { precision, accumulate }: Required<Tolerance>): Variant | undefined {
  if (shape.cols <= SHORT_SUM || shape.x || shape.weights) return undefined;
  const sparse = precision === 'bf16' || accumulate === 'bf16' ? 120 : 1000;
  return { sparse, rows: Math.max(shape.rows, Math.ceil(shape.cols / sparse)) };
}

/**
 * An int8 route divides to get a scale of 1, which a GPU need not do exactly. And a kernel may sum x · code over a block
 * before it takes the zero point off, which with large codes or blocks is sure to be exact only in f32.
 */
export function ruleOfProduct(shape: MatmulShape, { accumulate }: Required<Tolerance>): 'equality' | 'f32' | undefined {
  const hasLargeBlockSums = !isDense(shape) && (shape.blockSize > 32 || (shape.bits === 8 && !shape.zeroPoints));
  if (!shape.sparse || (hasLargeBlockSums && accumulate !== 'f32')) return undefined;
  return shape.activations === 'f32' ? 'equality' : 'f32';
}

const rowScaleColumn = (cols: number): number => 2 * Math.floor(0.45 * cols);

/** The two columns of each block, or of the row, whose activations make an int8 scale 1. Their weights are 0. */
function setsScale({ activations, cols, blockSize }: MatmulShape, col: number): boolean {
  if (activations === 'int8-row') return col - (col % 2) === rowScaleColumn(cols);
  return activations === 'int8-block' && col % blockSize < 2;
}

/** Neighbours cancel, but for one pair in eight. So block sums stay small, and yet a wrong zero point shows. */
function sparseActivations(shape: MatmulShape, data: CaseData): Float32Array {
  const { m, cols, bits, zeroPoints, activations } = shape;
  const alwaysCancel = bits === 8 && !zeroPoints;
  let previous = 0;
  return data.array(m * cols, (i) => {
    const col = i % cols;
    if (setsScale(shape, col)) return col % 2 === 0 ? 127 : activations === 'int8-row' ? -128 : -127;
    return (previous = col % 2 === 0 ? data.sign() : col % 16 === 7 && !alwaysCancel ? previous : -previous);
  });
}

function sparseWeights(shape: MatmulShape, data: CaseData): Weights {
  const { rows, cols, bits, blockSize, sparse = cols } = shape;
  const period = Math.ceil(cols / sparse);
  const step = (row: number, col: number) =>
    (cols - 1 - col) % period === row % period && !setsScale(shape, col) ? data.sign() : 0;
  if (bits === 32) return { rows, cols, data: data.array(rows * cols, (i) => step(Math.floor(i / cols), i % cols)) };

  const format = { rows, cols, bits, blockSize };
  const blocks = blocksPerRow(format);
  // The activations that set a row's scale do not cancel, and in bf16 only a power of two multiplies them exactly.
  const setsRowScale = (i: number) =>
    shape.activations === 'int8-row' && i % blocks === Math.floor(rowScaleColumn(cols) / blockSize);
  const zeros = data.array(rows * blocks, (i) =>
    !shape.zeroPoints ? 2 ** (bits - 1) : setsRowScale(i) ? 1 : data.integer(1, Math.min(9, 2 ** bits - 2)),
  );
  const scales = data.array(rows * blocks, () => data.sign() * data.integer(1, 2));
  // Some blocks have their codes raised by 1, and an offset that takes them down again.
  const raised = data.array(rows * blocks, (i) => (shape.offsets && !setsRowScale(i) ? data.integer(0, 1) : 0));
  const codeOfZero = (i: number) => zeros[i] + raised[i];
  return {
    ...format,
    data: packCodes(format, (row, col) => codeOfZero(row * blocks + Math.floor(col / blockSize)) + step(row, col)),
    scales: shape.halfScales ? data.halves(rows * blocks, (i) => scales[i]) : scales,
    ...(shape.offsets && { offsets: raised.map((by, i) => by && -scales[i]) }),
    ...(shape.zeroPoints && {
      zeroPoints:
        shape.zeroPoints === 'packed' ? packZeroPoints(format, (row, block) => zeros[row * blocks + block]) : zeros,
    }),
  };
}

export const buildSparse = (shape: MatmulShape, data: CaseData) => ({
  x: sparseActivations(shape, data),
  w: sparseWeights(shape, data),
  bias: data.array(shape.rows, () => data.sign() * data.integer(1, LARGEST_BIAS)),
});
