import {
  checkBoolean,
  checkInteger,
  checkLength,
  checkObject,
  checkOptions,
  outOfRange,
} from '../../../common/arguments.js';
import { type Expected, Outputs } from '../../../oracle/expected.js';
import { arrayOf, type IgnoresOut, type Numbers, readNumbers, readRows } from '../../../oracle/inputs.js';
import type { Mistakes } from '../../../oracle/mistake.js';
import { type AngleTable, checkRotaryDim } from '../rope-table/reference.js';

export interface RopeOptions extends IgnoresOut {
  heads: number;
  headDim: number;
  interleaved?: boolean;
  position?: number;
  positions?: Numbers;
}

/** Reads the entries of one position. */
function tableReader(table: AngleTable, key: 'cos' | 'sin'): (position: number) => Float64Array {
  const entries = arrayOf(`table.${key}`, table[key]) as number[];
  const width = entries.length === table.length * table.rotaryDim ? table.rotaryDim : table.rotaryDim / 2;
  checkLength(`table.${key}`, entries.length, table.length * width, 'length × rotaryDim / 2, or twice that');
  return (position) => readNumbers(`table.${key}`, entries.slice(position * width, (position + 1) * width));
}

/** One entry for each pair, from rows of the form [a, b], [a, b, a, b] or [a, a, b, b]. Any doubt is refused. */
function anglesOf(cos: Float64Array, sin: Float64Array, pairs: number, position: number): Float64Array[] {
  const rows = [cos, sin];
  if (cos.length === pairs) return rows;
  const pick = (keeps: (i: number) => boolean) => rows.map((row) => row.filter((_, i) => keeps(i)));
  // As text, NaN equals itself and -0 equals 0.
  const readings = [(i: number) => i < pairs, (i: number) => i % 2 === 0]
    .filter((isFirst) => String(pick(isFirst)) === String(pick((i) => !isFirst(i))))
    .map(pick);
  if (new Set(readings.map(String)).size === 1) return readings[0];
  throw new RangeError(
    `table must hold each angle twice in just one way, as [a, b, a, b] or as [a, a, b, b], got another row ${position}`,
  );
}

function positionsOf({ position = 0, positions }: RopeOptions, tokens: number, length: number): number[] {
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
    const [row, [cos, sin]] = [tokens[token], anglesOf(cosAt(position), sinAt(position), pairs, position)];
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

/** What a backend is called with. */
export type Args = [
  x: Float32Array,
  table: AngleTable<Float32Array>,
  options: { heads: number; headDim: number; interleaved: boolean; position?: number; positions?: Int32Array },
];

export const mistakes: Mistakes<Args> = {
  'the other RoPE pairing: interleaved and half-split are confused': (x, table, options) =>
    rope(x, table, { ...options, interleaved: !options.interleaved }),
  'the rotation goes the other way': (x, table, options) =>
    rope(x, { ...table, sin: table.sin.map((sin) => -sin) }, options),
  'ignored positions: token t is taken to be at position t': (x, table, { heads, headDim, interleaved }) =>
    rope(x, table, { heads, headDim, interleaved }),
  'a table rotaryDim wide is read as rotaryDim / 2 wide': (x, table, options) =>
    rope(x, { ...table, length: (2 * table.cos.length) / table.rotaryDim }, options),
};
