import { checkChoice, checkOptions } from '../../../common/arguments.js';
import type { BlockQuantized } from '../../../encodings/block-quantized.js';
import type { Expected } from '../../../oracle/expected.js';
import { type IgnoresOut } from '../../../oracle/inputs.js';
import { GGML_TYPES, type GgmlType } from '../../../oracle/weights/ggml.js';
import { decodeGgml } from '../../../oracle/weights/stored.js';
import { dequantizeBlocks } from '../dequantize/reference.js';

/** The matrix as a BlockQuantized, which is also the Expected of the weights that it decodes to. */
export function importGgml(
  type: GgmlType,
  bytes: Uint8Array,
  options: { rows: number; cols: number } & IgnoresOut,
): BlockQuantized & Expected {
  const ggmlType = checkChoice('type', type, Object.keys(GGML_TYPES) as GgmlType[]);
  const { rows, cols } = checkOptions(options, ['rows', 'cols', 'out']);
  const q = decodeGgml('bytes', { ggmlType, rows, cols, data: bytes });
  return { ...q, ...dequantizeBlocks(q) };
}

/** What a backend is called with. */
export type Args = [type: GgmlType, bytes: Uint8Array, options: { rows: number; cols: number }];
