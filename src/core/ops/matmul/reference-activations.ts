// The activations as each matmul route sees them.
import { checkChoice, checkLength, checkOptions } from '../../../common/arguments.js';
import { roundTiesToEven } from '../../../oracle/floats.js';
import { type Numbers, readNumbers } from '../../../oracle/inputs.js';
import { isQuantized, type Weights } from '../../../oracle/weights/read.js';
import { rangeWithZero } from '../../../oracle/ranges.js';
import { codeOf, type Dialect, DIALECTS, fitRow } from '../qparams/reference.js';

export type Activations = 'f32' | 'int8-block' | 'int8-row';
export const ACTIVATIONS: readonly Activations[] = ['f32', 'int8-block', 'int8-row'];

export interface ActivationOptions {
  activations?: Activations;
  dialect?: Dialect;
  perTensor?: boolean;
  /** Your own int8 codes of x, [M, cols], in place of the reference's. */
  codes?: Numbers;
  /** Your own scales of x ([M, blocks] for 'int8-block', [M] for 'int8-row') and zero points. */
  qparams?: { scales: Numbers; zeroPoints?: Numbers };
}

export interface SeenRow {
  values: Float64Array;
  /** The largest |zeroPoint * scale|, which cancels if a kernel multiplies (code - zeroPoint) * scale out. */
  shift: number;
}

/** Activations that share a scale. */
interface Group {
  scale: number;
  zeroPoint: number;
  code: (value: number) => number;
}

const f32 = Math.fround;

function symmetricGroup(values: Float64Array, ownScale?: number): Group {
  const [lo, hi] = rangeWithZero(values);
  const largest = Math.max(-lo, hi);
  const inverse = f32(ownScale === undefined ? 127 / largest : 1 / ownScale);
  return {
    scale: ownScale ?? (Number.isFinite(largest) ? f32(largest / 127) : NaN),
    zeroPoint: 0,
    code: (value) => (Number.isFinite(inverse) ? roundTiesToEven(f32(value * inverse)) : 0),
  };
}

function asymmetricGroup(values: Float64Array, dialect: Dialect, ownScale?: number, ownZeroPoint?: number): Group {
  const fit = fitRow(values, dialect);
  const [scale, zeroPoint] = [ownScale ?? fit.scale, ownZeroPoint ?? fit.zeroPoint];
  return { scale, zeroPoint, code: (value) => codeOf(value, scale, zeroPoint) };
}

function readOwn(name: string, source: Numbers | undefined, length: number, formula: string) {
  if (source === undefined) return undefined;
  const values = readNumbers(name, source);
  checkLength(name, values.length, length, formula);
  return values;
}

export function seenRows(rows: Float64Array[], w: Weights, options: ActivationOptions): SeenRow[] {
  const { activations = 'f32', dialect = 'executorch', qparams } = options;
  checkChoice('activations', activations, ACTIVATIONS);
  checkChoice('dialect', dialect, DIALECTS);
  if (options.perTensor && activations !== 'int8-row') {
    throw new RangeError(`activations must be "int8-row" with perTensor, got "${activations}"`);
  }
  if (activations === 'f32') {
    if (options.codes ?? qparams) throw new TypeError('codes and qparams need int8 activations, got "f32"');
    return rows.map((values) => ({ values, shift: 0 }));
  }
  if (!isQuantized(w)) throw new RangeError(`activations must be "f32" for dense weights, got "${activations}"`);
  if (qparams !== undefined) checkOptions(qparams, ['scales', 'zeroPoints'], 'qparams');

  const perRow = activations === 'int8-row';
  const width = perRow ? w.cols : w.blockSize;
  const groups = Math.ceil(w.cols / width);
  // The columns that share a weight scale share an activation scale, wherever a groupIndex puts them.
  const groupOf = (col: number) => (!perRow && w.groupIndex ? w.groupIndex[col] : Math.floor(col / width));
  const members = Array.from({ length: groups }, (): number[] => []);
  for (let col = 0; col < w.cols; col++) members[groupOf(col)].push(col);
  const codes = readOwn('codes', options.codes, rows.length * w.cols, 'M × cols');
  const scales = readOwn('qparams.scales', qparams?.scales, rows.length * groups, perRow ? 'M' : 'M × blocks');
  const zeroPoints = readOwn('qparams.zeroPoints', qparams?.zeroPoints, perRow ? rows.length : 0, 'M, for "int8-row"');
  const spans = options.perTensor && Float64Array.from(rows.flatMap((row) => rangeWithZero(row)));
  return rows.map((row, m) => {
    const fits = members.map((columns, group) => {
      const values = new Float64Array(columns.length);
      columns.forEach((col, i) => (values[i] = row[col]));
      const scale = scales?.[m * groups + group];
      return perRow ? asymmetricGroup(spans || values, dialect, scale, zeroPoints?.[m]) : symmetricGroup(values, scale);
    });
    const values = row.map((value, col) => {
      const { scale, zeroPoint, code } = fits[groupOf(col)];
      return ((codes?.[m * w.cols + col] ?? code(value)) - zeroPoint) * scale;
    });
    return { values, shift: perRow ? Math.abs(fits[0].zeroPoint * fits[0].scale) : 0 };
  });
}
