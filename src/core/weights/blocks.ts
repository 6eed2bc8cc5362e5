// Weights in the layout of ONNX Runtime's MatMulNBits: a BlockQuantized.
import { checkBoolean, checkChoice, checkOptions, tagOf } from '../../common/arguments.js';
import {
  BIT_WIDTHS,
  type BlockQuantized,
  checkBlockQuantized,
  checkBlockSize,
  checkGroupIndex,
} from '../../encodings/block-quantized.js';
import { Coding, conversionRecord, ElementCode, Kernel, LINE, STRETCH } from '../../generated/kernels.js';
import { IMPLIED_TYPES } from '../runtime/elements.js';
import { type Operand, operand } from '../runtime/operand.js';
import type { Runtime } from '../runtime/runtime.js';
import { ResidentTensor } from '../runtime/tensor.js';
import type { Placed, WeightFormat, WeightSource } from './format.js';
import { groupingOf, packSorted } from './groups.js';
import { PackedLayout } from './layout.js';
import { packPanels } from './packing.js';

const ARRAYS = ['data', 'scales', 'zeroPoints', 'offsets', 'groupIndex'] as const;
const KEYS = ['rows', 'cols', 'bits', 'blockSize', ...ARRAYS] as const;

interface Arrays {
  data: Operand;
  scales: Operand;
  zeroPoints: Operand | undefined;
  offsets: Operand | undefined;
}

function storedColsOf(cols: number, blockSize: number, groupIndex: boolean | Int32Array): number | undefined {
  if (!ArrayBuffer.isView(groupIndex)) return void checkBoolean('groupIndex', groupIndex);
  checkGroupIndex('groupIndex', groupIndex, cols, blockSize);
  return groupingOf(groupIndex, cols, blockSize).storedCols;
}

export function blocksLayout(rows: number, format: WeightFormat): PackedLayout {
  const {
    cols,
    bits = 4,
    blockSize = 32,
    halfScales = false,
    zeroPoints,
    offsets = false,
    groupIndex = false,
  } = format;
  const middle = 2 ** (checkChoice('bits', bits, [...BIT_WIDTHS, 32]) - 1);
  return new PackedLayout(rows, cols, {
    bits,
    blockSize: checkBlockSize('blockSize', blockSize),
    coding: checkBoolean('halfScales', halfScales) ? Coding.f16 : Coding.f32,
    offsetCoding: checkBoolean('offsets', offsets) ? Coding.f32 : undefined,
    largestCode: 2 * middle - 1,
    zeroPoint: middle,
    centre: middle,
    zeroPoints:
      zeroPoints === undefined ? undefined : checkChoice('zeroPoints', zeroPoints, ['packed', 'float'] as const),
    groupIndex: !!groupIndex,
    storedCols: storedColsOf(cols, blockSize, groupIndex),
  });
}

/** `read` gives the address of an array's next `count` rows. */
function packBlocks(
  runtime: Runtime,
  arrays: Arrays,
  read: (array: Operand) => number,
  count: number,
  target: Placed,
  panel: number,
) {
  const { data, scales, zeroPoints, offsets } = arrays;
  const { blocks, panelBytes, format } = target.layout;
  const { bits, blockSize } = format;
  const plane = (name: keyof typeof panelBytes) => target.layout.addressOf(name, target.start, panel);
  const job = (width: number, source: number, to: number) => ({
    bits: width,
    source,
    rows: count,
    rowBytes: Math.ceil((blocks * width) / 8),
    count: blocks,
    target: to,
  });
  function packFloats(array: Operand, to: number) {
    let from = read(array);
    if (array.type === 'f16') {
      const [length, x] = [count * blocks, from];
      from = runtime.scratch(4 * length);
      const widening = conversionRecord({ from: ElementCode.f16, to: ElementCode.f32, length, x, out: from });
      runtime.share(Kernel.convert, widening, Math.ceil(length / STRETCH), STRETCH);
    }
    packPanels(runtime, 'interleave', job(32, from, to));
  }

  const lines = { rowBytes: (blocks * blockSize * bits) / 8, count: panelBytes.codes / LINE };
  packPanels(runtime, 'interleave', { ...job(bits, read(data), plane('codes')), ...lines });
  if (format.coding === Coding.f16) packPanels(runtime, 'spreadHalves', job(16, read(scales), plane('scales')));
  else packFloats(scales, plane('scales'));
  if (zeroPoints?.type === 'u8') {
    packPanels(runtime, 'spreadZeroPoints', job(bits, read(zeroPoints), plane('zeros')));
  } else if (zeroPoints) {
    packFloats(zeroPoints, plane('fractions'));
    packPanels(runtime, 'splitZeroPoints', job(bits, plane('fractions'), plane('zeros')));
  }
  if (offsets) packFloats(offsets, plane('offsets'));
}

const ARRAY_TYPES: typeof IMPLIED_TYPES = { ...IMPLIED_TYPES, Uint16Array: 'f16' };

export function checkBlocks(runtime: Runtime, name: string, weights: BlockQuantized): WeightSource {
  const q = { ...checkOptions(weights, KEYS, name) };
  for (const key of ARRAYS) {
    const value: unknown = q[key];
    if (!(value instanceof ResidentTensor)) continue;
    // A view would not show that these bits are no IEEE halves, so they are refused here.
    const type = value.type === 'bf16' ? 'f16' : (value as ResidentTensor).type;
    Object.assign(q, { [key]: operand(runtime, `${name}.${key}`, value, type).view(runtime) });
  }
  checkBlockQuantized(name, q);
  const [data, scales, zeroPoints, offsets, groupIndex] = ARRAYS.map(
    (key) => q[key] && operand(runtime, `${name}.${key}`, q[key], ARRAY_TYPES[tagOf(q[key])!]!),
  );
  const arrays = { data: data!, scales: scales!, zeroPoints, offsets };
  const { rows, cols, bits, blockSize } = q;
  return {
    layout: blocksLayout(rows, {
      ...{ cols, bits, blockSize, offsets: !!offsets, groupIndex: q.groupIndex },
      halfScales: arrays.scales.type === 'f16',
      zeroPoints: zeroPoints && (zeroPoints.type === 'u8' ? 'packed' : 'float'),
    }),
    arrays: [data, scales, zeroPoints, offsets, groupIndex].filter((array) => array !== undefined),
    halfZeroPoints: zeroPoints?.type === 'f16',
    groupTable: q.groupIndex && groupingOf(q.groupIndex, cols, blockSize).table,
    packRows(runtime, first, count, target, panel) {
      const read = (array: Operand) => runtime.read(array.rows(rows, first, count));
      if (!groupIndex) packBlocks(runtime, arrays, read, count, target, panel);
      else packSorted(runtime, count, target, panel, (to) => packBlocks(runtime, arrays, read, count, to, 0));
    },
  };
}

/** The bytes of a BlockQuantized. */
export function blocksBytes(
  { rows, cols, givenBlocks: blocks, format }: PackedLayout,
  halfZeroPoints: boolean,
): number {
  const { bits, blockSize, coding, offsetCoding, zeroPoints, groupIndex } = format;
  const floatZeroPoint = zeroPoints !== 'float' ? 0 : halfZeroPoints ? 2 : 4;
  const perBlock =
    (blockSize * bits) / 8 + (coding === Coding.f16 ? 2 : 4) + floatZeroPoint + (offsetCoding === undefined ? 0 : 4);
  const packedZeroPoints = zeroPoints === 'packed' ? Math.ceil((blocks * bits) / 8) : 0;
  return rows * (blocks * perBlock + packedZeroPoints) + (groupIndex ? cols * 4 : 0);
}
