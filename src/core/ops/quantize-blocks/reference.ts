// ONNX Runtime's weight quantizer. Its codes are defined by f32 arithmetic, so each step rounds as that does.
import { checkBoolean, checkOptions } from '../../../common/arguments.js';
import {
  type Bits,
  type BlockQuantized,
  blockSizeFor,
  blocksPerRow,
  checkBlockShape,
} from '../../../encodings/block-quantized.js';
import { packCodes, packZeroPoints } from '../../../encodings/codes.js';
import type { Expected } from '../../../oracle/expected.js';
import { clamp, roundTiesAway } from '../../../oracle/floats.js';
import { type IgnoresOut, type Numbers, readWeightRows } from '../../../oracle/inputs.js';
import { dequantizeBlocks } from '../dequantize/reference.js';
import { rangeWithZero } from '../../../oracle/ranges.js';
import { stepOfRange } from '../qparams/reference.js';

export interface QuantizeBlocksOptions extends IgnoresOut {
  cols: number;
  bits?: Bits;
  blockSize?: number | 'channel';
  symmetric?: boolean;
  transposed?: boolean;
}

const f32 = Math.fround;

function fitBlock(values: Float64Array, bits: Bits, symmetric: boolean): { scale: number; zeroPoint: number } {
  const [lo, hi] = rangeWithZero(values);
  const [middle, top] = [2 ** (bits - 1), 2 ** bits - 1];
  if (!Number.isFinite(hi - lo)) return { scale: NaN, zeroPoint: symmetric ? middle : 0 };
  if (symmetric) return { scale: f32(-(hi > -lo ? hi : lo) / middle), zeroPoint: middle };
  const scale = stepOfRange(lo, hi, top);
  return { scale, zeroPoint: scale === 0 ? 0 : clamp(roundTiesAway(f32(-lo / scale)), 0, top) };
}

/** The quantized matrix, which is also the Expected of the weights that it decodes to. */
export function quantizeBlocks(w: Numbers, options: QuantizeBlocksOptions): BlockQuantized & Expected {
  checkOptions(options, ['cols', 'bits', 'blockSize', 'symmetric', 'transposed', 'out']);
  const { cols, bits = 4, symmetric = false } = options;
  const blockSize = blockSizeFor(options.blockSize ?? 32, cols);
  checkBoolean('symmetric', symmetric);
  const rows = readWeightRows('w', w, cols, options.transposed);
  const shape = { rows: rows.length, cols, bits, blockSize };
  checkBlockShape('', shape);

  const fits = rows.map((row) =>
    Array.from({ length: blocksPerRow(shape) }, (_, block) =>
      fitBlock(row.subarray(block * blockSize, (block + 1) * blockSize), bits, symmetric),
    ),
  );
  const q: BlockQuantized = {
    ...shape,
    data: packCodes(shape, (row, col) => {
      const { scale, zeroPoint } = fits[row][Math.floor(col / blockSize)];
      const inverse = f32(1 / scale);
      if (!Number.isFinite(inverse)) return zeroPoint;
      return clamp(roundTiesAway(f32(f32(rows[row][col] * inverse) + zeroPoint)), 0, 2 ** bits - 1);
    }),
    scales: Float32Array.from(fits.flat(), ({ scale }) => scale),
  };
  if (!symmetric) q.zeroPoints = packZeroPoints(shape, (row, block) => fits[row][block].zeroPoint);
  return { ...q, ...dequantizeBlocks(q) };
}

/** What a backend is called with. */
export type Args = [w: Float32Array, options: { cols: number; bits: Bits; blockSize: number; symmetric: boolean }];
