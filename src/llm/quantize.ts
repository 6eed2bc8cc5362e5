import { checkBoolean, checkChoice, checkOptions } from '../common/arguments.js';
import { BIT_WIDTHS, checkBlockSize, type Bits } from '../formats/block-quantized.js';
import type { WeightInfo } from './weights.js';

export interface QuantizeOptions {
  /** 4 by default. */
  bits?: Bits;
  /** 32 by default. 'channel' is one block a row. */
  blockSize?: number | 'channel';
  symmetric?: boolean;
}

/** Chooses for each matrix. Returning nothing leaves it as the file has it. */
export type QuantizeRule = (weight: WeightInfo) => QuantizeOptions | undefined | null | void;

export interface Quantization {
  bits: Bits;
  blockSize: number;
  symmetric: boolean;
}

const BLOCK_MULTIPLE = 16;

export function checkQuantizeOptions(name: string, options: QuantizeOptions): Required<QuantizeOptions> {
  const {
    bits = 4,
    blockSize = 32,
    symmetric = false,
  } = checkOptions(options, ['bits', 'blockSize', 'symmetric'], name);
  checkChoice(`${name}.bits`, bits, BIT_WIDTHS);
  if (blockSize !== 'channel') checkBlockSize(`${name}.blockSize`, blockSize);
  return { bits, blockSize, symmetric: checkBoolean(`${name}.symmetric`, symmetric) };
}

export function quantizationOf(weight: WeightInfo, rule: QuantizeRule): Quantization | undefined {
  const chosen = rule({ ...weight });
  if (!chosen) return undefined;
  const { bits, blockSize, symmetric } = checkQuantizeOptions(`quantize(${weight.name})`, chosen);
  const wholeRow = Math.ceil(weight.cols / BLOCK_MULTIPLE) * BLOCK_MULTIPLE;
  return { bits, blockSize: blockSize === 'channel' ? wholeRow : blockSize, symmetric };
}
