import {
  checkChoice,
  checkInteger,
  checkLength,
  checkObject,
  checkOptions,
  checkPositive,
  outOfRange,
} from '../../../common/arguments.js';
import { type Expected, Outputs } from '../../../oracle/expected.js';
import { clamp } from '../../../oracle/floats.js';
import { type IgnoresOut, type Numbers, readNumbers } from '../../../oracle/inputs.js';
import type { Mistakes } from '../../../oracle/mistake.js';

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

export function checkRotaryDim(name: string, rotaryDim: number, max?: number): void {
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

/** What a backend is called with. */
export type Args = [options: { rotaryDim: number; length: number; base: number; scaling?: RopeScaling<Float32Array> }];

/** The roundings of an exponent, a power, a scaling and a product, each relative to the angle. */
const F32_ANGLE_ERROR = 24;

export const mistakes: Mistakes<Args> = {
  'ignored scaling': (options) => options.scaling && ropeTable({ ...options, scaling: undefined }),
  'ignored base': (options) => ropeTable({ ...options, base: undefined }),
  "YaRN's attention factor is left out": ({ scaling, ...options }) =>
    scaling?.type === 'yarn' && ropeTable({ ...options, scaling: { ...scaling, attentionFactor: 1 } }),
  'angles are computed in f32, whose error grows with the position': (options) => {
    const { cos, sin } = ropeTable(options);
    const frequencies = frequenciesOf(options);
    const angleAt = (i: number) => Math.floor(i / frequencies.length) * frequencies[i % frequencies.length];
    for (const { errorModel } of [cos, sin]) {
      errorModel?.rounding.forEach((_, i, rounding) => (rounding[i] += F32_ANGLE_ERROR * angleAt(i)));
    }
    return { cos, sin };
  },
};
