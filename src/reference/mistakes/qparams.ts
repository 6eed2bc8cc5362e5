import type { Calls } from '../backend.js';
import { clamp, roundTiesAway, roundTiesToEven } from '../floats.js';
import {
  chooseQParamsPerRow,
  dequantizePerRow,
  DIALECTS,
  quantizePerRow,
  type Dialect,
} from '../operations/qparams.js';
import { withValues, type Mistakes } from './mistake.js';

export const otherDialects = <Args extends unknown[]>(run: (dialect: Dialect, ...args: Args) => object | false) =>
  Object.fromEntries(
    DIALECTS.map((dialect) => [`another qparams dialect: ${dialect}`, (...args: Args) => run(dialect, ...args)]),
  );

export const chooseMistakes: Mistakes<'chooseQParamsPerRow'> = {
  ...otherDialects<Calls['chooseQParamsPerRow']>((dialect, x, options) =>
    chooseQParamsPerRow(x, { ...options, dialect }),
  ),
  'qmin and qmax are ignored': (x, { cols, dialect }) => chooseQParamsPerRow(x, { cols, dialect }),
};

const roundedBy =
  (code: (steps: number, zeroPoint: number) => number) =>
  (...[x, p, range]: Calls['quantizePerRow']) =>
    withValues(quantizePerRow(x, p, range), (_, i) => {
      const row = Math.floor((i * p.scales.length) / x.length);
      return clamp(code(x[i] / p.scales[row], p.zeroPoints[row]), range.qmin, range.qmax);
    });

export const quantizeMistakes: Mistakes<'quantizePerRow'> = {
  'ties round away from zero, not to even': roundedBy((steps, zeroPoint) => roundTiesAway(steps) + zeroPoint),
  'ties round up, not to even': roundedBy((steps, zeroPoint) => Math.round(steps) + zeroPoint),
  'the zero point is added before rounding': roundedBy((steps, zeroPoint) => roundTiesToEven(steps + zeroPoint)),
  'codes are truncated, not rounded': roundedBy((steps, zeroPoint) => Math.trunc(steps) + zeroPoint),
  'ignored zero points': roundedBy(roundTiesToEven),
};

export const dequantizeRowMistakes: Mistakes<'dequantizePerRow'> = {
  'ignored zero points': (codes, p) => dequantizePerRow(codes, { ...p, zeroPoints: p.zeroPoints.map(() => 0) }),
  'codes are read with the wrong signedness': (codes, p) =>
    dequantizePerRow(codes instanceof Int8Array ? new Uint8Array(codes) : new Int8Array(codes), p),
};
