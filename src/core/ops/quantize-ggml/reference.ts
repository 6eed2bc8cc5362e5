// The search for ggml's scales, in float64. The kernel searches in f32, so about one group in a few thousand, whose two
// best candidates are nearly as good as each other, gets the other one.
import { checkChoice, checkLength, checkOptions, outOfRange } from '../../../common/arguments.js';
import {
  BlockField,
  type Encoding,
  ENCODINGS,
  QUANTIZER_TYPES,
  type QuantizerType,
} from '../../../encodings/ggml-encodings.js';
import { exactly, type Expected } from '../../../oracle/expected.js';
import { clamp, encodeHalf, F16, roundToFormat } from '../../../oracle/floats.js';
import { type IgnoresOut, type Numbers, readRows, readWeightRows } from '../../../oracle/inputs.js';
import { trialsOf } from '../../../encodings/ggml-trials.js';

export interface QuantizeGgmlOptions extends IgnoresOut {
  ggmlType: QuantizerType;
  cols: number;
  importance?: Numbers;
  transposed?: boolean;
}

interface Group {
  x: number[];
  /** The importances, of which the largest is about 1. */
  w: number[];
}

interface Fit {
  scale: number;
  offset: number;
  error: number;
}

const UNEVEN_LEVELS = [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];
const LEAST_IMPORTANCE = 1e-5;
const RIDGE = 1e-5;
/** A later candidate must have less than this share of the best error so far. */
const MARGIN = 0.999;

/** Adding 0 drops the sign of a zero. */
const toHalf = (value: number): number => roundToFormat(value, F16) + 0;
const best = <Each extends Fit>(fits: Each[]): Each => fits.reduce((a, b) => (b.error < MARGIN * a.error ? b : a));
const farthestOf = (values: number[]): number => values.reduce((a, b) => (Math.abs(b) > Math.abs(a) ? b : a), 0);
const weightedSum = ({ w }: Group, term: (i: number) => number): number =>
  w.reduce((sum, share, i) => sum + share * term(i), 0);

/** Gives each weight its nearest level. */
function rounded({ levels: [lowest, highest], isUneven }: Encoding, group: Group, scale: number, offset: number) {
  const levels = group.x.map((value) => {
    const place = (value - offset) / scale;
    const within = Number.isNaN(place) ? lowest : clamp(place, lowest, highest);
    if (!isUneven) return Math.round(within);
    return UNEVEN_LEVELS.reduce((a, b) => (Math.abs(b - within) < Math.abs(a - within) ? b : a));
  });
  const errors = group.x.map((value, i) => value - offset - scale * levels[i]);
  return { scale, offset, levels, errors, error: weightedSum(group, (i) => errors[i] ** 2) };
}

/** The best of the trials, each refitted to its levels by weighted least squares. */
function fitGroup(encoding: Encoding, group: Group): Fit {
  const { hasOffset, multiples } = encoding;
  const mostOffset = multiples ? 0 : Infinity;
  const [least, most] = [Math.min(...group.x, mostOffset), Math.max(...group.x)];
  const [low, high] = hasOffset ? [least, most] : [0, -least > most ? least : most];
  const mean = (values: number[]) =>
    hasOffset ? weightedSum(group, (i) => values[i]) / weightedSum(group, () => 1) : 0;
  const fits = trialsOf(encoding).map(([lowPlace, highPlace]): Fit => {
    const step = (high - low) / (highPlace - lowPlace);
    const tried = rounded(encoding, group, step, low - lowPlace * step);
    const { levels, errors } = tried;
    const [meanLevel, meanError] = [mean(levels), mean(errors)];
    const covariance = weightedSum(group, (i) => errors[i] * (levels[i] - meanLevel));
    const variance = weightedSum(group, (i) => (levels[i] - meanLevel) ** 2 + RIDGE * levels[i] ** 2);
    const change = variance > 0 ? covariance / variance : 0;
    const offset = tried.offset + (meanError - change * meanLevel);
    const error = tried.error - change * covariance - meanError * weightedSum(group, (i) => errors[i]);
    return offset > mostOffset ? tried : { scale: step + change, offset, error };
  });
  return best(fits);
}

/** The values near a fit that a block can store. Each is [value, multiple]. */
function multiplesNear(value: number, unit: number, distances: number[], [lowest, highest]: number[]): number[][] {
  const below = Math.floor(value / unit) || 0;
  return distances
    .map((distance) => clamp(below + distance, lowest, highest))
    .map((multiple) => [multiple * unit, multiple]);
}

