// From an operation's cases, or a user's shapes, to seeded calls.
import { Random } from '../common/random.js';
import type { Call } from './backend.js';
import type { Precision, Tolerance } from '../oracle/bounds.js';
import { type Cases, describeShape, type ModelSizes, type Named, type Shape } from '../oracle/cases/cases.js';
import { CaseData } from '../oracle/cases/data.js';
import { casesOf, type Operation } from './operations.js';

export interface Recipe {
  op: Operation;
  /** What is hard about it. */
  name: string;
  shape: Shape;
  seed: number;
  precision: Precision;
}

/** Which cases to run. */
export interface Selection {
  /** With false, leaves out the cases at the sizes of real models, which take most of the time. */
  large?: boolean;
  /** Your own shapes for each operation, in place of the usual cases. Their keys are those that a report prints. */
  shapes?: { [Op in Operation]?: readonly Shape[] };
  /** The same for the shapes that a model runs. It takes the `config` from `inspectModel`. */
  model?: ModelSizes;
}

export const DEFAULT_SEED = 1;

/** The valid ones of the listed cases, each with its whole shape. */
export const completed = (cases: Cases, listed: Named<Shape>[]): { name: string; shape: Shape }[] =>
  listed
    .map(([name, shape]) => ({ name, shape: { ...cases.simplest, ...shape } }))
    .filter(({ shape }) => cases.isValid?.(shape) ?? true);

function ownCases(op: Operation, { shapes, model }: Selection): Named<Shape>[] {
  const ofModel = (model && casesOf(op).ofModel?.(model)) ?? [];
  const distinct = new Map(ofModel.map((shape) => [describeShape(shape), shape]));
  return [
    ...(shapes?.[op] ?? []).map((shape): Named<Shape> => ['your shape', shape]),
    ...[...distinct.values()].map((shape): Named<Shape> => ["the model's shape", shape]),
  ];
}

/** Sums of more terms than the hard cases have would stall in a 16-bit accumulator, even in a right kernel. */
const stalls = ({ accumulate }: Required<Tolerance>): boolean => accumulate !== 'f32';

export function recipesOf(
  op: Operation,
  seed: number,
  tolerance: Required<Tolerance>,
  selection: Selection = {},
): Recipe[] {
  const cases = casesOf(op);
  const isOwn = !!(selection.shapes ?? selection.model);
  const hard = isOwn ? [] : completed(cases, cases.hard);
  const large = completed(
    cases,
    isOwn ? ownCases(op, selection) : selection.large === false ? [] : (cases.large ?? []),
  );
  const sparseTwin = ({ name, shape }: (typeof hard)[number]) => {
    const changes = shape.sparse ? undefined : cases.sparse?.(shape, tolerance);
    // A user's kernel may take no sizes but those given.
    return changes ? completed(cases, [[name, isOwn ? { ...changes, ...shape } : { ...shape, ...changes }]]) : [];
  };
  const seeds = new Random(seed);
  return [
    ...hard,
    ...hard.flatMap(sparseTwin),
    ...large.flatMap((entry) => {
      const twins = sparseTwin(entry);
      return twins.length > 0 && stalls(tolerance) ? twins : [entry, ...twins];
    }),
  ].map((entry) => ({ op, ...entry, precision: tolerance.precision, seed: seeds.integer(0, 2 ** 32 - 1) }));
}

export const callOf = ({ op, shape, seed, precision }: Recipe): Call => ({
  op,
  args: casesOf(op).build(shape, new CaseData(seed, precision)) as Call['args'],
});
