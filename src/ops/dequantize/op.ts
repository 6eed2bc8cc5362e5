import { checkBoolean, checkInteger, checkOptions } from '../../common/arguments.js';
import type { BlockQuantized } from '../../formats/block-quantized.js';
import { type Operand, output } from '../../runtime/operand.js';
import {
  DENSE,
  FORMAT_KEYS,
  layoutOf,
  type PackedLayout,
  PANEL,
  type WeightFormat,
} from '../../runtime/packed-layout.js';
import { checkMatrix, type PackedMatrix, ResidentMatrix, writeHeader } from '../../runtime/packed-matrix.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Floats } from '../../runtime/tensor.js';
import { checkIndices, type Indices } from '../indices.js';
import { PACK_KEYS, packingShapeFrom, type PackQuery } from '../pack/op.js';
import { ONLY_ROUTE, type OperationModel, perform, type Work } from '../route.js';
import { lanes, slabOf } from '../shapes.js';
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

export interface DequantizeQuery extends PackQuery {
  /** The weights are a PackedMatrix. */
  packed?: boolean;
}

export interface GatherQuery extends WeightFormat {
  /** How many indices. */
  count: number;
}

const logicalOps = (count: number, { cols, bits, offsets }: PackedLayout) => ({
  core: bits === DENSE ? 0 : count * cols * (offsets ? 3 : 2),
});

function rowsWork(count: number, { cols, bits, blocks, zeroPoints, offsets, groupIndex }: PackedLayout): Work {
  if (bits === DENSE) return {};
  const values = groupIndex ? cols : lanes(cols);
  const fractions = zeroPoints !== 'float' ? 0 : groupIndex ? cols : blocks;
  return {
    dequant: count * (values * (groupIndex && !offsets ? 2 : 3) + fractions),
    intOps: groupIndex ? 0 : count * values,
  };
}

function dequantizeResident(
  runtime: Runtime,
  { address, cols }: ResidentMatrix,
  rows: number,
  indices: number,
  out: Operand,
) {
  runtime.inSlabs(rows, slabOf(cols * 4), (first, count) => {
    const part = runtime.write(out.rows(rows, first, count));
    runtime.kernels.dequantizeRows(first, first + count, address, indices, part);
  });
}

function dequantizePlain(runtime: Runtime, source: WeightSource, out: Operand): void {
  const { rows, cols } = source.layout;
  const layout = layoutOf(slabOf(cols * 4, PANEL), source.layout);
  const address = runtime.scratch(layout.byteLength);
  writeHeader(runtime.heap, layout, address);
  copyGroupIndex(runtime, source, layout, address);
  runtime.inSlabs(rows, layout.rows, (first, count) => {
    packRows(runtime, source, first, count, { layout, address }, 0);
    runtime.kernels.dequantizeRows(0, count, address, 0, runtime.write(out.rows(rows, first, count)));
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
  bytes(shape) {
    const { rows, cols, rowBytes } = shape.layout;
    return (shape.packed ? rows * rowBytes : sourceBytes(shape)) + rows * cols * 4;
  },
  routes: [
    {
      name: 'packed',
      condition: 'a PackedMatrix',
      applies: ({ packed }) => packed,
      run: (runtime, { layout }, { q, out }) => dequantizeResident(runtime, q as ResidentMatrix, layout.rows, 0, out),
      work: ({ layout }) => rowsWork(layout.rows, layout),
    },
    {
      name: 'plain',
      condition: 'a BlockQuantized, packed a few rows at a time',
      run: (runtime, _, { q, out }) => dequantizePlain(runtime, q as WeightSource, out),
      work(shape) {
        const { other, intOps: packing = 0 } = packingWork(shape);
        const { dequant, intOps = 0 } = rowsWork(shape.layout.rows, shape.layout);
        return { dequant, other, intOps: packing + intOps };
      },
    },
  ],
};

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
        dequantizeResident(runtime, w, count, runtime.read(indices), out),
      work: ({ count, layout }) => rowsWork(count, layout),
    },
  ],
};

export function dequantizeBlocks(runtime: Runtime, q: BlockQuantized | PackedMatrix, options: { out?: Floats } = {}) {
  const { out } = checkOptions(options, ['out']);
  const weights =
    q instanceof ResidentMatrix ? checkMatrix(runtime, 'q', q) : checkWeights(runtime, 'q', q as BlockQuantized);
  const { layout } = weights;
  const result = output(runtime, out, 'f32', layout.rows * layout.cols, 'q.rows × q.cols');
  if (weights instanceof ResidentMatrix) {
    perform(runtime, DEQUANTIZE_BLOCKS, { layout, halfScales: false, packed: true }, { q: weights, out: result });
  } else {
    const { data, scales, zeroPoints, offsets, groupIndex } = weights;
    for (const plane of [data, scales, zeroPoints, offsets, groupIndex]) result.checkApart(plane);
    perform(runtime, DEQUANTIZE_BLOCKS, { ...packingShapeOf(weights), packed: false }, { q: weights, out: result });
  }
  return result.result(runtime);
}

export function gather(runtime: Runtime, w: PackedMatrix, indices: Indices, options: { out?: Floats } = {}) {
  const { out } = checkOptions(options, ['out']);
  const matrix = checkMatrix(runtime, 'w', w);
  const rows = checkIndices(runtime, 'indices', indices, matrix.rows);
  const result = output(runtime, out, 'f32', rows.length * matrix.cols, 'indices.length × w.cols');
  result.checkApart(rows);
  perform(runtime, GATHER, { count: rows.length, layout: matrix.layout }, { w: matrix, indices: rows, out: result });
  return result.result(runtime);
}
