// Weights as the caller gave them, checked, and their way into a packed matrix.
import { checkInteger, checkOptions, tagOf } from '../common/arguments.js';
import { type BlockQuantized, checkBlockQuantized } from '../formats/block-quantized.js';
import { ElementCode } from '../generated/kernels.js';
import { type Operand, operand, sized } from '../runtime/operand.js';
import { DENSE, LINE, PackedLayout, PANEL } from '../runtime/packed-layout.js';
import type { Weights } from '../runtime/packed-matrix.js';
import type { Runtime } from '../runtime/runtime.js';
import { ResidentTensor } from '../runtime/tensor.js';
import { convertIntOps } from './convert/op.js';
import type { Work } from './route.js';

export interface WeightSource {
  layout: PackedLayout;
  data: Operand;
  scales?: Operand;
  zeroPoints?: Operand;
  offsets?: Operand;
  groupIndex?: Operand;
}

/** All that the work of packing depends on. */
export interface PackingShape {
  layout: PackedLayout;
  halfScales: boolean;
}

const PLANES = ['data', 'scales', 'zeroPoints', 'offsets', 'groupIndex'] as const;
const KEYS = ['rows', 'cols', 'bits', 'blockSize', ...PLANES] as const;

export function checkWeights(runtime: Runtime, name: string, weights: Weights): WeightSource {
  const q = { ...checkOptions(weights as BlockQuantized, KEYS, name) };
  const { rows, cols, bits, blockSize } = q;
  if (bits === undefined && q.scales === undefined) {
    checkOptions(weights, ['rows', 'cols', 'data'], name);
    const length = checkInteger(`${name}.rows`, rows, 0) * checkInteger(`${name}.cols`, cols, 1);
    const data = sized(runtime, `${name}.data`, q.data, 'f32', length, 'rows × cols');
    return { layout: new PackedLayout(rows, cols, DENSE, cols, undefined, false, false), data };
  }

  for (const plane of PLANES) {
    const value: unknown = q[plane];
    if (!(value instanceof ResidentTensor)) continue;
    const type = plane === 'scales' && value.type === 'bf16' ? 'f16' : (value as ResidentTensor).type;
    Object.assign(q, { [plane]: operand(runtime, `${name}.${plane}`, value, type).view(runtime) });
  }
  checkBlockQuantized(name, q);
  const zeroPoints = q.zeroPoints && (tagOf(q.zeroPoints) === 'Float32Array' ? 'float' : 'packed');
  const plane = (key: (typeof PLANES)[number], type: Operand['type']) =>
    operand(runtime, `${name}.${key}`, q[key], type);
  return {
    layout: new PackedLayout(rows, cols, bits, blockSize, zeroPoints, !!q.offsets, !!q.groupIndex),
    data: plane('data', 'u8'),
    scales: plane('scales', tagOf(q.scales) === 'Float32Array' ? 'f32' : 'f16'),
    zeroPoints: q.zeroPoints && plane('zeroPoints', zeroPoints === 'float' ? 'f32' : 'u8'),
    offsets: q.offsets && plane('offsets', 'f32'),
    groupIndex: q.groupIndex && plane('groupIndex', 'i32'),
  };
}

export const packingShapeOf = ({ layout, scales }: WeightSource): PackingShape => ({
  layout,
  halfScales: scales?.type === 'f16',
});

export function copyGroupIndex(runtime: Runtime, { groupIndex }: WeightSource, layout: PackedLayout, address: number) {
  if (!groupIndex) return;
  runtime.heap.words.set(groupIndex.part(0, layout.cols).view(runtime), (address + layout.planes.groupIndex) / 4);
}

/** Packs `count` rows of the source, from `first` on, as the rows from `firstRow` on of the matrix at `address`. */
export function packRows(
  runtime: Runtime,
  source: WeightSource,
  first: number,
  count: number,
  { layout, address }: { layout: PackedLayout; address: number },
  firstRow: number,
): void {
  const { kernels } = runtime;
  const { planes, blocks, words } = layout;
  const { data, scales, zeroPoints, offsets } = source;
  const { rows } = source.layout;
  const panel = firstRow / PANEL;
  const read = (plane: Operand) => runtime.read(plane.rows(rows, first, count));
  const perBlock = (plane: number) => address + plane + panel * blocks * LINE;
  const packPerBlock = (from: number, plane: number) =>
    kernels.interleave(from, blocks * 4, count, blocks, perBlock(plane));

  kernels.interleave(read(data), data.bytes / rows, count, words, address + planes.codes + panel * words * LINE);
  if (scales?.type === 'f16') {
    const floats = runtime.scratch(count * blocks * 4);
    kernels.convert(ElementCode.f16, ElementCode.f32, count * blocks, read(scales), floats);
    packPerBlock(floats, planes.scales);
  } else if (scales) {
    packPerBlock(read(scales), planes.scales);
  }
  const zeros = address + planes.zeros + panel * blocks * PANEL;
  if (zeroPoints?.type === 'f32') {
    packPerBlock(read(zeroPoints), planes.fractions);
    kernels.splitZeroPoints(perBlock(planes.fractions), Math.ceil(count / PANEL) * blocks, layout.bits, zeros);
  } else if (zeroPoints) {
    kernels.spreadZeroPoints(read(zeroPoints), count, blocks, layout.bits, zeros);
  }
  if (offsets) packPerBlock(read(offsets), planes.offsets);
}

export const packingWork = ({ layout: { rows, panels, blocks, zeroPoints }, halfScales }: PackingShape): Work => ({
  other: zeroPoints === 'float' ? panels * PANEL * blocks : 0,
  intOps: halfScales ? convertIntOps({ length: rows * blocks, from: 'f16', to: 'f32' }) : 0,
});

/** The bytes of the weights as the caller holds them. */
export function sourceBytes({ layout, halfScales }: PackingShape): number {
  const { rows, cols, bits, blockSize, blocks, zeroPoints, offsets, groupIndex } = layout;
  if (bits === DENSE) return rows * cols * 4;
  const perBlock = (blockSize * bits) / 8 + (halfScales ? 2 : 4) + (zeroPoints === 'float' ? 4 : 0) + (offsets ? 4 : 0);
  const packedZeroPoints = zeroPoints === 'packed' ? Math.ceil((blocks * bits) / 8) : 0;
  return rows * (blocks * perBlock + packedZeroPoints) + (groupIndex ? cols * 4 : 0);
}
