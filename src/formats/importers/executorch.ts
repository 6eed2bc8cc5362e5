// ExecuTorch's quantized weights. Codes hold value + 2^(bits - 1), and each row starts on a byte.
import {
  checkBoolean,
  checkChoice,
  checkInteger,
  checkLength,
  checkOptions,
  outOfRange,
} from '../../common/arguments.js';
import { blocksPerRow, type BlockQuantized } from '../../encodings/block-quantized.js';
import { codeAt, fieldAt, packFields, zeroPointAt } from '../../encodings/codes.js';
import { floatAt } from '../../encodings/floats.js';
import {
  checkArray,
  checkExportable,
  checkScales,
  pickScales,
  type Scales,
  toBlockQuantized,
} from './grouped-matrix.js';

interface Groups {
  rows: number;
  cols: number;
  /** It divides `cols`. */
  groupSize: number;
}

/** The operands of the Vulkan backend's 4-bit linear layers, with float or int8 activations. */
export interface ExecuTorchLinear extends Groups {
  /** [rows, cols / 2] with cols padded to a multiple of 8, the even column in the low nibble. */
  data: Uint8Array;
  /** [groups, rows], with or without rows padded to a multiple of 8. */
  scales: Scales;
  /** The sum of each group's signed values, laid out like the scales. An import has no need of it. */
  weightSums?: Int32Array;
}

/** The operands of embedding_2bit and embedding_4bit. */
export interface ExecuTorchEmbedding extends Groups {
  bits: 2 | 4;
  /** [rows, cols * bits / 8]. At 4 bits the even column is in the high nibble; at 2, column 0 is in the lowest bits. */
  data: Uint8Array;
  /** [rows, groups]. */
  scales: Scales;
  /** [rows, groups], in signed values. The default is 0. */
  zeroPoints?: Scales;
  /** Vulkan's is_linear_weight: the even column is in the low nibble. */
  linearOrder?: boolean;
}

const paddedTo8 = (size: number): number => 8 * Math.ceil(size / 8);

function countGroups({ rows, cols, groupSize }: Groups): number {
  checkInteger('rows', rows, 0);
  if (checkInteger('cols', cols, 1) % checkInteger('groupSize', groupSize, 1) !== 0) {
    throw outOfRange('groupSize', `a divisor of ${cols} (cols)`, groupSize);
  }
  return cols / groupSize;
}

function groupsOf({ rows, cols, blockSize }: BlockQuantized): Groups {
  const groupSize = Math.min(blockSize, cols);
  if (cols % groupSize !== 0) throw outOfRange('q.cols', `a multiple of ${blockSize} (q.blockSize)`, cols);
  return { rows, cols, groupSize };
}

const zeroPointsOf = (q: BlockQuantized): Float32Array =>
  Float32Array.from(
    { length: q.scales.length },
    (_, i) => zeroPointAt(q, Math.floor(i / blocksPerRow(q)), i % blocksPerRow(q)) - 2 ** (q.bits - 1),
  );

export function importExecuTorchLinear(linear: ExecuTorchLinear): BlockQuantized {
  checkOptions(linear, ['rows', 'cols', 'groupSize', 'data', 'scales', 'weightSums'], 'linear');
  const { rows, cols, groupSize, data, scales } = linear;
  const groups = countGroups(linear);
  checkArray('data', data, 'Uint8Array');
  checkLength('data', data.length, (rows * paddedTo8(cols)) / 2, 'rows × cols / 2, cols padded to a multiple of 8');
  checkScales('scales', scales);
  const width = scales.length === groups * paddedTo8(rows) ? paddedTo8(rows) : rows;
  checkLength('scales', scales.length, groups * width, 'groups × rows, or with rows padded to a multiple of 8');
  return toBlockQuantized(
    {
      rows,
      cols,
      bits: 4,
      groupSize,
      code: (row, col) => fieldAt(data, row * paddedTo8(cols) + col, 4),
      scales,
      scaleIndex: (row, group) => group * width + row,
      zeroPoint: () => 8,
    },
    'groupSize',
  );
}