function quantizeBlock(encoding: Encoding, groups: Group[]): Uint8Array {
  const { bytes, group: size, levels, isUneven, hasOffset, multiples, runs } = encoding;
  const block = new Uint8Array(bytes);
  if (!groups.every(({ x }) => x.every(Number.isFinite))) return block.fill(0xff);
  const fits = groups.map((group) => fitGroup(encoding, group));
  const farthest = multiples ? multiples[0] || multiples[1] : 1;
  let d = toHalf(farthestOf(fits.map(({ scale }) => scale)) / farthest);
  const dmin = multiples ? toHalf(-farthestOf(fits.map(({ offset }) => offset)) / farthest) : toHalf(fits[0].offset);

  const fields = new Uint8Array(BlockField.Dmin + 2);
  fits.forEach(({ scale, offset }, index) => {
    const scales = multiples
      ? multiplesNear(scale, d, [0, 1, -1, 2], multiples)
      : [1, 0.998, 1.002, 1.004].map((factor) => [toHalf(scale * factor), 0]);
    const offsets =
      multiples && hasOffset ? multiplesNear(offset, -dmin, [1, 0, -1], multiples) : [[hasOffset ? dmin : 0, 0]];
    const chosen = best(
      offsets.flatMap(([m, offsetMultiple]) =>
        scales.map(([s, scaleMultiple]) => ({
          ...rounded(encoding, groups[index], s, m),
          scaleMultiple,
          offsetMultiple,
        })),
      ),
    );
    fields.set(
      chosen.levels.map((level) => (isUneven ? UNEVEN_LEVELS.indexOf(level) : level + levels[2])),
      BlockField.Codes + index * size,
    );
    fields[BlockField.ScaleMultiples + index] = chosen.scaleMultiple + (multiples?.[2] ?? 0);
    fields[BlockField.OffsetMultiples + index] = chosen.offsetMultiple;
    if (!multiples) d = chosen.scale;
  });
  if (!Number.isFinite(d + dmin)) return block.fill(0xff);
  fields.set(new Uint8Array(Uint16Array.from([d, dmin], (value) => encodeHalf(value)).buffer), BlockField.D);
  for (const [field, count, fromBit, width, byte, toBit] of runs) {
    for (let i = 0; i < count; i++) block[byte + i] |= ((fields[field + i] >> fromBit) % 2 ** width) << toBit;
  }
  return block;
}

/** The bytes of the blocks, as [rows, bytes of a row]. */
export function quantizeGgml(w: Numbers, options: QuantizeGgmlOptions): Expected {
  const { ggmlType, cols } = checkOptions(options, ['ggmlType', 'cols', 'importance', 'transposed', 'out']);
  const encoding: Encoding = ENCODINGS[checkChoice('ggmlType', ggmlType, QUANTIZER_TYPES)];
  const { values, bytes, group: size } = encoding;
  const rows = readWeightRows('w', w, cols, options.transposed);
  if (cols % values !== 0) throw outOfRange('cols', `a multiple of ${values} for ${ggmlType}`, cols);
  const importance =
    options.importance === undefined
      ? new Array<number>(cols).fill(1)
      : readRows('importance', options.importance, cols, 'cols').flatMap((row) => [...row]);
  checkLength('importance', importance.length, cols, 'cols');
  const wrong = importance.find((value) => !(value >= 0 && value < Infinity));
  if (wrong !== undefined) throw outOfRange('every importance', 'finite and at least 0', wrong);

  const rowBytes = (cols / values) * bytes;
  const result = new Float64Array(rows.length * rowBytes);
  rows.forEach((row, index) => {
    for (let first = 0; first < cols; first += values) {
      const groups = Array.from({ length: values / size }, (_, i): Group => {
        const [begin, end] = [first + i * size, first + (i + 1) * size];
        const given = importance.slice(begin, end);
        const largest = Math.max(...given) || 1;
        return { x: [...row.subarray(begin, end)], w: given.map((value) => value / largest + LEAST_IMPORTANCE) };
      });
      result.set(quantizeBlock(encoding, groups), index * rowBytes + (first / values) * bytes);
    }
  });
  return exactly(result, [rows.length, rowBytes]);
}

/** What a backend is called with. */
export type Args = [w: Float32Array, options: { ggmlType: QuantizerType; cols: number; importance?: Float32Array }];
