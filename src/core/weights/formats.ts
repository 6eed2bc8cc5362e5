// Tells the three kinds of weights apart: dense, a GGUF tensor, or a BlockQuantized.
import { checkInteger, checkObject, checkOptions } from '../../common/arguments.js';
import type { BlockQuantized } from '../../encodings/block-quantized.js';
import type { Runtime } from '../runtime/runtime.js';
import { blocksBytes, blocksLayout, checkBlocks } from './blocks.js';
import { checkDense, denseLayout, type DenseWeights, type HalfWeights } from './dense.js';
import { BLOCK_KEYS, FORMAT_KEYS, type WeightFormat, type WeightShape, type WeightSource } from './format.js';
import { checkGgml, ggmlBlock, ggmlPackedLayout, type GgmlWeights } from './ggml.js';
import type { PackedLayout } from './layout.js';

export type Weights = BlockQuantized | GgmlWeights | DenseWeights | HalfWeights;

export function checkWeights(runtime: Runtime, name: string, weights: Weights): WeightSource {
  checkObject(name, weights);
  if ('ggmlType' in weights) return checkGgml(runtime, name, weights);
  const { bits, scales } = weights as Partial<BlockQuantized>;
  if (bits === undefined && scales === undefined) return checkDense(runtime, name, weights as HalfWeights);
  return checkBlocks(runtime, name, weights as BlockQuantized);
}

/** Checks a caller's description of weights. */
export function layoutOf(rows: unknown, format: WeightFormat): PackedLayout {
  const [count, cols] = [checkInteger('rows', rows, 0), checkInteger('cols', format.cols, 1)];
  const [first, second] = (['ggmlType', 'type', ...BLOCK_KEYS] as const).filter((key) => format[key] !== undefined);
  if (first !== 'ggmlType' && first !== 'type') {
    return format.bits === 32 ? denseLayout('', count, cols) : blocksLayout(count, format);
  }
  if (second) throw new TypeError(`${second} must be left out, as ${first} says it all`);
  return first === 'type'
    ? denseLayout('', count, cols, format.type)
    : ggmlPackedLayout('', count, cols, format.ggmlType);
}

/** The wasm memory that `pack` takes for weights of this shape. */
export function packedByteLength(shape: WeightShape): number {
  return layoutOf(checkOptions(shape, ['rows', ...FORMAT_KEYS], 'shape').rows, shape).byteLength;
}

/** The bytes of the weights as the caller holds them. */
export function sourceBytes(layout: PackedLayout, halfZeroPoints: boolean): number {
  const { type, ggmlType, bits } = layout.format;
  const block = type ? { values: 8, bytes: bits } : ggmlType && ggmlBlock(ggmlType);
  return block ? (layout.rows * layout.cols * block.bytes) / block.values : blocksBytes(layout, halfZeroPoints);
}
