import { checkBoolean, checkInteger, checkOptions, countRows } from '../../../common/arguments.js';
import { roundUp } from '../../../common/multiples.js';
import {
  type Bits,
  type BlockQuantized,
  type BlockShape,
  blockSizeFor,
  blocksPerRow,
  checkBlockShape,
  codeBytesPerRow,
  zeroPointBytesPerRow,
} from '../../../encodings/block-quantized.js';
import { checkNotRecording } from '../../runtime/allocation.js';
import { type Operand, operand, output } from '../../runtime/operand.js';
import { blockQuantizingRecord, Kernel, SMALLEST_BLOCK } from '../../../generated/kernels.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Floats } from '../../runtime/tensor.js';
import { stageRows } from '../../weights/transposed.js';
import { ONLY_ROUTE, type OperationModel, perform } from '../route.js';
import { slabOf } from '../shapes.js';

export interface QuantizeOptions {
  cols: number;
  /** The default is 4. */
  bits?: Bits;
  /** The default is 32. 'channel' is one block a row. */
  blockSize?: number | 'channel';
  /** Stores no zero points. The default is false. */
  symmetric?: boolean;
  /** w is [cols, rows]. The result is that of [rows, cols]. */
  transposed?: boolean;
}

export type QuantizeQuery = QuantizeOptions & { rows: number };
type Shape = BlockShape & { symmetric: boolean; transposed: boolean };

const OPTION_KEYS = ['cols', 'bits', 'blockSize', 'symmetric', 'transposed'] as const;

function shapeOf(rows: number, options: QuantizeOptions): Shape {
  const { cols, bits = 4, blockSize = 32, symmetric = false, transposed = false } = options;
  const shape = {
    rows,
    cols,
    bits,
    blockSize: blockSizeFor(blockSize, cols),
    symmetric: checkBoolean('symmetric', symmetric),
    transposed: checkBoolean('transposed', transposed),
  };
  checkBlockShape('', shape);
  return shape;
}

export const QUANTIZE_BLOCKS: OperationModel<
  QuantizeQuery,
  Shape,
  { w: Operand; data: Operand; scales: Operand; zeroPoints: Operand | undefined }
> = {
  name: 'quantizeBlocks',
  shapeOf: (query) => shapeOf(checkOptions(query, ['rows', ...OPTION_KEYS], 'shape').rows, query),
  logical: ({ rows, cols }) => ({ core: 2 * rows * cols }),
  bytes: (shape) =>
    shape.rows *
    (4 * (shape.cols + blocksPerRow(shape)) +
      codeBytesPerRow(shape) +
      (shape.symmetric ? 0 : zeroPointBytesPerRow(shape))),
  routes: [
    {
      ...ONLY_ROUTE,
      run(runtime, { rows, cols, bits, blockSize, transposed }, { w, data, scales, zeroPoints }) {
        runtime.inSlabs(rows, slabOf((w.bytes + data.bytes) / rows || 1), (first, count) => {
          const x = stageRows(runtime, w, transposed, rows, first, count);
          // The kernel needs the codes and the zero points to start as zeros, which the new arrays are.
          const update = (plane?: Operand) => runtime.update(plane?.rows(rows, first, count));
          const planes = { data: update(data), scales: update(scales), zeroPoints: update(zeroPoints) };
          const job = blockQuantizingRecord({ cols, bits, blockSize, x, ...planes });
          runtime.share(Kernel.quantizeBlocks, job, count, 16 * cols);
        });
      },
      work: (shape) => ({
        quantize:
          shape.rows * (3 * roundUp(shape.cols, SMALLEST_BLOCK) + blocksPerRow(shape) * (shape.symmetric ? 2 : 5)),
      }),
    },
  ],
};

declare module '../table.js' {
  interface Operations {
    /** Quantizes [rows, cols] weights by ONNX Runtime's rule. */
    quantizeBlocks(w: Floats, options: QuantizeOptions): BlockQuantized;
  }
}

export function quantizeBlocks(runtime: Runtime, w: Floats, options: QuantizeOptions): BlockQuantized {
  checkNotRecording(runtime, 'quantizeBlocks');
  const cols = checkInteger('cols', checkOptions(options, OPTION_KEYS).cols, 1);
  const input = operand(runtime, 'w', w, 'f32');
  const shape = shapeOf(countRows('w', input.length, cols, 'cols'), options);
  const { rows, bits, blockSize } = shape;
  const plane = (type: 'u8' | 'f32', perRow: number) => output(runtime, undefined, type, rows * perRow, 'whole blocks');
  const data = plane('u8', codeBytesPerRow(shape));
  const scales = plane('f32', blocksPerRow(shape));
  const zeroPoints = shape.symmetric ? undefined : plane('u8', zeroPointBytesPerRow(shape));
  perform(runtime, QUANTIZE_BLOCKS, shape, { w: input, data, scales, zeroPoints });
  return {
    rows,
    cols,
    bits,
    blockSize,
    data: data.value as Uint8Array,
    scales: scales.value as Float32Array,
    ...(zeroPoints && { zeroPoints: zeroPoints.value as Uint8Array }),
  };
}
