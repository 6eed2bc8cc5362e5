// The form of each operation's cases.ts: the one description of its sample calls. checkBackend, `nibblekit cases`, the
// audit, the benchmarks and the tests all read it.
import type { Bits } from '../../encodings/block-quantized.js';
import type { Activations, Kernels } from '../../core/index.js';
import type { Tolerance } from '../bounds.js';
import type { Mistakes } from '../mistake.js';
import type { CaseData } from './data.js';

/** The sizes and features from which a call's arguments are made. */
export type Shape = Record<string, string | number | boolean | undefined>;

/** What is hard about a case, and how its shape differs from the simplest. */
export type Named<S> = [name: string, shape: Partial<S>];

/** By the path of an array among the arguments, such as 'options.mask'. An array that is not listed is a vector. */
export type Dimensions = Record<string, number[]>;

/** The dimension that makes up the rest of an array. */
export const REST = -1;

/** What a benchmark's user chooses: M rows of K activations, and N rows of K weights. Attention has M queries and N keys. */
export interface Size {
  m: number;
  n: number;
  k: number;
  /** 32 for dense floats. */
  bits: Bits | 32;
  blockSize: number;
  activations: Activations;
}

/** The sizes of a model, named as in the `config` that `inspectModel` and `loadModel` give. */
export interface ModelSizes {
  hiddenSize: number;
  feedForwardSize: number;
  heads: number;
  kvHeads: number;
  headDim: number;
  vocabSize: number;
  slidingWindow?: number;
}

/** Keeps a handle until the case ends. */
export type Keep = <Handle extends { dispose(): void }>(handle: Handle) => Handle;

export interface Cases<
  S extends Shape = Shape,
  Args extends unknown[] = unknown[],
  Reference = (...args: Args) => object,
> {
  /** The operation in float64. */
  reference: Reference;
  mistakes?: Mistakes<Args>;
  /** The names of the arguments that `build` makes. */
  parameters: string[];

  /** Every size at its least and every feature at its plainest. */
  simplest: S;
  /** The keys whose values may lie anywhere above their least. The first counts the rows of a batch. */
  sizes: string[];
  /** Cases that any kernel may get wrong. */
  hard: Named<S>[];
  /** More cases for the audit and the tests alone: where nibblekit's own kernel changes course, and empty calls. */
  edges?: Named<S>[];
  /** Each size in turn past those of real models, for checkBackend and `nibblekit cases`: see `stretched`. */
  large?: Named<S>[];
  /** The calls that a model of these sizes makes. */
  ofModel?(model: ModelSizes): Partial<S>[];
  /**
   * A long sum may lose so much to rounding that a dropped term hides in its bound. Where a shape has one, this gives the
   * changes that make most of its terms zero.
   */
  sparse?(shape: S, tolerance: Required<Tolerance>): Partial<S> | undefined;
  /** For a shape whose sums are exact in any order: the stricter rule that it is held to. */
  heldTo?(shape: S, tolerance: Required<Tolerance>): 'equality' | 'f32' | undefined;
  /** The floats of the largest array, and the terms of all sums, where the first is not the product of the sizes. */
  cost?(shape: S): { elements: number; terms?: number };
  /** Invalid cases are dropped. Any valid shape can be built, so a failure can shrink and shapes can be drawn at random. */
  isValid?(shape: S): boolean;
  /** The arguments, as plain data. */
  build(shape: S, data: CaseData): Args;

  dimensions?(shape: S): Dimensions;
  /** What a Uint16Array among the arguments holds. The default is 'f16'. */
  halfType?(shape: S): 'f16' | 'bf16';
  /** The paths of the arrays that have a row for each row of the result, the main input first. */
  batched?: string[];
  /** Which argument goes through `pack`. */
  matrix?: number;
  /** The arguments with any other handles that nibblekit's own kernel takes in place of plain data. */
  withHandles?(nk: Kernels, args: Args, shape: S, keep: Keep): unknown[];
  /** The default is true. */
  takesOut?: boolean;
  /** Copies out what a result holds, if that is a handle. */
  contents?(nk: Kernels, result: unknown): unknown;

  /** The shape as `estimate` takes it. */
  query(shape: S): object;
  /** Whether the work is such that only a profile can tell it, and not an estimate. */
  workDependsOnData?(shape: S): boolean;
  /** The logical count, from the operation's definition. The audit holds op.ts to it. */
  logical(shape: S, args: Args): { core: number; bias?: number };
  /**
   * The parts of a benchmark's size that matter, and the shape that they stand for. An operation that takes only GGUF
   * types lists them, and gets one of them as `type`.
   */
  bench: {
    uses: readonly (keyof Size)[];
    types?: readonly string[];
    shape(size: Size & { type?: string }): Partial<S>;
  };
}

/** Every case with every variant. */
export const crossed = <S>(cases: Named<S>[], variants: Partial<S>[]): Named<S>[] =>
  cases.flatMap(([name, shape]) => variants.map((variant): Named<S> => [name, { ...shape, ...variant }]));

export const describeShape = (shape: Shape): string =>
  Object.entries(shape)
    .filter(([, value]) => value !== undefined && value !== false)
    .map(([key, value]) => (value === true ? key : `${key}=${value}`))
    .join(' ');
