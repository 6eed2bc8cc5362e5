// Weight matrices, read one row at a time: weight = (code - zeroPoint) * scale + offset.
import { checkInteger, checkLength, checkObject, tagOf } from '../../common/arguments.js';
import { type BlockQuantized, blocksPerRow, checkBlockQuantized } from '../../encodings/block-quantized.js';
import { fieldAt, zeroPointAt } from '../../encodings/codes.js';
import { type Expected, Outputs } from '../expected.js';
import { arrayOf, type Numbers, readNumbers, readWeightRows } from '../inputs.js';

export interface DenseMatrix {
  rows: number;
  cols: number;
  data: Float32Array;
  /** `data` is [cols, rows]. */
  transposed?: boolean;
}

export type Weights = BlockQuantized | DenseMatrix;

export const isQuantized = (w: Weights): w is BlockQuantized => 'scales' in w || tagOf(w.data) === 'Uint8Array';

export interface WeightRow {
  values: Float64Array;
  /** |zeroPoint * scale| + |offset| of each weight: the parts that cancel if a kernel multiplies the formula out. */
  shifts: Float64Array;
}

function denseReader(name: string, w: DenseMatrix): (row: number) => WeightRow {
  const [rows, cols] = [checkInteger(`${name}.rows`, w.rows, 0), checkInteger(`${name}.cols`, w.cols, 1)];
  const data = arrayOf(`${name}.data`, w.data);
  checkLength(`${name}.data`, data.length, rows * cols, 'rows × cols');
  const shifts = new Float64Array(cols);
  const byRows = readWeightRows(`${name}.data`, data, cols, w.transposed);
  return (row) => ({ values: byRows[row], shifts });
}

function quantizedReader(name: string, q: BlockQuantized): (row: number) => WeightRow {
  checkBlockQuantized(name, q);
  const blocks = blocksPerRow(q);
  const scales = readNumbers(`${name}.scales`, q.scales as Numbers);
  const codesPerRow = blocks * q.blockSize;
  const blockOf = q.groupIndex ?? Int32Array.from({ length: q.cols }, (_, col) => col / q.blockSize);
  const [values, shifts, zeroPoints] = [q.cols, q.cols, blocks].map((length) => new Float64Array(length));
  return (row) => {
    for (let block = 0; block < blocks; block++) zeroPoints[block] = zeroPointAt(q, row, block);
    for (let col = 0; col < q.cols; col++) {
      const block = blockOf[col];
      const scale = scales[row * blocks + block];
      const offset = q.offsets?.[row * blocks + block] ?? 0;
      values[col] = (fieldAt(q.data, row * codesPerRow + col, q.bits) - zeroPoints[block]) * scale + offset;
      shifts[col] = Math.abs(zeroPoints[block] * scale) + Math.abs(offset);
    }
    return { values, shifts };
  };
}

/** A row that it gives is valid until the next is read. */
export function rowReader(name: string, w: Weights): (row: number) => WeightRow {
  checkObject(name, w);
  if (!('data' in (w as object))) {
    throw new TypeError(`${name} must be plain data, as given to pack, got an object without data`);
  }
  return isQuantized(w) ? quantizedReader(name, w) : denseReader(name, w);
}

/** The scale, the difference, the product and the sum each round once. */
const WEIGHT_ROUNDINGS = 4;

/** The chosen rows, as a kernel that only decodes them must give them. */
export function readRowsAt(read: (row: number) => WeightRow, w: Weights, rows: readonly number[]): Expected {
  const outputs = new Outputs([rows.length, w.cols]);
  // A scale that underflows is multiplied by a code.
  const underflow = isQuantized(w) ? 2 ** w.bits : 1;
  rows.forEach((row, i) => {
    const { values, shifts } = read(row);
    values.forEach((value, col) => {
      const size = Math.abs(value);
      outputs.set(i * w.cols + col, value, size, WEIGHT_ROUNDINGS * (size + shifts[col]), 0, underflow);
    });
  });
  return outputs.expected;
}
