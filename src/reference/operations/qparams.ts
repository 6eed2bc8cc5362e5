// Per-row quantization. Each dialect is defined by its own roundings, so these follow them step by step.
import {
  checkChoice,
  checkInteger,
  checkLength,
  checkObject,
  checkOptions,
  countRows,
} from '../../common/arguments.js';
import { DIVISION_ERROR } from '../error-model.js';
import { exactly, Outputs, type Expected } from '../expected.js';
import { clamp, roundTiesToEven } from '../floats.js';
import { readNumbers, readRows, type IgnoresOut, type Numbers } from '../inputs.js';

export type Dialect = 'executorch-cpu' | 'executorch' | 'pytorch' | 'torchao';

export interface CodeRange extends IgnoresOut {
  qmin?: number;
  qmax?: number;
}

export interface RowParameters {
  scales: Numbers;
  zeroPoints: Numbers;
}

type Rule = (lo: number, hi: number, qmin: number, qmax: number) => { scale: number; zeroPoint: number };

const f32 = Math.fround;
export const EXECUTORCH_SMALLEST_SCALE = f32(6.1e-5);
const F32_EPSILON = 2 ** -23;

/** NaN for both ends if any value is. */
export const rangeWithZero = (values: Float64Array): [number, number] => [
  values.reduce((lo, value) => Math.min(lo, value), 0),
  values.reduce((hi, value) => Math.max(hi, value), 0),
];

/** (hi - lo) / steps, rounded as f32 does but with no overflow in the difference. */
export function stepOfRange(lo: number, hi: number, steps: number): number {
  const width = f32(hi - lo);
  return Number.isFinite(width) ? f32(width / steps) : 2 * f32(f32(hi / 2 - lo / 2) / steps);
}

/** ExecuTorch's rule. `round` is applied after each step that its CPU kernel takes in f64. */
const execuTorchRule =
  (round: (value: number) => number): Rule =>
  (lo, hi, qmin, qmax) => {
    let scale = round === f32 ? stepOfRange(lo, hi, qmax - qmin) : (hi - lo) / (qmax - qmin);
    if (!Number.isFinite(f32(1 / f32(scale)))) scale = round(0.1);
    if (scale < EXECUTORCH_SMALLEST_SCALE) {
      const stretch = f32(EXECUTORCH_SMALLEST_SCALE / f32(scale));
      scale = EXECUTORCH_SMALLEST_SCALE;
      if (lo === 0) hi = f32(scale * (qmax - qmin));
      else if (hi === 0) lo = -f32(scale * (qmax - qmin));
      else [lo, hi] = [f32(lo * stretch), f32(hi * stretch)];
    }
    const [low, high] = [round(lo / scale), round(hi / scale)];
    const fromLow = round(Math.abs(qmin) - Math.abs(low)) < round(Math.abs(qmax) - Math.abs(high));
    return { scale, zeroPoint: f32(fromLow ? qmin - low : qmax - high) };
  };

const RULES: Record<Dialect, Rule> = {
  'executorch-cpu': execuTorchRule((value) => value),
  executorch: execuTorchRule(f32),
  pytorch(lo, hi, qmin, qmax) {
    const scale = Math.max(stepOfRange(lo, hi, qmax - qmin), F32_EPSILON);
    const [low, high] = [f32(lo / scale), f32(hi / scale)];
    return { scale, zeroPoint: f32(f32(qmin + low) + f32(qmax + high) > 0 ? qmin - low : qmax - high) };
  },
  torchao(lo, hi, qmin, qmax) {
    const scale = Math.max(stepOfRange(lo, hi, qmax - qmin), F32_EPSILON);
    return { scale, zeroPoint: qmin - roundTiesToEven(f32(lo / scale)) };
  },
};

export const DIALECTS = Object.keys(RULES) as Dialect[];

function readCodeRange({ qmin = -128, qmax = 127 }: CodeRange): [number, number] {
  checkInteger('qmin', qmin, -128, 254);
  return [qmin, checkInteger('qmax', qmax, qmin + 1, 255)];
}

export function fitRow(row: Float64Array, dialect: Dialect, qmin = -128, qmax = 127): ReturnType<Rule> {
  const [lo, hi] = rangeWithZero(row);
  if (!Number.isFinite(hi - lo)) return { scale: NaN, zeroPoint: 0 };
  const { scale, zeroPoint } = RULES[dialect](lo, hi, qmin, qmax);
  return { scale: f32(scale), zeroPoint: roundTiesToEven(clamp(zeroPoint, qmin, qmax)) + 0 };
}

export function codeOf(value: number, scale: number, zeroPoint: number, qmin = -128, qmax = 127): number {
  const steps = roundTiesToEven(f32(value * f32(1 / scale)));
  return clamp(Number.isNaN(steps) ? zeroPoint : steps + zeroPoint, qmin, qmax);
}

export function chooseQParamsPerRow(
  x: Numbers,
  options: { cols: number; dialect?: Dialect } & CodeRange,
): { scales: Expected; zeroPoints: Expected } {
  checkOptions(options, ['cols', 'qmin', 'qmax', 'dialect', 'out']);
  const { cols, dialect = 'executorch' } = options;
  checkChoice('dialect', dialect, DIALECTS);
  const range = readCodeRange(options);
  const fits = readRows('x', x, cols, 'cols').map((row) => fitRow(row, dialect, ...range));
  const scales = new Outputs([fits.length]);
  fits.forEach(({ scale }, row) => scales.set(row, scale, scale, (2 + DIVISION_ERROR) * scale));
  const zeroPoints = Float64Array.from(fits, ({ zeroPoint }) => zeroPoint);
  return { scales: scales.expected, zeroPoints: exactly(zeroPoints, [fits.length]) };
}

/** Applies `convert` to each element of `source` with the parameters of its row. */
function mapRows(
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

export function dequantizePerRow(codes: Numbers, p: RowParameters, options: IgnoresOut = {}): Expected {
  checkOptions(options, ['out']);
  const { values, shape } = mapRows('codes', codes, p, (code, scale, zeroPoint) => (code - zeroPoint) * scale);
  const shifts = mapRows('codes', codes, p, (_, scale, zeroPoint) => Math.abs(zeroPoint * scale)).values;
  const outputs = new Outputs(shape);
  // The scale, the product and the difference each round once; a scale that underflows is multiplied by a code.
  values.forEach((value, i) => outputs.set(i, value, Math.abs(value), 3 * (Math.abs(value) + shifts[i]), 0, 256));
  return outputs.expected;
}
