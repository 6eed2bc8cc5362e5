// Flags that several commands share.
import { InvalidArgumentError, Option } from 'commander';

export const integerFrom =
  (min: number, max = 2 ** 31 - 1) =>
  (text: string): number => {
    if (!/^-?\d+$/.test(text) || Number(text) < min || Number(text) > max) {
      throw new InvalidArgumentError(`Expected an integer from ${min} to ${max}.`);
    }
    return Number(text);
  };

export function finiteNumber(text: string): number {
  if (text.trim() === '' || !Number.isFinite(Number(text))) throw new InvalidArgumentError('Expected a number.');
  return Number(text);
}

export const commaList =
  <T>(parse: (text: string) => T) =>
  (text: string): T[] =>
    text.split(',').map((item) => parse(item.trim()));

export const oneOf =
  <T extends string | number>(choices: readonly T[]) =>
  (text: string): T => {
    const choice = choices.find((candidate) => String(candidate) === text);
    if (choice === undefined) throw new InvalidArgumentError(`Expected one of ${choices.join(', ')}.`);
    return choice;
  };

export const simdOption = (description = 'SIMD build'): Option =>
  new Option('--simd <build>', description).choices(['auto', 'simd128', 'relaxed']).default('auto');

export const threadsOption = (): Option =>
  new Option('--threads <count>', 'threads, or "auto" for one a core')
    .argParser((text) => (text === 'auto' ? text : integerFrom(1, 256)(text)))
    .default(1);

export const wideVectorsOption = (): Option =>
  new Option('--no-wide-vectors', "leave V8's 256-bit pass off, as the library does by default");

export type Format = 'table' | 'markdown' | 'csv' | 'json';

export const formatOption = (): Option =>
  new Option('--format <format>', 'what to print').choices(['table', 'markdown', 'csv', 'json']).default('table');
