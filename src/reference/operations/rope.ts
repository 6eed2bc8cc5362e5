import {
  checkBoolean,
  checkChoice,
  checkInteger,
  checkLength,
  checkObject,
  checkOptions,
  checkPositive,
  outOfRange,
} from '../../common/arguments.js';
import { Outputs, type Expected } from '../expected.js';
import { clamp } from '../floats.js';
import { arrayOf, readNumbers, readRows, type IgnoresOut, type Numbers } from '../inputs.js';

export type RopeScaling<Values = Numbers> =
  | { type: 'linear'; factor: number }
  | {
      type: 'yarn';
      factor: number;
      originalLength: number;
      betaFast?: number;
      betaSlow?: number;
      attentionFactor?: number;
      truncate?: boolean;
    }
  | { type: 'llama3'; factor: number; originalLength: number; lowFreqFactor: number; highFreqFactor: number }
  | { type: 'divisors'; divisors: Values };

export interface RopeTableOptions extends IgnoresOut {
  rotaryDim: number;
  length: number;
  base?: number;
  scaling?: RopeScaling;
}

/** `cos` and `sin` are [length, rotaryDim / 2] or [length, rotaryDim]. */
export interface AngleTable<Values = Numbers> {
  rotaryDim: number;
  length: number;
  cos: Values;
  sin: Values;
}

export interface RopeOptions extends IgnoresOut {
  heads: number;
  headDim: number;
  interleaved?: boolean;
  position?: number;
  positions?: Numbers;
}

function checkRotaryDim(name: string, rotaryDim: number, max?: number): void {
  if (checkInteger(name, rotaryDim, 2, max) % 2 !== 0) throw outOfRange(name, 'even', rotaryDim);
}

const SCALING_KEYS = {
  linear: { required: ['factor'], optional: [] },
  yarn: { required: ['factor', 'originalLength'], optional: ['betaFast', 'betaSlow', 'attentionFactor', 'truncate'] },
  llama3: { required: ['factor', 'originalLength', 'lowFreqFactor', 'highFreqFactor'], optional: [] },
  divisors: { required: [], optional: ['divisors'] },
};

function checkScaling(scaling: RopeScaling): void {
  checkObject('scaling', scaling);
  checkChoice('scaling.type', scaling.type, Object.keys(SCALING_KEYS));
  const { required, optional } = SCALING_KEYS[scaling.type];
  const fields = checkOptions<Record<string, unknown>>(scaling, ['type', ...required, ...optional], 'scaling');
  for (const key of required) checkPositive(`scaling.${key}`, fields[key]);
}

/** The angle of each pair at position 1. */
export function frequenciesOf({ rotaryDim, base = 10000, scaling }: RopeTableOptions): Float64Array {
  const plain = Float64Array.from({ length: rotaryDim / 2 }, (_, i) => base ** ((-2 * i) / rotaryDim));
  const blend = (factor: number, scaledShare: (frequency: number, i: number) => number) =>
    plain.map((frequency, i) => frequency * (1 + clamp(scaledShare(frequency, i), 0, 1) * (1 / factor - 1)));
  switch (scaling?.type) {
    case undefined:
      return plain;
    case 'linear':
      return plain.map((frequency) => frequency / scaling.factor);
    case 'divisors': {
      const divisors = readNumbers('scaling.divisors', scaling.divisors);
      checkLength('scaling.divisors', divisors.length, plain.length, 'rotaryDim / 2');
      return plain.map((frequency, i) => frequency / divisors[i]);
    }
    case 'llama3': {
      const { factor, originalLength, lowFreqFactor: low, highFreqFactor: high } = scaling;
      return blend(factor, (frequency) => (high - (originalLength * frequency) / (2 * Math.PI)) / (high - low));
    }
    case 'yarn': {
      const { factor, originalLength, betaFast = 32, betaSlow = 1, truncate = true } = scaling;
      const pairWith = (turns: number) =>
        (rotaryDim * Math.log(originalLength / (2 * Math.PI * turns))) / (2 * Math.log(base));
      const first = Math.max(truncate ? Math.floor(pairWith(betaFast)) : pairWith(betaFast), 0);
      const last = Math.min(truncate ? Math.ceil(pairWith(betaSlow)) : pairWith(betaSlow), rotaryDim - 1);
      return blend(factor, (_, i) => (i - first) / Math.max(last - first, 0.001));
    }
  }
}

