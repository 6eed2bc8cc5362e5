import { checkBoolean, checkOptions } from '../../../common/arguments.js';
import { PANEL } from '../../../generated/kernels.js';
import { checkNotRecording } from '../../runtime/allocation.js';
import { type Operand, output } from '../../runtime/operand.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Floats } from '../../runtime/tensor.js';
import type { WeightSource } from '../../weights/format.js';
import { checkWeights, sourceBytes, type Weights } from '../../weights/formats.js';
import { checkMatrix, type PackedMatrix, packRows, ResidentMatrix, startMatrix } from '../../weights/matrix.js';
import { PACK_KEYS, type PackingShape, packingShapeFrom, packingWork, type PackQuery } from '../pack/op.js';
import { type OperationModel, perform } from '../route.js';
import { slabOf } from '../shapes.js';
import { dequantizeRows, logicalOps, rowsWork } from './rows.js';

export interface DequantizeQuery extends PackQuery {
  /** The weights are a PackedMatrix. */
  packed?: boolean;
}

function dequantizePlain(runtime: Runtime, source: WeightSource, out: Operand): void {
  const { rows, cols } = source.layout;
  const layout = source.layout.withRows(slabOf(cols * 4, PANEL));
  const slab = { layout, start: runtime.scratch(layout.byteLength) };
  startMatrix(runtime, slab, source);
  runtime.inSlabs(rows, layout.rows, (first, count) => {
    packRows(runtime, source, first, count, slab, 0);
    dequantizeRows(runtime, slab, count, 0, out.rows(rows, first, count));
  });
}

export const DEQUANTIZE_BLOCKS: OperationModel<
  DequantizeQuery,
  PackingShape & { packed: boolean },
  { q: ResidentMatrix | WeightSource; out: Operand }
> = {
  name: 'dequantizeBlocks',
  shapeOf: (query) => ({
    ...packingShapeFrom(checkOptions(query, [...PACK_KEYS, 'packed'], 'shape')),
    packed: checkBoolean('packed', query.packed ?? false),
  }),
  logical: ({ layout }) => logicalOps(layout.rows, layout),
  bytes({ layout, halfZeroPoints, packed }) {
    const { rows, cols, rowBytes } = layout;
    return (packed ? rows * rowBytes : sourceBytes(layout, halfZeroPoints)) + rows * cols * 4;
  },
  routes: [
    {
      name: 'packed',
      condition: 'a PackedMatrix',
      applies: ({ packed }) => packed,
      run: (runtime, { layout }, { q, out }) => dequantizeRows(runtime, q as ResidentMatrix, layout.rows, 0, out),
      work: ({ layout }) => rowsWork(layout.rows, layout.panels, layout),
    },
    {
      name: 'plain',
      condition: 'other weights, packed a few rows at a time',
      run: (runtime, _, { q, out }) => dequantizePlain(runtime, q as WeightSource, out),
      work(shape) {
        const { other, intOps: packing = 0 } = packingWork(shape);
        const { dequant, intOps = 0 } = rowsWork(shape.layout.rows, shape.layout.panels, shape.layout);
        return { dequant, other, intOps: packing + intOps };
      },
    },
  ],
};

declare module '../table.js' {
  interface Operations {
    /** All the weights, as floats [rows, cols]. */
    dequantizeBlocks<Out extends Floats = Float32Array>(
      q: Weights | PackedMatrix,
      options?: { out?: Out },
    ): NoInfer<Out>;
  }
}

export function dequantizeBlocks(runtime: Runtime, q: Weights | PackedMatrix, options: { out?: Floats } = {}) {
  const { out } = checkOptions(options, ['out']);
  const packed = q instanceof ResidentMatrix;
  if (!packed) checkNotRecording(runtime, 'dequantizeBlocks of weights that are not packed');
  const weights = packed ? checkMatrix(runtime, 'q', q) : checkWeights(runtime, 'q', q as Weights);
  const { layout, arrays = [], halfZeroPoints = false } = weights as WeightSource;
  const result = output(runtime, out, 'f32', layout.rows * layout.cols, 'q.rows × q.cols');
  for (const array of arrays) result.checkApart(array);
  perform(runtime, DEQUANTIZE_BLOCKS, { layout, halfZeroPoints, packed }, { q: weights, out: result });
  return result.result(runtime);
}
