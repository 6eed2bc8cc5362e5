// Flags that `numerics` and `quantize` share.
import { InvalidArgumentError, Option } from 'commander';
import { QUANTIZER_TYPES, type QuantizerType } from '../../encodings/ggml-encodings.js';
import type { Budget } from '../../numerics/recipe/budget.js';
import { integerFrom, oneOf } from '../options.js';

const UNITS: Record<string, number> = { b: 1, kb: 1e3, mb: 1e6, gb: 1e9, kib: 2 ** 10, mib: 2 ** 20, gib: 2 ** 30 };

export function parseBudget(text: string): Budget {
  const [, amount, unit] = /^(\d+(?:\.\d+)?) ?(bits|b|[kmg]i?b)$/.exec(text.toLowerCase()) ?? [];
  if (!unit) throw new InvalidArgumentError('Expected a size or bits for each weight, as in 100MB or 6.5bits.');
  return unit === 'bits' ? { bitsPerWeight: Number(amount) } : { bytes: Math.floor(Number(amount) * UNITS[unit]) };
}

export function parseType(text: string): QuantizerType {
  const name = text.toUpperCase();
  const [, type] = /^(Q\d_K)_[SML]$/.exec(name) ?? [];
  if (type)
    throw new InvalidArgumentError(`That is one of llama.cpp's mixes. Give ${type}, or its size as a --budget.`);
  return oneOf(QUANTIZER_TYPES)(name);
}

export const calibrationTokensOption = (): Option =>
  new Option('--calibration-tokens <count>', "the most tokens, from all over the text, that weigh the columns' errors")
    .argParser(integerFrom(2))
    .default(4096);