export function ropeTable(options: RopeTableOptions): AngleTable<Expected> {
  const { rotaryDim, length, base, scaling } = checkOptions(options, ['rotaryDim', 'length', 'base', 'scaling', 'out']);
  checkRotaryDim('rotaryDim', rotaryDim);
  checkInteger('length', length, 0);
  if (base !== undefined) checkPositive('base', base);
  if (scaling !== undefined) checkScaling(scaling);
  const frequencies = frequenciesOf(options);
  const gain =
    scaling?.type === 'yarn' ? (scaling.attentionFactor ?? 1 + 0.1 * Math.log(Math.max(scaling.factor, 1))) : 1;
  const tabulate = (wave: (angle: number) => number) => {
    const outputs = new Outputs([length, frequencies.length]);
    for (let position = 0; position < length; position++) {
      frequencies.forEach((frequency, i) => {
        const value = gain * wave(position * frequency);
        // Near a root the error of a sine is absolute, so every entry gets that of the largest.
        outputs.set(position * frequencies.length + i, value, Math.abs(value), 3 * Math.abs(gain));
      });
    }
    return outputs.expected;
  };
  return { rotaryDim, length, cos: tabulate(Math.cos), sin: tabulate(Math.sin) };
}

/** Reads the entries of one position. */
function tableReader(table: AngleTable, key: 'cos' | 'sin'): (position: number) => Float64Array {
  const entries = arrayOf(`table.${key}`, table[key]) as number[];
  const width = entries.length === table.length * table.rotaryDim ? table.rotaryDim : table.rotaryDim / 2;
  checkLength(`table.${key}`, entries.length, table.length * width, 'length × rotaryDim / 2, or twice that');
  return (position) => readNumbers(`table.${key}`, entries.slice(position * width, (position + 1) * width));
}

export function positionsOf({ position = 0, positions }: RopeOptions, tokens: number, length: number): number[] {
  if (positions === undefined) {
    checkInteger('position', position, 0, Math.max(length - tokens, 0));
    if (tokens > length) throw outOfRange('position', `such that ${tokens} tokens fit a table of ${length}`, position);
    return Array.from({ length: tokens }, (_, token) => position + token);
  }
  const list = arrayOf('positions', positions);
  checkLength('positions', list.length, tokens, 'one for each token');
  return Array.from(list, (value, token) => checkInteger(`positions[${token}]`, value, 0, length - 1));
}

/** The element, the table's entry, their product and the sum each round once. */
const ROTATION_ROUNDINGS = 4;

export function rope(x: Numbers, table: AngleTable, options: RopeOptions): Expected {
  checkOptions(options, ['heads', 'headDim', 'interleaved', 'position', 'positions', 'out']);
  const { heads, headDim, interleaved = false } = options;
  checkBoolean('interleaved', interleaved);
  const width = checkInteger('heads', heads, 1) * checkInteger('headDim', headDim, 2);
  checkObject('table', table);
  checkRotaryDim('table.rotaryDim', table.rotaryDim, headDim);
  checkInteger('table.length', table.length, 0);
  const [cosAt, sinAt, pairs] = [tableReader(table, 'cos'), tableReader(table, 'sin'), table.rotaryDim / 2];
  const tokens = readRows('x', x, width, 'heads × headDim');

  const outputs = new Outputs([tokens.length, heads, headDim], 2);
  positionsOf(options, tokens.length, table.length).forEach((position, token) => {
    const [row, cos, sin] = [tokens[token], cosAt(position), sinAt(position)];
    row.forEach((value, at) => {
      const i = at % headDim;
      if (i >= table.rotaryDim) return outputs.set(token * width + at, value, Math.abs(value), Math.abs(value));
      const [pair, isSecond] = interleaved ? [i >> 1, i % 2 === 1] : [i % pairs, i >= pairs];
      const distance = interleaved ? 1 : pairs;
      const partner = isSecond ? row[at - distance] : -row[at + distance];
      const [along, across] = [value * cos[pair], partner * sin[pair]];
      const magnitude = Math.abs(along) + Math.abs(across);
      const underflow = 4 + Math.abs(value) + Math.abs(partner);
      outputs.set(token * width + at, along + across, magnitude, ROTATION_ROUNDINGS * magnitude, 0, underflow);
    });
  });
  return outputs.expected;
}
