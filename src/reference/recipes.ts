// From an operation's cases to seeded calls.
import { Random } from '../common/random.js';
import type { Call } from './backend.js';
import type { Precision } from './bounds.js';
import type { Cases, Named, Shape } from './cases/cases.js';
import { CaseData } from './cases/data.js';
import { casesOf, type Operation } from './operations.js';

export interface Recipe {
  op: Operation;
  /** What is hard about it. */
  name: string;
  shape: Shape;
  seed: number;
  precision: Precision;
}

export const DEFAULT_SEED = 1;

/** The valid ones of the listed cases, each with its whole shape. */
export const completed = (cases: Cases, listed: Named<Shape>[]): { name: string; shape: Shape }[] =>
  listed
    .map(([name, shape]) => ({ name, shape: { ...cases.simplest, ...shape } }))
    .filter(({ shape }) => cases.isValid?.(shape) ?? true);

export function recipesOf(op: Operation, seed: number, precision: Precision): Recipe[] {
  const cases = casesOf(op);
  const seeds = new Random(seed);
  return completed(cases, cases.hard).map((entry) => ({
    op,
    ...entry,
    precision,
    seed: seeds.integer(0, 2 ** 32 - 1),
  }));
}

export const callOf = ({ op, shape, seed, precision }: Recipe): Call => ({
  op,
  args: casesOf(op).build(shape, new CaseData(seed, precision)) as Call['args'],
});
