// Seeded inputs that are exact in the backend's precision, and that keep quantizers away from ties.
import { Random } from '../../common/random.js';
import type { Precision } from '../bounds.js';
import { BF16, clamp, encodeHalf, F16, roundToFormat } from '../floats.js';
import { EXECUTORCH_SMALLEST_SCALE, rangeWithZero } from '../ranges.js';

export type Pattern = 'outliers' | 'zero-rows' | 'constant' | 'small' | 'one-sided' | 'large-mean' | 'peaks';

/** How far a value may lie from its code, in steps. It leaves room for the roundings of an f16 quantizer. */
const JITTER = 0.15;
/** The step of a 'small' row. ExecuTorch raises it to its floor, and thirds of that are no ties. */
const SMALL_STEP = EXECUTORCH_SMALLEST_SCALE / 3;

const SPECIAL_ROWS = 3;
/** The fewest neighbouring terms that a kernel is likely to lose at once. */
const TILE = 32;

/** How many rows of `count` places each it takes for every tile of a row to get one. */
export const rowsToCover = (count: number, length: number): number => SPECIAL_ROWS + Math.ceil(length / count / TILE);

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
    return this.precision === 'f32' ? Math.fround(value) : roundToFormat(value, this.precision === 'f16' ? F16 : BF16);
  }

  /** A quantizer's step. bf16 has no bits to spare beside an 8-bit code, so there it is a power of two. */
  step(size: number): number {
    return this.precision === 'bf16' ? 2 ** Math.round(Math.log2(size)) : size;
  }

  /**
   * Up to `count` distinct places in a row of `length`, the last always first among them in row 0. Rows 1 and 2 start
   * with either side of the powers of two, where kernels split their work, and the rest are spread evenly. Each later
   * row has its places one tile on from those of the row before, so that `rowsToCover` rows leave no tile without one.
   */
  places(count: number, length: number, row: number): number[] {
    const places = new Set(row === 0 ? [length - 1] : []);
    for (let power = 2 ** Math.ceil(Math.log2(length) - 1); power >= 32 && places.size < count / 2; power /= 2) {
      if (row === 1 || row === 2) places.add(power + 1 - row);
    }
    const spread = Math.min(count, length) - places.size;
    const gap = length / spread;
    for (let i = 0; i < spread; i++) {
      const offset = row < SPECIAL_ROWS ? this.next() * gap : ((row - SPECIAL_ROWS) * TILE) % gap;
      places.add(Math.floor(i * gap + offset));
    }
    return [...places];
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
      if (pattern === 'peaks') {
        // Rows differ in their range, so that the result of one cannot pass for another's.
        const size = sign * 2 ** this.integer(0, 3);
        this.places(2, cols, index).forEach((at, i) => (row[at] = (i ? -3 : 4) * size));
      }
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
    this.snap(values, step, [-steps, steps], this.step(step), JITTER);
  }

  /** The same for a quantizer that spreads `steps` over the range. Its zero point comes out whole. */
  snapAsymmetric(values: Float32Array, steps: number, pattern?: Pattern): void {
    const [lo, hi] = rangeWithZero(new Float64Array(values));
    const step = (hi - lo) / steps;
    const lowest = Math.round(lo / step);
    if (pattern !== 'small') return this.snap(values, step, [lowest, lowest + steps], this.step(step), JITTER);
    if (this.precision !== 'bf16') return this.snap(values, step, [lowest, lowest + steps], SMALL_STEP, JITTER / 3);
    // bf16 rounds the floor to four of these steps, so a code that is 2 more than a multiple of 4 would be a tie.
    const first = lowest === -steps ? lowest : lowest - (lowest % 4) - (lo < 0 && lowest > -4 ? 4 : 0);
    values.forEach((value, i) => {
      const inside = 4 * Math.trunc(clamp(value / step, first, first + steps) / 4);
      values[i] = (value === lo ? first : value === hi ? first + steps : inside) * this.step(SMALL_STEP);
    });
  }

  private snap(values: Float32Array, step: number, [min, max]: number[], newStep: number, jitter: number): void {
    const [lo, hi] = max === -min ? [] : rangeWithZero(new Float64Array(values));
    values.forEach((value, i) => {
      if (value === 0) return;
      // Both ends of an asymmetric range may lie on ties, which must not round the same way.
      const code = value === lo ? min : value === hi ? max : clamp(Math.round(value / step), min, max);
      // The ends stay put, for they set the scale.
      const moved = code === min || code === max ? code : code + this.between(-jitter, jitter);
      values[i] = this.round(moved * newStep);
    });
  }
}
