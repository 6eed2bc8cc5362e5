// From a user's choices to the list of cases.
import { checkInteger, outOfRange } from '../../common/arguments.js';
import { roundUp } from '../../common/multiples.js';
import { checkBlockSize } from '../../encodings/block-quantized.js';
import { ggmlBlock, type Operation } from '../../core/index.js';
import { ACTIVATIONS, type Choices, OPERATIONS } from './choices.js';
import { describeFormat, formatNotes, weightFormatsOf } from './formats.js';
import type { Prepare } from './with-call.js';
import { type BenchSize, type Size, WORKLOADS } from './workloads.js';

/** Root mean square errors against float64, as shares of the outputs' own. */
export interface Errors {
  /** On the activations as they were given, so it includes their rounding to int8. */
  error: number;
  /** On the activations as the route rounds them. */
  kernelError: number;
}

export interface BenchCase {
  op: Operation;
  shape: string;
  /** The tensor's name, where the weights are a model's. */
  tensor?: string;
  /** Of a product of seeded activations and weights. */
  product?: BenchSize;
  prepare: Prepare;
  /** Judges what the call returns. */
  errorsOf?(result: unknown): Errors;
}

const MAX_CASES = 1000;
const MAX_ELEMENTS = 2 ** 28;
const MAX_PRODUCTS = 2 ** 35;

// The sizes of SmolLM2-135M.
const HIDDEN = 576;
const FEED_FORWARD = 1536;
const VOCABULARY = 49152;
const CONTEXT = 2048;
export const DECODE_AND_PREFILL = [1, 128];

function defaultShapes(op: Operation, m: number): number[][] {
  if (op === 'attention' || op === 'ropeTable') return [[CONTEXT, HIDDEN]];
  if (op !== 'matmul') return [[FEED_FORWARD, HIDDEN]];
  const head = m === 1 ? [[VOCABULARY, HIDDEN]] : [];
  return [[HIDDEN, HIDDEN], [FEED_FORWARD, HIDDEN], [HIDDEN, FEED_FORWARD], ...head];
}

type Format = Omit<BenchSize, 'm' | 'n' | 'k'>;

function formatsOf(op: Operation, choices: Choices, defaultBits: Size['bits'][]): Format[] {
  return weightFormatsOf(op, choices, defaultBits).flatMap((format) => {
    const isDense = format.type ? !ggmlBlock(format.type) : format.bits === 32;
    return (isDense ? (['f32'] as const) : (choices.activations ?? ACTIVATIONS)).map((activations) => ({
      ...format,
      activations,
    }));
  });
}

/** The columns of one block, of which a row of this type holds a whole number. */
const columnStep = ({ type }: Format): number => (type && ggmlBlock(type)?.values) ?? 1;

function* sizesOf(op: Operation, choices: Choices): Generator<BenchSize> {
  const hasDecode = op === 'matmul' || op === 'attention';
  for (const m of choices.m ?? DECODE_AND_PREFILL.slice(hasDecode ? 0 : 1)) {
    for (const [defaultN, defaultK] of defaultShapes(op, m)) {
      const formats = formatsOf(op, choices, op === 'matmul' && defaultN === defaultK ? [4, 32] : [4]);
      // All formats share one K, so that they can be compared.
      const fittingK = roundUp(defaultK, Math.max(1, ...formats.map(columnStep)));
      for (const n of choices.n ?? [defaultN]) {
        for (const k of choices.k ?? [fittingK]) yield* formats.map((format) => ({ m, n, k, ...format }));
      }
    }
  }
}

export function describeSize(size: BenchSize, uses: readonly (keyof Size)[]): string {
  const dimensions = (['m', 'n', 'k'] as const).filter((key) => uses.includes(key));
  return [
    ...dimensions.map((key) => `${key.toUpperCase()}=${size[key]}`),
    ...(uses.includes('bits') ? [describeFormat(size)] : []),
  ].join(' ');
}

export function checkSize(size: BenchSize, uses: readonly (keyof Size)[]): void {
  const [m, n, k] = (['m', 'n', 'k'] as const).map((key) => (uses.includes(key) ? checkInteger(key, size[key], 1) : 1));
  checkBlockSize('the block size', size.blockSize);
  if (k % columnStep(size) !== 0) throw outOfRange('K', `a multiple of ${columnStep(size)} for ${size.type}`, k);
  if (Math.max(m * k, n * k, m * n) > MAX_ELEMENTS || m * n * k > MAX_PRODUCTS) {
    throw new RangeError(
      `${describeSize(size, uses)} is too large: an operand may have 2^28 elements, and M × N × K may be 2^35`,
    );
  }
}

/** What the cases of these choices leave out. */
export const notesOn = (choices: Choices): string[] => formatNotes(choices, choices.op ?? OPERATIONS);

/** The cases of each set of choices, and each of them once. */
export function planCases(...choiceSets: Choices[]): BenchCase[] {
  const cases = new Map<string, BenchCase>();
  for (const choices of choiceSets) {
    for (const op of choices.op ?? OPERATIONS) {
      const workload = WORKLOADS[op];
      for (const size of sizesOf(op, choices)) {
        checkSize(size, workload.uses);
        const shape = describeSize(size, workload.uses);
        const product = workload.uses.includes('activations') ? size : undefined;
        const key = [op, shape, product?.activations].join();
        cases.set(key, { op, shape, product, prepare: (nk, keep) => workload.prepare(nk, size, keep) });
        if (cases.size > MAX_CASES) throw new RangeError(`these choices make more than ${MAX_CASES} cases`);
      }
    }
  }
  if (cases.size === 0) {
    throw new RangeError(['these choices leave nothing to time', ...choiceSets.flatMap(notesOn)].join(': '));
  }
  return [...cases.values()];
}
