import { checkChoice, checkOptions, tagOf, wrongType } from '../../../common/arguments.js';
import { exactly, type Expected } from '../../../oracle/expected.js';
import { BF16, clamp, F16, F32, roundToFormat } from '../../../oracle/floats.js';
import { arrayOf, type IgnoresOut, type Numbers, readNumbers } from '../../../oracle/inputs.js';

export type ElementType = 'f32' | 'f16' | 'bf16' | 'i32' | 'i8' | 'u8';

export interface ConvertOptions extends IgnoresOut {
  from: ElementType;
  to: ElementType;
}

const toInteger = (min: number, max: number) => (value: number) => clamp(Math.trunc(value), min, max) || 0;

const TYPES: Record<ElementType, { classes: string[]; cast: (value: number) => number }> = {
  f32: { classes: ['Float32Array'], cast: (value) => roundToFormat(value, F32) },
  f16: { classes: ['Uint16Array', 'Float16Array'], cast: (value) => roundToFormat(value, F16) },
  bf16: { classes: ['Uint16Array'], cast: (value) => roundToFormat(value, BF16) },
  i32: { classes: ['Int32Array'], cast: toInteger(-(2 ** 31), 2 ** 31 - 1) },
  i8: { classes: ['Int8Array'], cast: toInteger(-128, 127) },
  u8: { classes: ['Uint8Array'], cast: toInteger(0, 255) },
};

export const ELEMENT_TYPES = Object.keys(TYPES) as ElementType[];

/** The values are the numbers that the results stand for, and not the bits of half floats. */
export function convert(x: Numbers, options: ConvertOptions): Expected {
  const { from, to } = checkOptions(options, ['from', 'to', 'out']);
  const { classes } = TYPES[checkChoice('from', from, ELEMENT_TYPES)];
  const { cast } = TYPES[checkChoice('to', to, ELEMENT_TYPES)];
  if (!classes.includes(tagOf(arrayOf('x', x)) ?? '')) throw wrongType('x', `${classes.join(' or ')} for ${from}`, x);
  const values = readNumbers('x', x, from === 'bf16' ? BF16 : F16).map(cast);
  return { ...exactly(values, [values.length]), halfType: to === 'bf16' ? to : 'f16' };
}

/** What a backend is called with. */
export type Args = [
  x: Float32Array | Uint16Array | Int32Array | Int8Array | Uint8Array,
  options: { from: ElementType; to: ElementType },
];