/** Scales and sums have their rows padded to a multiple of 8, as the shaders read them. */
export function exportExecuTorchLinear(q: BlockQuantized): Required<ExecuTorchLinear> {
  checkExportable(q, "ExecuTorch's linear", [4]);
  if (zeroPointsOf(q).some(Boolean)) {
    throw new RangeError("q.zeroPoints must be absent or all 8: ExecuTorch's linear is symmetric");
  }
  const { rows, cols, groupSize } = groupsOf(q);
  const [groups, width, stride] = [cols / groupSize, paddedTo8(rows), paddedTo8(cols)];
  const weightSums = new Int32Array(groups * width);
  for (let row = 0; row < rows; row++) {
    for (let col = 0; col < cols; col++)
      weightSums[Math.floor(col / groupSize) * width + row] += codeAt(q, row, col) - 8;
  }
  return {
    rows,
    cols,
    groupSize,
    data: packFields({ rows, cols: stride, bits: 4 }, stride, (row, col) => (col < cols ? codeAt(q, row, col) : 8)),
    scales: pickScales(q.scales, [groups, width], (group, row) => (row < rows ? row * groups + group : -1)),
    weightSums,
  };
}

/** What to XOR a column with to find its field. */
function nibbleSwap({ cols, bits }: { cols: number; bits: number }, linearOrder = false): number {
  if ((cols * bits) % 8 !== 0) throw outOfRange('cols', `a multiple of ${8 / bits}, to fill whole bytes`, cols);
  return !checkBoolean('linearOrder', linearOrder) && bits === 4 ? 1 : 0;
}

export function importExecuTorchEmbedding(embedding: ExecuTorchEmbedding): BlockQuantized {
  const keys = ['rows', 'cols', 'groupSize', 'bits', 'data', 'scales', 'zeroPoints', 'linearOrder'] as const;
  const { rows, cols, groupSize, bits, data, scales, zeroPoints } = checkOptions(embedding, keys, 'embedding');
  checkChoice('bits', bits, [2, 4]);
  const [groups, swap] = [countGroups(embedding), nibbleSwap(embedding, embedding.linearOrder)];
  checkArray('data', data, 'Uint8Array');
  checkLength('data', data.length, (rows * cols * bits) / 8, 'rows × cols × bits / 8');
  checkScales('scales', scales);
  checkLength('scales', scales.length, rows * groups, 'rows × groups');
  if (zeroPoints !== undefined) {
    checkScales('zeroPoints', zeroPoints);
    checkLength('zeroPoints', zeroPoints.length, rows * groups, 'rows × groups');
  }
  return toBlockQuantized(
    {
      rows,
      cols,
      bits,
      groupSize,
      code: (row, col) => fieldAt(data, row * cols + (col ^ swap), bits),
      scales,
      scaleIndex: (row, group) => row * groups + group,
      zeroPoint: (row, group) => 2 ** (bits - 1) + (zeroPoints ? floatAt(zeroPoints, row * groups + group) : 0),
    },
    'groupSize',
  );
}

export function exportExecuTorchEmbedding(
  q: BlockQuantized,
  options: { linearOrder?: boolean } = {},
): ExecuTorchEmbedding & { zeroPoints?: Float32Array } {
  checkExportable(q, "ExecuTorch's embedding", [2, 4]);
  const { linearOrder = false } = checkOptions(options, ['linearOrder']);
  const [swap, blocks, zeroPoints] = [nibbleSwap(q, linearOrder), blocksPerRow(q), zeroPointsOf(q)];
  return {
    ...groupsOf(q),
    bits: q.bits as 2 | 4,
    data: packFields(q, q.cols, (row, col) => codeAt(q, row, col ^ swap)),
    scales: pickScales(q.scales, [q.rows, blocks], (row, block) => row * blocks + block),
    ...(zeroPoints.some(Boolean) && { zeroPoints }),
    linearOrder,
  };
}
