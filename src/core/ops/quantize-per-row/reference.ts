import { checkLength, checkObject, checkOptions, countRows } from '../../../common/arguments.js';
import { exactly, type Expected } from '../../../oracle/expected.js';
import { clamp, roundTiesAway, roundTiesToEven } from '../../../oracle/floats.js';
import { type Numbers, readNumbers } from '../../../oracle/inputs.js';
import { type Mistakes, withValues } from '../../../oracle/mistake.js';
import { codeOf, type CodeRange, readCodeRange, type RowParameters } from '../qparams/reference.js';

/** Applies `convert` to each element of `source` with the parameters of its row. */
export function mapRows(
  name: string,
  source: Numbers,
  p: RowParameters,
  convert: (value: number, scale: number, zeroPoint: number) => number,
): { values: Float64Array; shape: number[] } {
  checkObject('p', p);
  const [scales, zeroPoints] = [readNumbers('p.scales', p.scales), readNumbers('p.zeroPoints', p.zeroPoints)];
  checkLength('p.zeroPoints', zeroPoints.length, scales.length, 'one for each scale');
  const values = readNumbers(name, source);
  const cols = values.length === 0 ? 0 : countRows(name, values.length, scales.length, 'p.scales.length');
  return {
    values: values.map((value, i) => convert(value, scales[Math.floor(i / cols)], zeroPoints[Math.floor(i / cols)])),
    shape: [scales.length, cols],
  };
}

export function quantizePerRow(x: Numbers, p: RowParameters, options: CodeRange = {}): Expected {
  const range = readCodeRange(checkOptions(options, ['qmin', 'qmax', 'out']));
  const { values, shape } = mapRows('x', x, p, (value, scale, zeroPoint) => codeOf(value, scale, zeroPoint, ...range));
  return exactly(values, shape);
}

/** What a backend is called with. */
export type Args = [
  x: Float32Array,
  p: { scales: Float32Array; zeroPoints: Int32Array },
  options: { qmin: number; qmax: number },
];

const roundedBy =
  (code: (steps: number, zeroPoint: number) => number) =>
  (...[x, p, range]: Args) =>
    withValues(quantizePerRow(x, p, range), (_, i) => {
      const row = Math.floor((i * p.scales.length) / x.length);
      return clamp(code(x[i] / p.scales[row], p.zeroPoints[row]), range.qmin, range.qmax);
    });

export const mistakes: Mistakes<Args> = {
  'ties round away from zero, not to even': roundedBy((steps, zeroPoint) => roundTiesAway(steps) + zeroPoint),
  'ties round up, not to even': roundedBy((steps, zeroPoint) => Math.round(steps) + zeroPoint),
  'the zero point is added before rounding': roundedBy((steps, zeroPoint) => roundTiesToEven(steps + zeroPoint)),
  'codes are truncated, not rounded': roundedBy((steps, zeroPoint) => Math.trunc(steps) + zeroPoint),
  'ignored zero points': roundedBy(roundTiesToEven),
};
