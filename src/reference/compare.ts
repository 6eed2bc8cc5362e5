import { checkLength, checkObject, checkOptions, outOfRange, wrongType } from '../common/arguments.js';
import type { BlockQuantized } from '../encodings/block-quantized.js';
import { dequantizeBlocks } from '../core/ops/dequantize/reference.js';
import { boundsOf, LIMITS, type Precision, readTolerance, type Tolerance } from '../oracle/bounds.js';
import { countOf, type Expected } from '../oracle/expected.js';
import { BF16, F16 } from '../oracle/floats.js';
import { readNumbers, type Numbers } from '../oracle/inputs.js';

export interface Difference {
  /** Which result, if the operation has several. */
  output?: string;
  at: number[];
  got: number;
  want: number;
  bound: number;
}

export interface Comparison {
  ok: boolean;
  /** How many outputs there are, and how many are outside their bound. */
  count: number;
  wrong: number;
  /** The largest |got - want|, over outputs where both are finite. */
  maxError: number;
  /** The largest error as a share of its bound. Above 1 fails. */
  maxRatio: number;
  /** The sum of (got - want)² over the sum of want², where both are finite. */
  nmse: number;
  /** How many outputs are NaN or infinite and should not be. */
  nonFinite: number;
  /** Up to five outputs, the farthest outside its bound first. */
  worst: Difference[];
}

/** Quantized weights are judged by what they decode to. */
export type Result = Numbers | BlockQuantized;

export interface Part {
  /** Unset for the only result of an operation. */
  output?: string;
  got: unknown;
  expected: Expected;
}

const WORST_LISTED = 5;

export const isExpected = (value: unknown): value is Expected =>
  ArrayBuffer.isView((value as Partial<Expected> | null | undefined)?.values);

export function readResult({ output, got, expected }: Part, precision?: Precision): Float64Array {
  const name = output ? `got.${output}` : 'got';
  const isWeights = typeof got === 'object' && got !== null && 'blockSize' in got;
  const values = isWeights
    ? dequantizeBlocks(got as BlockQuantized).values
    : readNumbers(name, got as Numbers, (expected.halfType ?? precision) === 'bf16' ? BF16 : F16);
  checkLength(name, values.length, expected.values.length, expected.shape.join(' × '));
  return values;
}

/** An output's error as a share of its bound. */
function ratioOf(got: number, want: number, bound: number, largest: number): number {
  if (got === want || Object.is(got, want)) return 0;
  if (bound === 0) return Infinity;
  // The order of a sum may turn an infinity into a NaN, but never into the other infinity.
  if (!Number.isFinite(want)) return Number.isFinite(got) || got === -want ? Infinity : 0;
  if (bound === Infinity) return Number.isFinite(got) ? Infinity : 0;
  if (Number.isFinite(got)) return bound > 0 ? Math.abs(got - want) / bound : Infinity;
  const overflows = Math.sign(got) === Math.sign(want) && Math.abs(want) + bound > largest;
  return overflows ? 0 : Infinity;
}

const coordinatesOf = (index: number, shape: number[]): number[] =>
  shape.map((size, axis) => Math.floor(index / countOf(shape.slice(axis + 1))) % size);

/** `onWrong` is told each output that is outside its bound. */
export function compareParts(
  parts: Part[],
  tolerance: Tolerance,
  onWrong?: (part: Part, index: number) => void,
): Comparison {
  const { largest } = LIMITS[readTolerance(tolerance).precision];
  let [count, wrong, nonFinite, maxError, noise, signal] = [0, 0, 0, 0, 0, 0];
  const worst: { ratio: number; error: number; difference: Difference }[] = [];
  for (const part of parts) {
    const { output, expected } = part;
    const bounds = boundsOf(expected, tolerance);
    const values = readResult(part, tolerance.precision);
    for (let i = 0; i < values.length; i++) {
      const got = values[i];
      const want = expected.values[i];
      const ratio = ratioOf(got, want, bounds[i], largest);
      const error = Number.isFinite(got - want) ? Math.abs(got - want) : Infinity;
      count++;
      if (ratio > 1) {
        wrong++;
        if (!Number.isFinite(got)) nonFinite++;
        onWrong?.(part, i);
      }
      if (error < Infinity) {
        maxError = Math.max(maxError, error);
        noise += error * error;
        signal += want * want;
      }
      if (ratio === 0 || (worst.length === WORST_LISTED && ratio < worst[WORST_LISTED - 1].ratio)) continue;
      const rank = worst.findLastIndex(
        (other) => other.ratio > ratio || (other.ratio === ratio && other.error >= error),
      );
      if (rank + 1 === WORST_LISTED) continue;
      const difference = {
        ...(output && { output }),
        at: coordinatesOf(i, expected.shape),
        got,
        want,
        bound: bounds[i],
      };
      worst.splice(rank + 1, 0, { ratio, error, difference });
      worst.splice(WORST_LISTED);
    }
  }
  return {
    ok: wrong === 0,
    count,
    wrong,
    maxError,
    maxRatio: worst[0]?.ratio ?? 0,
    nmse: noise === 0 ? 0 : noise / signal,
    nonFinite,
    worst: worst.map(({ difference }) => difference),
  };
}

/** The results of an operation that has several, by name. */
export const namedResults = (expected: object): [string, Expected][] =>
  Object.entries(expected).filter((entry): entry is [string, Expected] => isExpected(entry[1]));

function checkExpected(name: string, { values, magnitude, shape }: Expected): void {
  if (!Array.isArray(shape)) throw wrongType(`${name}.shape`, 'an array', shape);
  if (!ArrayBuffer.isView(magnitude)) throw wrongType(`${name}.magnitude`, 'a Float64Array', magnitude);
  checkLength(`${name}.values`, values.length, countOf(shape), shape.join(' × '));
  checkLength(`${name}.magnitude`, magnitude.length, values.length, 'that of values');
  const at = magnitude.findIndex((size) => size < 0);
  if (at >= 0) throw outOfRange(`${name}.magnitude[${at}]`, 'a sum of absolute terms', magnitude[at]);
}

/** Judges each output against its own bound. A Uint16Array is read as half floats, or as bf16 at that precision. */
export function compare(got: Result, expected: Expected, options?: Tolerance): Comparison;
export function compare(
  got: { scales: Numbers; zeroPoints: Numbers },
  expected: { scales: Expected; zeroPoints: Expected },
  options?: Tolerance,
): Comparison;
export function compare(
  got: { cos: Numbers; sin: Numbers },
  expected: { cos: Expected; sin: Expected },
  options?: Tolerance,
): Comparison;
export function compare(got: object, expected: object, options: Tolerance = {}): Comparison {
  checkOptions(options, ['precision', 'accumulate']);
  checkObject('expected', expected);
  const named = namedResults(expected).map(([output, part]): Part => {
    if (!isExpected(expected)) checkObject('got', got);
    return { output, got: (got as Record<string, unknown> | undefined)?.[output], expected: part };
  });
  // A result beside the main one, such as a norm's residual, is judged where `got` has it.
  const parts: Part[] = isExpected(expected)
    ? [{ got, expected }, ...named.filter(({ got }) => got !== undefined)]
    : named;
  if (parts.length === 0) throw wrongType('expected', 'a result of the reference', expected);
  for (const part of parts) checkExpected(part.output ? `expected.${part.output}` : 'expected', part.expected);
  return compareParts(parts, options);
}
