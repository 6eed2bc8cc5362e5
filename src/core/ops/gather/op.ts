import { checkInteger, checkOptions } from '../../../common/arguments.js';
import { type Operand, output } from '../../runtime/operand.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Floats } from '../../runtime/tensor.js';
import { FORMAT_KEYS, type WeightFormat } from '../../weights/format.js';
import { layoutOf } from '../../weights/formats.js';
import type { PackedLayout } from '../../weights/layout.js';
import { checkPartMatrix, type PackedMatrix, type ResidentMatrix } from '../../weights/matrix.js';
import { dequantizeRows, logicalOps, rowsWork } from '../dequantize/rows.js';
import { checkEachIndex, checkIndices, type Indices, readIndices, wrongIndex } from '../indices.js';
import { ONLY_ROUTE, type OperationModel, perform } from '../route.js';

export interface GatherQuery extends WeightFormat {
  /** How many indices. */
  count: number;
}

export const GATHER: OperationModel<
  GatherQuery,
  { count: number; layout: PackedLayout },
  { w: ResidentMatrix; indices: Operand; out: Operand }
> = {
  name: 'gather',
  shapeOf: (query) => ({
    count: checkInteger('count', checkOptions(query, ['count', ...FORMAT_KEYS], 'shape').count, 0),
    layout: layoutOf(0, query),
  }),
  logical: ({ count, layout }) => logicalOps(count, layout),
  bytes: ({ count, layout }) => count * (4 + layout.rowBytes + layout.cols * 4),
  routes: [
    {
      ...ONLY_ROUTE,
      run: (runtime, { count }, { w, indices, out }) =>
        dequantizeRows(runtime, w, count, readIndices(runtime, indices, w.rows), out),
      work: ({ count, layout }) => rowsWork(count, count, layout),
    },
  ],
  refuse: (runtime, { w, indices }, item) => wrongIndex(runtime, indices, w.rows, item),
};

declare module '../table.js' {
  interface Operations {
    /** The chosen rows of w, as floats. */
    gather<Out extends Floats = Float32Array>(w: PackedMatrix, indices: Indices, options?: { out?: Out }): NoInfer<Out>;
  }
}

/** The rows that are set may be read before the others are, but a plan could be given any index. */
function checkChosenRows(runtime: Runtime, matrix: ResidentMatrix, indices: Operand): void {
  if (runtime.recording) return matrix.checkSet('w');
  const rows = indices.view(runtime);
  checkEachIndex('indices', rows, matrix.rows);
  for (const row of rows) matrix.checkSet('w', row);
}

export function gather(runtime: Runtime, w: PackedMatrix, indices: Indices, options: { out?: Floats } = {}) {
  const { out } = checkOptions(options, ['out']);
  const matrix = checkPartMatrix(runtime, 'w', w);
  const rows = checkIndices(runtime, 'indices', indices, matrix.rows);
  if (!matrix.isWhole) checkChosenRows(runtime, matrix, rows);
  const result = output(runtime, out, 'f32', rows.length * matrix.cols, 'indices.length × w.cols');
  result.checkApart(rows);
  perform(runtime, GATHER, { count: rows.length, layout: matrix.layout }, { w: matrix, indices: rows, out: result });
  return result.result(runtime);
}
