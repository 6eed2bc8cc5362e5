// ONNX int4 and uint4 matrices, as DequantizeLinear and GatherBlockQuantized take them: (code - zeroPoint) * scale.
// The flattened tensor is packed two to a byte, low nibble first, so a row of odd length ends in the middle of a byte.
import { checkChoice, checkInteger, checkLength, checkOptions, wrongType } from '../../common/arguments.js';
import { blocksPerRow, type BlockQuantized } from '../../encodings/block-quantized.js';
import { codeAt, fieldAt, packFields, zeroPointAt } from '../../encodings/codes.js';
import {
  checkArray,
  checkExportable,
  checkScales,
  isCode,
  pickScales,
  type Scales,
  toBlockQuantized,
} from './grouped-matrix.js';

export interface OnnxInt4 {
  type: 'int4' | 'uint4';
  shape: readonly [number, number];
  data: Uint8Array;
  /** In blocks: `shape` with the number of blocks on `axis`. Otherwise one for each index of `axis`, or one in all. */
  scales: Scales;
  /** Of `type` and packed like `data`, one for each scale. The default is 0. */
  zeroPoints?: Uint8Array;
  /** The attributes `axis` and `block_size`, with their defaults of 1 and 0 (no blocks). */
  axis?: number;
  blockSize?: number;
}

/** Flipping the top bit turns two's complement into "value + 8", and back. */
const signBitOf = (type: OnnxInt4['type']): number => (checkChoice('type', type, ['int4', 'uint4']) === 'int4' ? 8 : 0);
const readAxis = (axis: number): number => (checkInteger('axis', axis, -2, 1) + 2) % 2;

function checkPacked(name: string, bytes: Uint8Array, count: number, formula: string): void {
  checkArray(name, bytes, 'Uint8Array');
  checkLength(name, bytes.length, Math.ceil(count / 2), `half of ${formula}`);
}

/**
 * A scale always covers part of a row of the result. So the result is the tensor's transpose if blocks run along axis
 * 0, or if there are no blocks and `axis` is 1: the two ways to quantize the [K, N] weights of a MatMul.
 */
export function importOnnxInt4(tensor: OnnxInt4): BlockQuantized {
  checkOptions(tensor, ['type', 'shape', 'data', 'scales', 'zeroPoints', 'axis', 'blockSize'], 'tensor');
  const { shape, data, scales, zeroPoints, blockSize = 0 } = tensor;
  const [signBit, axis] = [signBitOf(tensor.type), readAxis(tensor.axis ?? 1)];
  if (shape?.length !== 2) throw wrongType('shape', 'the two sizes of a matrix', shape);
  shape.forEach((size, i) => checkInteger(`shape[${i}]`, size, 1));
  const isBlocked = checkInteger('blockSize', blockSize, 0) > 0;
  const isTransposed = axis === (isBlocked ? 0 : 1);
  const [rows, cols] = isTransposed ? [shape[1], shape[0]] : shape;
  const groups = Math.ceil(cols / (blockSize || cols));

  checkPacked('data', data, rows * cols, 'the elements');
  checkScales('scales', scales);
  const isPerTensor = !isBlocked && scales.length === 1;
  const formula = isBlocked ? 'shape, with the number of blocks on axis' : 'shape[axis], or 1';
  if (!isPerTensor) checkLength('scales', scales.length, rows * groups, formula);
  if (zeroPoints !== undefined) checkPacked('zeroPoints', zeroPoints, scales.length, 'the scales');

  const indexIn = (width: number) => (row: number, col: number) =>
    isTransposed ? col * rows + row : row * width + col;
  const [codeIndex, scaleIndex] = [indexIn(cols), isPerTensor ? () => 0 : indexIn(groups)];
  return toBlockQuantized(
    {
      rows,
      cols,
      bits: 4,
      groupSize: blockSize || cols,
      code: (row, col) => fieldAt(data, codeIndex(row, col), 4) ^ signBit,
      scales,
      scaleIndex,
      zeroPoint: (row, group) => (zeroPoints ? fieldAt(zeroPoints, scaleIndex(row, group), 4) : 0) ^ signBit,
    },
    'blockSize',
  );
}

/** A blocked tensor: [rows, cols] for `axis` 1, and its transpose for `axis` 0. */
export function exportOnnxInt4(
  q: BlockQuantized,
  options: { type?: OnnxInt4['type']; axis?: number } = {},
): OnnxInt4 & { axis: number; blockSize: number } {
  checkExportable(q, 'an ONNX tensor', [4]);
  const { type = 'int4' } = checkOptions(options, ['type', 'axis']);
  const [signBit, axis, blocks] = [signBitOf(type), readAxis(options.axis ?? 1), blocksPerRow(q)];
  const shapeOf = (width: number): [number, number] => (axis === 0 ? [width, q.rows] : [q.rows, width]);
  const oriented = (value: (row: number, col: number) => number) => (i: number, j: number) =>
    axis === 0 ? value(j, i) : value(i, j);
  const pack = (width: number, value: (row: number, col: number) => number) => {
    const [rows, cols] = shapeOf(width);
    return packFields({ rows, cols, bits: 4 }, cols, oriented(value));
  };

  const zeroPoints = pack(blocks, (row, block) => {
    const zeroPoint = zeroPointAt(q, row, block);
    if (!isCode(zeroPoint, 4))
      throw new RangeError(`q.zeroPoints must be whole numbers from 0 to 15, got ${zeroPoint}`);
    return zeroPoint ^ signBit;
  });
  const scaleIndex = oriented((row, block) => row * blocks + block);
  return {
    type,
    shape: shapeOf(q.cols),
    data: pack(q.cols, (row, col) => codeAt(q, row, col) ^ signBit),
    scales: pickScales(q.scales, shapeOf(blocks), scaleIndex),
    ...(zeroPoints.some(Boolean) && { zeroPoints }),
    axis,
    blockSize: q.blockSize,
  };
}
