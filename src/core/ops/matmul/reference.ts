import { checkLength, checkOptions } from '../../../common/arguments.js';
import { independentErrors, Sum } from '../../../oracle/error-model.js';
import { type Expected, Outputs } from '../../../oracle/expected.js';
import { type IgnoresOut, type Numbers, readNumbers, readRows } from '../../../oracle/inputs.js';
import { type Mistakes, withValues } from '../../../oracle/mistake.js';
import { misreadings } from '../../../oracle/weights/mistakes.js';
import { isQuantized, rowReader, type Weights } from '../../../oracle/weights/read.js';
import { plainWeights, type StoredWeights } from '../../../oracle/weights/stored.js';
import { type Dialect, otherDialects } from '../qparams/reference.js';
import { type ActivationOptions, type Activations, seenRows } from './reference-activations.js';

export interface MatmulOptions extends ActivationOptions, IgnoresOut {
  bias?: Numbers;
}

/** The activation, the scale, the weight, their product and the result each round once. */
const TERM_ROUNDINGS = 5;
/** The activation's scale, and the product with it. */
const INT8_ROUNDINGS = 2;

const perBlock = (values: Float64Array, blockSize: number, measure: (block: Float64Array) => number): number[] =>
  Array.from({ length: Math.ceil(values.length / blockSize) }, (_, block) =>
    measure(values.subarray(block * blockSize, (block + 1) * blockSize)),
  );

function keepLargestOfEachBlock(values: Float64Array, blockSize: number, largest: Float64Array): void {
  for (let block = 0, col = 0; block < largest.length; block++) {
    let most = 0;
    for (const end = Math.min(col + blockSize, values.length); col < end; col++) most = Math.max(most, values[col]);
    largest[block] = most;
  }
}

/**
 * A right kernel may sum x * code and take zeroPoint * sum(x) off afterwards, or dequantize as code * scale + constant.
 * Both halves then round at their own size, however small their difference is.
 */
function zeroPointError(shifts: Float64Array, activationSums: number[], blockSize: number): number {
  let [total, squares] = [0, 0];
  for (let block = 0; block < shifts.length; block++) {
    const size = shifts[block] * activationSums[block];
    total += size;
    squares += size * size;
  }
  return 2 * total + independentErrors(blockSize) * Math.sqrt(squares);
}

export function matmul(x: Numbers, stored: StoredWeights, options: MatmulOptions = {}): Expected {
  const w = plainWeights('w', stored);
  checkOptions(options, ['activations', 'dialect', 'perTensor', 'bias', 'codes', 'qparams', 'out']);
  const readWeights = rowReader('w', w);
  const bias = options.bias === undefined ? undefined : readNumbers('bias', options.bias);
  if (bias) checkLength('bias', bias.length, w.rows, 'w.rows');
  const blockSize = isQuantized(w) ? Math.min(w.blockSize, w.cols) : w.cols;
  const inputs = seenRows(readRows('x', x, w.cols, 'w.cols'), w, options).map((row) => ({
    ...row,
    magnitude: Sum.of(row.values).magnitude,
    blockSums: perBlock(row.values, blockSize, (block) => Sum.of(block).reach),
  }));
  const isInt8 = (options.activations ?? 'f32') !== 'f32';
  const roundings = TERM_ROUNDINGS + (isInt8 ? INT8_ROUNDINGS : 0);

  const outputs = new Outputs([inputs.length, w.rows], w.cols + (bias ? 1 : 0));
  const shifts = new Float64Array(Math.ceil(w.cols / blockSize));
  for (let n = 0; n < w.rows; n++) {
    const weights = readWeights(n);
    keepLargestOfEachBlock(weights.shifts, blockSize, shifts);
    const weightSum = Sum.of(weights.values);
    // Likewise, the activations' zero point may come off at the end, times the sum of the weights.
    const errorPerShift = (roundings + independentErrors(shifts.length)) * weightSum.reach;
    // A product, a weight or an activation may underflow; an activation's scale is then multiplied by a code.
    const underflow = w.cols + weightSum.magnitude * (isInt8 ? 255 : 1);
    inputs.forEach((input, m) => {
      const sum = Sum.ofProducts(input.values, weights.values);
      if (bias) sum.add(bias[n]);
      const cancelled = zeroPointError(shifts, input.blockSums, blockSize) + input.shift * errorPerShift;
      const rounding = roundings * sum.magnitude + cancelled;
      outputs.set(m * w.rows + n, sum.value, sum.magnitude, rounding, sum.error, underflow + input.magnitude);
    });
  }
  return outputs.expected;
}

/** What a backend is called with. */
export type Args = [
  x: Float32Array,
  w: Weights,
  options: { activations: Activations; dialect?: Dialect; perTensor?: boolean; bias?: Float32Array },
];

/** The activations are quantized whole, and then the products from column `end` on are left out. */
function withoutColumnsFrom(end: number, ...[x, w, options]: Args) {
  if (end >= w.cols) return false;
  const rows = seenRows(readRows('x', x, w.cols, 'w.cols'), w, options);
  const tail = matmul(
    rows.flatMap(({ values }) => [...values.fill(0, 0, end)]),
    w,
  ).values;
  return withValues(matmul(x, w, options), (want, i) => want - tail[i]);
}

const droppedRemainders = Object.fromEntries(
  [2, 4, 8, 16].map((step) => [
    `dropped tail: columns past the last multiple of ${step} are left out`,
    (...[x, w, options]: Args) => withoutColumnsFrom(w.cols - (w.cols % step), x, w, options),
  ]),
);

export const mistakes: Mistakes<Args> = {
  'dropped bias': (x, w, options) => options.bias && matmul(x, w, { ...options, bias: undefined }),
  'the bias is added twice': (x, w, { bias, ...options }) =>
    bias && matmul(x, w, { ...options, bias: bias.map((term) => 2 * term) }),
  ...misreadings<Args>(
    (_, w) => w,
    (q, x, _, options) => matmul(x, q, options),
  ),
  ...droppedRemainders,
  'dropped tail: the columns of a partial last block are left out': (x, w, options) =>
    isQuantized(w) && withoutColumnsFrom(w.cols - (w.cols % w.blockSize), x, w, options),
  'the padding of the last block is multiplied with the next row of x': (x, w, options) => {
    if (!isQuantized(w) || w.groupIndex) return false;
    const cols = Math.ceil(w.cols / w.blockSize) * w.blockSize;
    const length = (x.length / w.cols) * cols;
    const overrun = Float32Array.from({ length }, (_, i) => x[Math.floor(i / cols) * w.cols + (i % cols)] ?? 0);
    return matmul(overrun, { ...w, cols }, options);
  },
  'the activations are not quantized': (x, w, { activations, bias }) => activations !== 'f32' && matmul(x, w, { bias }),
  'the activations are quantized per block': (x, w, { bias }) =>
    isQuantized(w) && matmul(x, w, { bias, activations: 'int8-block' }),
  'the activations are quantized per row': (x, w, { activations, bias }) =>
    activations !== 'int8-row' && isQuantized(w) && matmul(x, w, { bias, activations: 'int8-row' }),
  ...otherDialects<Args>(
    (dialect, x, w, options) => options.activations === 'int8-row' && matmul(x, w, { ...options, dialect }),
  ),
};
