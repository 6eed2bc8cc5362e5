import { InvalidArgumentError } from 'commander';
import { decodeText } from '../../common/text.js';
import { BIT_WIDTHS, MAX_BLOCK_SIZE } from '../../encodings/block-quantized.js';
import { QUANTIZER_TYPES } from '../../encodings/ggml-encodings.js';
import type { GenerateOptions, QuantizeOptions } from '../../llm/index.js';
import { commaList, finiteNumber, integerFrom, oneOf } from '../options.js';

/** "4", "int4", "8:64", "4:channel" or a ggml type. */
export function parseQuantize(text: string): QuantizeOptions {
  if (/^i?q/i.test(text)) return { ggmlType: oneOf(QUANTIZER_TYPES)(text.toUpperCase()) };
  const [, bits, block = '32'] = /^(?:int)?(\d+)(?::(\d+|channel))?$/.exec(text) ?? [];
  if (bits === undefined)
    throw new InvalidArgumentError('Expected bits or bits:block, as in 4, 8:64 or 4:channel, or a type such as Q4_0.');
  return {
    bits: oneOf(BIT_WIDTHS)(bits),
    blockSize: block === 'channel' ? block : integerFrom(16, MAX_BLOCK_SIZE)(block),
  };
}

export function parseLookahead(text: string): GenerateOptions['lookahead'] {
  const sizes = commaList(integerFrom(0))(text);
  if (sizes.length !== 3)
    throw new InvalidArgumentError('Expected n-gram size, window size and branches, as in 4,5,3.');
  const [ngramSize, windowSize, verifications] = sizes;
  return { ngramSize, windowSize, verifications };
}

/** Shells make a line break hard to type, so \n, \t and \\ are understood. */
export function addStop(text: string, earlier: string[] = []): string[] {
  if (text === '') throw new InvalidArgumentError('Expected at least one character.');
  return [...earlier, text.replace(/\\[nt\\]/g, (escape) => JSON.parse(`"${escape}"`) as string)];
}

/** "name=value", where a value that is not JSON is a string. */
export function addVariable(text: string, earlier: Record<string, unknown> = {}): Record<string, unknown> {
  const [, name, value] = /^(\w+)=(.*)$/s.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError('Expected name=value, as in enable_thinking=false.');
  // As a string, Python's False would be true.
  const json = { True: 'true', False: 'false', None: 'null' }[value] ?? value;
  try {
    return { ...earlier, [name]: JSON.parse(json) as unknown };
  } catch (error) {
    if (/^\s*[[{]/.test(value)) throw new InvalidArgumentError(`It is not valid JSON: ${(error as Error).message}.`);
    return { ...earlier, [name]: value };
  }
}

/** Text from "$(cat FILE)" still has the file's byte order mark and line endings. */
export const parseText = (text: string): string => decodeText(Buffer.from(text));

/** So that a wrong number is refused before the model is downloaded. */
const numberThat =
  (expected: string, isAllowed: (value: number) => boolean) =>
  (text: string): number => {
    if (!isAllowed(finiteNumber(text))) throw new InvalidArgumentError(`Expected a number ${expected}.`);
    return Number(text);
  };

export const parseTemperature = numberThat('of at least 0', (value) => value >= 0);
export const parseShare = numberThat('from 0 to 1', (value) => value >= 0 && value <= 1);
export const parsePenalty = numberThat('above 0', (value) => value > 0);
