// An earlier run: timing its cases again, and comparing times with it. Every stored run names a case by its operation,
// route and shape, so those are all that is read.
import type { Activations, Operation } from '../../core/index.js';
import { ACTIVATIONS, type Choices, OPERATIONS, WEIGHT_TYPES } from './choices.js';
import { weightFormatsOf } from './formats.js';
import { type BenchCase, planCases } from './plan.js';
import type { BenchReport, BenchRow } from './report.js';

/** Two runs of the same code differ by this much even where each is steady. */
const LEAST_NOISE = 0.05;

/** A matmul route's name begins with the activations that it takes, but for those of dense weights. */
export const activationsOf = ({ op, route }: BenchRow): Activations | undefined =>
  op.startsWith('matmul') ? (ACTIVATIONS.find((form) => route.startsWith(`${form}-`)) ?? 'f32') : undefined;

/** The route itself is no part of it, because a later release may take another for the same call. */
export const caseKeyOf = (row: BenchRow): string => JSON.stringify([row.op, activationsOf(row), row.shape, row.tensor]);

/** Rows lose any comparison with another run that they were stored with. */
export function withBaseline(rows: readonly BenchRow[], baseline: BenchReport | undefined): BenchRow[] {
  const earlier = new Map(baseline?.rows.map((row) => [caseKeyOf(row), row]));
  return rows.map((row) => {
    const before = earlier.get(caseKeyOf(row));
    // A stored time may be 0, from a clock that was too coarse.
    if (!before?.ms || !row.ms) return { ...row, baseline: undefined };
    const change = row.ms / before.ms - 1;
    const overlap = row.msLow <= before.msHigh && before.msLow <= row.msHigh;
    return { ...row, baseline: { ms: before.ms, change, withinNoise: overlap || Math.abs(change) < LEAST_NOISE } };
  });
}

/** The inverse of `describeSize`. */
function choicesOf(row: BenchRow): Choices {
  const number = (pattern: RegExp) => pattern.exec(row.shape)?.slice(1).map(Number);
  const activations = activationsOf(row);
  return {
    op: [row.op as Operation],
    m: number(/M=(\d+)/),
    n: number(/N=(\d+)/),
    k: number(/K=(\d+)/),
    bits: (row.shape.endsWith(' dense') ? [32] : number(/ int([248])\//)) as Choices['bits'],
    blockSize: number(/\/(\d+)$/),
    type: WEIGHT_TYPES.filter((type) => row.shape.endsWith(` ${type}`)),
    activations: activations && [activations],
  };
}

/** The cases of these rows and no others, with a note of any that cannot be made again. */
export function planRows(rows: readonly BenchRow[]): { cases: BenchCase[]; notes: string[] } {
  const choices = rows.flatMap((row) => {
    if (row.tensor !== undefined || !OPERATIONS.includes(row.op as Operation)) return [];
    const own = choicesOf(row);
    return weightFormatsOf(row.op as Operation, own).length > 0 && planCases(own)[0].shape === row.shape ? [own] : [];
  });
  if (choices.length === 0) {
    const isOfModel = rows.some(({ tensor }) => tensor !== undefined);
    throw new Error(
      isOfModel
        ? "that run timed a model's weights, so it needs bench --model too"
        : 'that run has no case that this release can time',
    );
  }
  const left = rows.length - choices.length;
  return {
    cases: planCases(...choices),
    notes: left > 0 ? [`left out ${left} of its cases, which this release cannot time`] : [],
  };
}

/** Choices whose combinations include the case of every row. */
export function allChoicesOf(rows: readonly BenchRow[]): Choices {
  const each = rows.map(choicesOf);
  const all = <Key extends keyof Choices>(key: Key) => {
    const values = new Set(each.flatMap((choices): unknown[] => choices[key] ?? []));
    return (values.size > 0 ? [...values] : undefined) as Choices[Key];
  };
  // A model's 16-bit weights are timed as they are stored only where no width is chosen.
  const bits = rows.some(({ shape }) => / dense \w+$/.test(shape)) ? undefined : all('bits');
  return { m: all('m'), bits, blockSize: all('blockSize'), activations: all('activations') };
}

/** Those of a model's cases that the rows have too. All of them if there are none, as for another model. */
export function casesAmong(cases: BenchCase[], rows: readonly BenchRow[]): BenchCase[] {
  const shared = cases.filter(({ shape, tensor }) => rows.some((row) => row.shape === shape && row.tensor === tensor));
  return shared.length > 0 ? shared : cases;
}
