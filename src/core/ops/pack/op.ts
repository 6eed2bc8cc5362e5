import { checkBoolean, checkInteger, checkOptions, describe, outOfRange } from '../../../common/arguments.js';
import { Coding, PANEL } from '../../../generated/kernels.js';
import { checkNotRecording } from '../../runtime/allocation.js';
import type { Runtime } from '../../runtime/runtime.js';
import { FORMAT_KEYS, type WeightShape, type WeightSource } from '../../weights/format.js';
import { checkWeights, layoutOf, sourceBytes, type Weights } from '../../weights/formats.js';
import type { PackedLayout } from '../../weights/layout.js';
import { type PackedMatrix, packRows, ResidentMatrix, startMatrix } from '../../weights/matrix.js';
import { hasOffsets } from '../../weights/work.js';
import { convertIntOps } from '../convert/op.js';
import { ONLY_ROUTE, type OperationModel, perform, type Work } from '../route.js';
import { slabOf } from '../shapes.js';

export interface PackOptions {
  /** Makes a matrix of this many rows, of which the given weights are the first. `setRows` must fill in the rest. */
  totalRows?: number;
}

export interface PackQuery extends WeightShape {
  /** The float zero points come as halves. */
  halfZeroPoints?: boolean;
}

export interface PackingShape {
  layout: PackedLayout;
  halfZeroPoints: boolean;
  /** Half scales go into a matrix of float ones. */
  widensScales?: boolean;
}

export const PACK_KEYS = ['rows', ...FORMAT_KEYS, 'halfZeroPoints'] as const;

export const packingShapeFrom = (query: PackQuery): PackingShape => ({
  layout: layoutOf(query.rows, query),
  halfZeroPoints: checkBoolean('halfZeroPoints', query.halfZeroPoints ?? false),
});

export function packingWork({
  layout: { rows, panels, givenBlocks: blocks, format },
  halfZeroPoints,
  widensScales,
}: PackingShape): Work {
  const hasFractions = format.zeroPoints === 'float';
  const widened = (hasFractions && halfZeroPoints ? 1 : 0) + (widensScales ? 1 : 0);
  return {
    other: hasFractions ? panels * PANEL * blocks : 0,
    intOps: widened * convertIntOps({ length: rows * blocks, from: 'f16', to: 'f32' }),
  };
}

export const PACK: OperationModel<
  PackQuery,
  PackingShape,
  { source: WeightSource; matrix: ResidentMatrix; firstRow: number }
> = {
  name: 'pack',
  shapeOf: (query) => packingShapeFrom(checkOptions(query, PACK_KEYS, 'shape')),
  logical: () => ({ core: 0 }),
  bytes: ({ layout, halfZeroPoints }) => sourceBytes(layout, halfZeroPoints) + layout.rows * layout.rowBytes,
  routes: [
    {
      ...ONLY_ROUTE,
      run(runtime, { layout }, { source, matrix, firstRow }) {
        runtime.inSlabs(layout.rows, slabOf(source.arrays[0].bytes / layout.rows || 1, PANEL), (first, count) =>
          packRows(runtime, source, first, count, matrix, firstRow + first),
        );
      },
      work: packingWork,
    },
  ],
};

function fill(runtime: Runtime, matrix: ResidentMatrix, name: string, source: WeightSource, firstRow: number): void {
  const { layout, halfZeroPoints = false } = source;
  const left = matrix.rows - firstRow;
  if (layout.rows !== left && (layout.rows > left || layout.rows % PANEL !== 0)) {
    throw outOfRange(`${name}.rows`, `the ${left} that are left, or a smaller multiple of ${PANEL}`, layout.rows);
  }
  if (matrix.layout.format.coding === Coding.f16 && layout.format.coding === Coding.f32) matrix.widenScales(runtime);
  const widensScales = matrix.layout.format.coding !== layout.format.coding;
  perform(runtime, PACK, { layout, halfZeroPoints, widensScales }, { source, matrix, firstRow });
  matrix.markSet(firstRow, layout.rows);
}

/** What the slabs of a matrix must agree in. */
function traitsOf(layout: PackedLayout): Record<string, unknown> {
  const { ggmlType, type, bits, blockSize, zeroPoints, groupIndex } = layout.format;
  return { cols: layout.cols, ggmlType, bits, type, blockSize, zeroPoints, offsets: hasOffsets(layout), groupIndex };
}

function setRows(runtime: Runtime, matrix: ResidentMatrix, weights: Weights, firstRow: number): void {
  checkNotRecording(runtime, 'setRows');
  const source = checkWeights(runtime, 'weights', weights);
  if (checkInteger('firstRow', firstRow, 0, matrix.rows) % PANEL !== 0) {
    throw outOfRange('firstRow', `a multiple of ${PANEL}`, firstRow);
  }
  const given = traitsOf(source.layout);
  for (const [key, value] of Object.entries(traitsOf(matrix.layout))) {
    if (given[key] !== value) throw outOfRange(`weights.${key}`, `as in the matrix (${describe(value)})`, given[key]);
  }
  const groups = (matrix.start + matrix.layout.places.groupIndex) / 4;
  if (source.groupTable?.some((word, i) => word !== runtime.heap.words[groups + i])) {
    throw new RangeError('weights.groupIndex must be as in the matrix, got other groups');
  }
  fill(runtime, matrix, 'weights', source, firstRow);
}

declare module '../table.js' {
  interface Operations {
    /** Copies weights into wasm memory for matmul and gather, at the width that they come in. */
    pack(w: Weights, options?: PackOptions): PackedMatrix;
  }
}

export function pack(runtime: Runtime, w: Weights, options: PackOptions = {}): ResidentMatrix {
  checkNotRecording(runtime, 'pack');
  const source = checkWeights(runtime, 'w', w);
  const { totalRows = source.layout.rows } = checkOptions(options, ['totalRows']);
  const layout = source.layout.withRows(checkInteger('totalRows', totalRows, source.layout.rows));
  const matrix = new ResidentMatrix(runtime, layout, (...call) => setRows(runtime, ...call));
  try {
    startMatrix(runtime, matrix, source);
    fill(runtime, matrix, 'w', source, 0);
  } catch (error) {
    matrix.dispose();
    throw error;
  }
  return matrix;
}
