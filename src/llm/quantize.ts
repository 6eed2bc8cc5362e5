// How one matrix is quantized: in blocks by ONNX Runtime's rule, or to one of ggml's types.
import { checkBoolean, checkChoice, checkLength, checkOptions, tagOf, wrongType } from '../common/arguments.js';
import { roundUp } from '../common/multiples.js';
import { BIT_WIDTHS, checkBlockSize, type Bits } from '../encodings/block-quantized.js';
import { ENCODINGS, QUANTIZER_TYPES, type QuantizerType } from '../encodings/ggml-encodings.js';
import { type Kernels, packedByteLength } from '../core/index.js';
import type { WeightInfo } from './weights.js';

export interface QuantizeOptions {
  /** 4 by default. */
  bits?: Bits;
  /** 32 by default. 'channel' is one block a row. */
  blockSize?: number | 'channel';
  symmetric?: boolean;
  /** In place of those three. It searches for each block's scale, which takes longer and loses less. */
  ggmlType?: QuantizerType;
  /** With `ggmlType`: how much an error counts in each column. */
  importance?: Float32Array;
}

/** Chooses for each matrix. Returning nothing leaves it as the file has it. */
export type QuantizeRule = (weight: WeightInfo) => QuantizeOptions | undefined | null | void;

export type BlockOptions = Required<Pick<QuantizeOptions, 'bits' | 'blockSize' | 'symmetric'>>;

export interface GgmlQuantization {
  ggmlType: QuantizerType;
  importance?: Float32Array;
}

export type Quantization = { bits: Bits; blockSize: number; symmetric: boolean } | GgmlQuantization;

const BLOCK_MULTIPLE = 16;

/** For rows that are no multiple of 256: the best type in blocks of 32 that is nearest in size. */
const NARROW_TYPES: Partial<Record<QuantizerType, QuantizerType>> = { Q5_K: 'Q5_0', Q6_K: 'Q8_0' };

export function checkBlockOptions(name: string, options: QuantizeOptions): BlockOptions {
  const { bits = 4, blockSize = 32, symmetric = false } = options;
  checkChoice(`${name}.bits`, bits, BIT_WIDTHS);
  if (blockSize !== 'channel') checkBlockSize(`${name}.blockSize`, blockSize);
  return { bits, blockSize, symmetric: checkBoolean(`${name}.symmetric`, symmetric) };
}

export function checkQuantizeOptions(name: string, options: QuantizeOptions): BlockOptions | GgmlQuantization {
  const keys = ['bits', 'blockSize', 'symmetric', 'ggmlType', 'importance'] as const;
  const { ggmlType, importance, ...rest } = checkOptions(options, keys, name);
  if (ggmlType === undefined) {
    if (importance !== undefined) throw new TypeError(`${name}.importance needs a ggmlType`);
    return checkBlockOptions(name, rest);
  }
  const [stray] = Object.entries(rest).find(([, value]) => value !== undefined) ?? [];
  if (stray) throw new TypeError(`${name} must have ggmlType or ${stray}, got both`);
  if (importance !== undefined && tagOf(importance) !== 'Float32Array')
    throw wrongType(`${name}.importance`, 'a Float32Array', importance);
  return { ggmlType: checkChoice(`${name}.ggmlType`, ggmlType, QUANTIZER_TYPES), importance };
}

/** The type that rows of `cols` get when `wanted` is asked for. Undefined where no type can hold them. */
export const fittingType = (wanted: QuantizerType, cols: number): QuantizerType | undefined =>
  [wanted, NARROW_TYPES[wanted] ?? 'IQ4_NL'].find((type) => cols % ENCODINGS[type].values === 0);

/** With `pieces`, it is for each of so many equal ranges of the matrix's columns. */
export function quantizationOf(weight: WeightInfo, rule: QuantizeRule, pieces = 1): Quantization | undefined {
  const chosen = rule({ ...weight });
  if (!chosen) return undefined;
  const name = `quantize(${weight.name})`;
  const options = checkQuantizeOptions(name, chosen);
  const cols = weight.cols / pieces;
  if ('bits' in options) {
    const { blockSize } = options;
    return { ...options, blockSize: blockSize === 'channel' ? roundUp(cols, BLOCK_MULTIPLE) : blockSize };
  }
  const { importance } = options;
  if (importance) checkLength(`${name}.importance`, importance.length, weight.cols, 'cols');
  const ggmlType = fittingType(options.ggmlType, cols);
  return ggmlType && { ggmlType, importance };
}

/** The bits of one code. */
export const codeBits = (quantization: Quantization): number =>
  'bits' in quantization ? quantization.bits : Number(/\d/.exec(quantization.ggmlType));

export function quantizedByteLength(rows: number, cols: number, quantization: Quantization): number {
  if (!('bits' in quantization)) return packedByteLength({ rows, cols, ggmlType: quantization.ggmlType });
  const { bits, blockSize, symmetric } = quantization;
  return packedByteLength({ rows, cols, bits, blockSize, zeroPoints: symmetric ? undefined : 'packed' });
}

/** Rows of `cols` floats, quantized and ready for `pack`. */
export function quantizeRows(nk: Kernels, values: Float32Array, cols: number, quantization: Quantization) {
  if ('bits' in quantization) return nk.quantizeBlocks(values, { cols, ...quantization });
  const data = nk.quantizeGgml(values, { cols, ...quantization });
  return { ggmlType: quantization.ggmlType, rows: values.length / cols, cols, data };
}
