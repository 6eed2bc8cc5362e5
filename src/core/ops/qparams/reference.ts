// Per-row quantization. Each dialect is defined by its own roundings, so these follow them step by step.
import { checkChoice, checkInteger, checkOptions } from '../../../common/arguments.js';
import { DIVISION_ERROR } from '../../../oracle/error-model.js';
import { exactly, type Expected, Outputs } from '../../../oracle/expected.js';
import { clamp, roundTiesToEven } from '../../../oracle/floats.js';
import { type IgnoresOut, type Numbers, readRows } from '../../../oracle/inputs.js';
import type { Mistakes } from '../../../oracle/mistake.js';
import { EXECUTORCH_SMALLEST_SCALE, rangeWithZero } from '../../../oracle/ranges.js';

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
const F32_EPSILON = 2 ** -23;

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

export function readCodeRange({ qmin = -128, qmax = 127 }: CodeRange): [number, number] {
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

/** What a backend is called with. */
export type Args = [x: Float32Array, options: { cols: number; qmin: number; qmax: number; dialect: Dialect }];

export const otherDialects = <Call extends unknown[]>(run: (dialect: Dialect, ...args: Call) => object | false) =>
  Object.fromEntries(
    DIALECTS.map((dialect) => [`another qparams dialect: ${dialect}`, (...args: Call) => run(dialect, ...args)]),
  );

export const mistakes: Mistakes<Args> = {
  ...otherDialects<Args>((dialect, x, options) => chooseQParamsPerRow(x, { ...options, dialect })),
  'qmin and qmax are ignored': (x, { cols, dialect }) => chooseQParamsPerRow(x, { cols, dialect }),
};
