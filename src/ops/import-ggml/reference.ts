import {
  checkChoice,
  checkInteger,
  checkLength,
  checkOptions,
  outOfRange,
  tagOf,
  wrongType,
} from '../../common/arguments.js';
import type { BlockQuantized } from '../../formats/block-quantized.js';
import { packCodes, packZeroPoints } from '../../formats/codes.js';
import type { Expected } from '../../reference/expected.js';
import { arrayOf, type IgnoresOut } from '../../reference/inputs.js';
import { type BlockType, GGML_TYPES, type GgmlType } from '../../reference/weights/ggml.js';
import { dequantizeBlocks } from '../dequantize/reference.js';

/** The matrix as a BlockQuantized, which is also the Expected of the weights that it decodes to. */
export function importGgml(
  type: GgmlType,
  bytes: Uint8Array,
  options: { rows: number; cols: number } & IgnoresOut,
): BlockQuantized & Expected {
  const layout = GGML_TYPES[checkChoice('type', type, Object.keys(GGML_TYPES) as GgmlType[])];
  checkOptions(options, ['rows', 'cols', 'out']);
  const [rows, cols] = [checkInteger('rows', options.rows, 0), checkInteger('cols', options.cols, 1)];
  if (cols % layout.values !== 0) throw outOfRange('cols', `a multiple of ${layout.values} for ${type}`, cols);
  const source = arrayOf('bytes', bytes) as Uint8Array;
  if (tagOf(source) !== 'Uint8Array') throw wrongType('bytes', 'a Uint8Array', bytes);
  const blockCount = (rows * cols) / layout.values;
  checkLength('bytes', source.length, blockCount * layout.bytes, `${layout.bytes} for each ${layout.values} weights`);

  const blocks = Array.from({ length: blockCount }, (_, block) => source.subarray(block * layout.bytes));
  const read = (field: BlockType['code'], at: number) =>
    field(blocks[Math.floor(at / layout.values)], at % layout.values);
  const perGroup = (field: BlockType['code']) =>
    Float32Array.from({ length: (rows * cols) / layout.group }, (_, group) => read(field, group * layout.group));
  const shape = { rows, cols, bits: layout.bits, blockSize: layout.group };
  const q: BlockQuantized = {
    ...shape,
    data: packCodes(shape, (row, col) => read(layout.code, row * cols + col)),
    scales: perGroup(layout.scale),
  };
  if (layout.zeroPoint !== 2 ** (layout.bits - 1)) q.zeroPoints = packZeroPoints(shape, () => layout.zeroPoint);
  if (layout.offset) q.offsets = perGroup(layout.offset);
  return { ...q, ...dequantizeBlocks(q) };
}

/** What a backend is called with. */
export type Args = [type: GgmlType, bytes: Uint8Array, options: { rows: number; cols: number }];
