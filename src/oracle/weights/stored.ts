// Weights as model files store them, turned into the two forms that the reference computes with. No weight changes.
import {
  checkChoice,
  checkInteger,
  checkLength,
  checkObject,
  outOfRange,
  tagOf,
  wrongType,
} from '../../common/arguments.js';
import type { BlockQuantized } from '../../encodings/block-quantized.js';
import { packCodes, packZeroPoints } from '../../encodings/codes.js';
import { BF16, F16 } from '../floats.js';
import { arrayOf, readNumbers } from '../inputs.js';
import { type BlockType, PACKABLE_TYPES, type PackableType } from './ggml.js';
import type { Weights } from './read.js';

export interface GgmlMatrix {
  ggmlType: PackableType;
  rows: number;
  cols: number;
  data: Uint8Array;
}

export interface HalfMatrix {
  rows: number;
  cols: number;
  data: Uint16Array;
  type: 'f16' | 'bf16';
  transposed?: boolean;
}

/** Whatever `pack` takes. */
export type StoredWeights = Weights | GgmlMatrix | HalfMatrix;

export function decodeGgml(dataName: string, w: GgmlMatrix): BlockQuantized {
  const layout = PACKABLE_TYPES[checkChoice('ggmlType', w.ggmlType, Object.keys(PACKABLE_TYPES) as PackableType[])];
  const [rows, cols] = [checkInteger('rows', w.rows, 0), checkInteger('cols', w.cols, 1)];
  if (cols % layout.values !== 0) throw outOfRange('cols', `a multiple of ${layout.values} for ${w.ggmlType}`, cols);
  const source = arrayOf(dataName, w.data) as Uint8Array;
  if (tagOf(source) !== 'Uint8Array') throw wrongType(dataName, 'a Uint8Array', w.data);
  const blockCount = (rows * cols) / layout.values;
  checkLength(dataName, source.length, blockCount * layout.bytes, `${layout.bytes} for each ${layout.values} weights`);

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
  return q;
}

export function plainWeights(name: string, w: StoredWeights): Weights {
  checkObject(name, w);
  if ('ggmlType' in w) return decodeGgml(`${name}.data`, w);
  if (!('type' in w) || !('data' in w)) return w;
  const format = checkChoice(`${name}.type`, w.type, ['f32', 'f16', 'bf16']) === 'bf16' ? BF16 : F16;
  const data = Float32Array.from(readNumbers(`${name}.data`, w.data, format));
  return { rows: w.rows, cols: w.cols, data, transposed: w.transposed };
}
