import { checkBoolean, checkInteger, checkOptions, describe, outOfRange } from '../../common/arguments.js';
import { FORMAT_KEYS, layoutOf, PANEL, type WeightShape } from '../../runtime/packed-layout.js';
import { ResidentMatrix, type Weights } from '../../runtime/packed-matrix.js';
import type { Runtime } from '../../runtime/runtime.js';
import { ONLY_ROUTE, type OperationModel, perform } from '../route.js';
import { slabOf } from '../shapes.js';
import {
  checkWeights,
  copyGroupIndex,
  type PackingShape,
  packingShapeOf,
  packingWork,
  packRows,
  sourceBytes,
  type WeightSource,
} from '../weight-source.js';

export interface PackOptions {
  /** Makes a matrix of this many rows, of which the given weights are the first. `setRows` fills in the rest. */
  totalRows?: number;
}

export interface PackQuery extends WeightShape {
  halfScales?: boolean;
}

export const PACK_KEYS = ['rows', ...FORMAT_KEYS, 'halfScales'] as const;

export const packingShapeFrom = (query: PackQuery): PackingShape => ({
  layout: layoutOf(query.rows, query),
  halfScales: checkBoolean('halfScales', query.halfScales ?? false),
});

export const PACK: OperationModel<
  PackQuery,
  PackingShape,
  { source: WeightSource; matrix: ResidentMatrix; firstRow: number }
> = {
  name: 'pack',
  shapeOf: (query) => packingShapeFrom(checkOptions(query, PACK_KEYS, 'shape')),
  logical: () => ({ core: 0 }),
  bytes: (shape) => sourceBytes(shape) + shape.layout.rows * shape.layout.rowBytes,
  routes: [
    {
      ...ONLY_ROUTE,
      run(runtime, { layout }, { source, matrix, firstRow }) {
        runtime.inSlabs(layout.rows, slabOf(source.data.bytes / layout.rows || 1, PANEL), (first, count) =>
          packRows(runtime, source, first, count, matrix, firstRow + first),
        );
      },
      work: packingWork,
    },
  ],
};

function fill(runtime: Runtime, matrix: ResidentMatrix, name: string, source: WeightSource, firstRow: number): void {
  const { rows } = source.layout;
  const left = matrix.rows - firstRow;
  if (rows !== left && (rows > left || rows % PANEL !== 0)) {
    throw outOfRange(`${name}.rows`, `the ${left} that are left, or a smaller multiple of ${PANEL}`, rows);
  }
  perform(runtime, PACK, packingShapeOf(source), { source, matrix, firstRow });
}

function setRows(runtime: Runtime, matrix: ResidentMatrix, weights: Weights, firstRow: number): void {
  const source = checkWeights(runtime, 'weights', weights);
  if (checkInteger('firstRow', firstRow, 0, matrix.rows) % PANEL !== 0) {
    throw outOfRange('firstRow', `a multiple of ${PANEL}`, firstRow);
  }
  const { layout, address } = matrix;
  for (const key of FORMAT_KEYS) {
    if (source.layout[key] === layout[key]) continue;
    throw outOfRange(`weights.${key}`, `as in the matrix (${describe(layout[key])})`, source.layout[key]);
  }
  const groups = (address + layout.planes.groupIndex) / 4;
  const given = source.groupIndex?.part(0, layout.cols).view(runtime);
  if (given?.some((group, column) => group !== runtime.heap.words[groups + column])) {
    throw new RangeError('weights.groupIndex must be as in the matrix, got other groups');
  }
  fill(runtime, matrix, 'weights', source, firstRow);
}

export function pack(runtime: Runtime, w: Weights, options: PackOptions = {}): ResidentMatrix {
  const source = checkWeights(runtime, 'w', w);
  const { totalRows = source.layout.rows } = checkOptions(options, ['totalRows']);
  const layout = layoutOf(checkInteger('totalRows', totalRows, source.layout.rows), source.layout);
  const matrix = new ResidentMatrix(runtime, layout, (...call) => setRows(runtime, ...call));
  try {
    copyGroupIndex(runtime, source, layout, matrix.address);
    fill(runtime, matrix, 'w', source, 0);
  } catch (error) {
    matrix.dispose();
    throw error;
  }
  return matrix;
}
