import type { Calls } from '../backend.js';
import type { Operation } from '../operations/all.js';
import type { CaseData } from './data.js';

/** The sizes and features from which a case's arguments are made. */
export type Shape = Record<string, string | number | boolean | undefined>;

/** The cases of one operation. Any valid shape can be built, which is what lets a failure shrink. */
export interface Family<Op extends Operation = Operation, S extends Shape = Shape> {
  /** Every size at its least and every feature at its plainest. */
  simplest: S;
  /** The keys whose values may lie anywhere above their least. */
  sizes: string[];
  cases: [name: string, shape: Partial<S>][];
  isValid?(shape: S): boolean;
  build(shape: S, data: CaseData): Calls[Op];
}

/** Every case with every variant. */
export const crossed = <S>(cases: [string, Partial<S>][], variants: Partial<S>[]): [string, Partial<S>][] =>
  cases.flatMap(([name, shape]) => variants.map((variant): [string, Partial<S>] => [name, { ...shape, ...variant }]));

export const describeShape = (shape: Shape): string =>
  Object.entries(shape)
    .filter(([, value]) => value !== undefined && value !== false)
    .map(([key, value]) => (value === true ? key : `${key}=${value}`))
    .join(' ');
