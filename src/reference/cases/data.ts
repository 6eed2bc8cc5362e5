// Seeded inputs that are exact in the backend's precision, and that keep quantizers away from ties.
import { Random } from '../../common/random.js';
import { EXECUTORCH_SMALLEST_SCALE, rangeWithZero } from '../../ops/qparams/reference.js';
import type { Precision } from '../bounds.js';
import { clamp, encodeHalf, F16, roundToFormat } from '../floats.js';

export type Pattern = 'outliers' | 'zero-rows' | 'constant' | 'small' | 'one-sided' | 'large-mean';

/** How far a value may lie from its code, in steps. It leaves room for the roundings of an f16 quantizer. */
const JITTER = 0.15;
/** The step of a 'small' row. ExecuTorch raises it to its floor, and thirds of that are no ties. */
const SMALL_STEP = EXECUTORCH_SMALLEST_SCALE / 3;

export function piecesOf(values: Float32Array, width: number): Float32Array[] {
  const count = Math.ceil(values.length / width);
  return Array.from({ length: count }, (_, i) => values.subarray(i * width, (i + 1) * width));
}

export class CaseData extends Random {
  constructor(
    seed: number,
    readonly precision: Precision,
  ) {
    super(seed);
  }

  /** A score whose exponential overflows. */
  get overflowingScore(): number {
    return this.precision === 'f16' ? 16 : 128;
  }

  /** A mean whose square leaves no bits for a variance of about 1. */
  get largeMean(): number {
    return this.precision === 'f32' ? 3000 : 24;
  }

  round(value: number): number {
    return this.precision === 'f16' ? roundToFormat(value, F16) : Math.fround(value);
  }

  between(min: number, max: number): number {
    return min + (max - min) * this.next();
  }

  sign(): number {
    return this.pick([-1, 1]);
  }

  array(length: number, value: (i: number) => number): Float32Array {
    const values = new Float32Array(length);
    for (let i = 0; i < length; i++) values[i] = this.round(value(i));
    return values;
  }

  /** The bits of half floats. */
  halves(length: number, value: (i: number) => number): Uint16Array {
    return Uint16Array.from({ length }, (_, i) => encodeHalf(value(i)));
  }

  uniform(length: number, size = 1): Float32Array {
    return this.array(length, () => this.between(-size, size));
  }

  rows(count: number, cols: number, pattern?: Pattern): Float32Array {
    const values = this.uniform(count * cols, pattern === 'small' ? 128 * SMALL_STEP : 1);
    piecesOf(values, cols).forEach((row, index) => {
      const sign = index % 2 ? -1 : 1;
      if (pattern === 'constant') row.fill(sign);
      if (pattern === 'large-mean') row.set(row.map((value) => this.round(value + sign * this.largeMean)));
      if (pattern === 'one-sided') row.set(row.map((value) => sign * Math.abs(value)));
      if (pattern === 'zero-rows') row.fill(0, 0, index % 2 ? cols / 2 : cols);
      // Past 256, where a square overflows f16.
      const outliers = pattern === 'outliers' ? Math.ceil(cols / 64) : 0;
      for (let i = 0; i < outliers; i++) row[this.integer(0, cols - 1)] = this.round(sign * this.between(300, 600));
    });
    return values;
  }

  /** Moves values close to the codes of a quantizer that maps the largest size to `steps`. */
  snapSymmetric(values: Float32Array, steps: number): void {
    const [lo, hi] = rangeWithZero(new Float64Array(values));
    const step = Math.max(-lo, hi) / steps;
    this.snap(values, step, [-steps, steps], step, JITTER);
  }

  /** The same for a quantizer that spreads `steps` over the range. Its zero point comes out whole. */
  snapAsymmetric(values: Float32Array, steps: number, pattern?: Pattern): void {
    const [lo, hi] = rangeWithZero(new Float64Array(values));
    const step = (hi - lo) / steps;
    const lowest = Math.round(lo / step);
    if (pattern === 'small') this.snap(values, step, [lowest, lowest + steps], SMALL_STEP, JITTER / 3);
    else this.snap(values, step, [lowest, lowest + steps], step, JITTER);
  }

  private snap(values: Float32Array, step: number, [min, max]: number[], newStep: number, jitter: number): void {
    values.forEach((value, i) => {
      if (value === 0) return;
      const code = clamp(Math.round(value / step), min, max);
      // The ends stay put, for they set the scale.
      const moved = code === min || code === max ? code : code + this.between(-jitter, jitter);
      values[i] = this.round(moved * newStep);
    });
  }
}
