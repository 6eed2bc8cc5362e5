import { frequenciesOf, rope, ropeTable } from '../operations/rope.js';
import type { Mistakes } from './mistake.js';

export const ropeMistakes: Mistakes<'rope'> = {
  'the other RoPE pairing: interleaved and half-split are confused': (x, table, options) =>
    rope(x, table, { ...options, interleaved: !options.interleaved }),
  'the rotation goes the other way': (x, table, options) =>
    rope(x, { ...table, sin: table.sin.map((sin) => -sin) }, options),
  'ignored positions: token t is taken to be at position t': (x, table, { heads, headDim, interleaved }) =>
    rope(x, table, { heads, headDim, interleaved }),
  'a table rotaryDim wide is read as rotaryDim / 2 wide': (x, table, options) =>
    rope(x, { ...table, length: (2 * table.cos.length) / table.rotaryDim }, options),
};

/** The roundings of an exponent, a power, a scaling and a product, each relative to the angle. */
const F32_ANGLE_ERROR = 24;

export const tableMistakes: Mistakes<'ropeTable'> = {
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
