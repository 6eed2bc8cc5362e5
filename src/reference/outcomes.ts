// Sorts the outcomes of one operation's cases into counts, and into faults.
import { describeShape, type Shape } from '../oracle/cases/cases.js';
import type { Comparison } from './compare.js';
import type { Evidence } from './judge.js';
import { casesOf, type Operation } from './operations.js';
import { describePattern } from './pattern.js';

export interface Outcome {
  /** What is hard about the case. */
  name: string;
  shape: Shape;
  /** With neither a comparison nor an error, the case was declined. */
  comparison?: Comparison;
  error?: string;
  evidence?: Evidence;
}

export interface Tally {
  op: Operation;
  passed: number;
  failed: number;
  skipped: number;
  /** The largest error of a passing case, as a share of its bound. */
  maxRatio: number;
}

export const hasFailed = ({ comparison, error }: Outcome): boolean => error !== undefined || comparison?.ok === false;

export function tally(op: Operation, outcomes: Outcome[]): Tally {
  const ratios = outcomes.flatMap(({ comparison }) => (comparison?.ok ? [comparison.maxRatio] : []));
  const [passed, failed] = [ratios.length, outcomes.filter(hasFailed).length];
  return { op, passed, failed, skipped: outcomes.length - passed - failed, maxRatio: Math.max(0, ...ratios) };
}

export interface Fault<Case> {
  cause?: string;
  /** The smallest first. */
  cases: Case[];
}

/** An error's message with its numbers and shapes left out. */
export const kindOf = ({ error }: Outcome): string | undefined => error?.replace(/\d+( × )?/g, '');

/** An error this many times its bound is no near miss, which any small change to the reference might reproduce. */
const DECISIVE_RATIO = 3;
/** Up to this product of its sizes, a case is quick to work out again for every known mistake. */
const SMALL_WORK = 2 ** 14;

/**
 * The known mistakes that together reproduce every one of the cases, or none if there are no such. A mistake that fits
 * only some cases of a fault does so by chance, as "the last odd column is dropped" fits a kernel that drops any last one.
 */
function causesOf(wrong: Outcome[]): string[] {
  const causes: string[] = [];
  for (let rest = wrong; rest.length > 0;) {
    const { evidence } = rest[0];
    const fitting = evidence?.suspects.filter((cause) => evidence.isReproducedBy(cause)) ?? [];
    const [best] = fitting
      .map((cause) => ({ cause, explained: rest.filter((outcome) => outcome.evidence?.isReproducedBy(cause)) }))
      .filter(({ explained }) => explained.some(({ comparison }) => comparison!.maxRatio > DECISIVE_RATIO))
      .sort((a, b) => b.explained.length - a.explained.length);
    if (!best) return [];
    causes.push(best.cause);
    rest = rest.filter((outcome) => !best.explained.includes(outcome));
  }
  return causes;
}

/** One fault for each kind of error, one for each cause, and one for all other wrong answers. */
export function findFaults<Case extends Outcome>(op: Operation, outcomes: Case[]): Fault<Case>[] {
  const { sizes } = casesOf(op);
  const work = ({ shape }: Case) => sizes.reduce((product, key) => product * (Number(shape[key]) || 1), 1);
  const failed = outcomes.filter(hasFailed).sort((a, b) => work(a) - work(b));
  const wrong = failed.filter(({ evidence }) => evidence);
  const small = wrong.filter((outcome) => work(outcome) <= SMALL_WORK);
  const causes = causesOf(small.length > 0 ? small : wrong);

  const faults = new Map<string, Fault<Case>>();
  for (const outcome of failed) {
    const cause = causes.find((candidate) => outcome.evidence?.isReproducedBy(candidate));
    const key = JSON.stringify([cause, kindOf(outcome)]);
    faults.set(key, { cause, cases: [...(faults.get(key)?.cases ?? []), outcome] });
  }
  const rank = ({ cause }: Fault<Case>) => (cause ? causes.indexOf(cause) : causes.length);
  return [...faults.values()].sort((a, b) => rank(a) - rank(b));
}

/** Which options and sizes fail, and which rows and columns of the case that has the most outputs. */
export function patternOf(op: Operation, { cases }: Fault<Outcome>, outcomes: Outcome[], shrunk?: Shape): string[] {
  const shapesOf = (list: Outcome[]) => list.map(({ shape }) => shape);
  const passing = outcomes.filter(({ comparison }) => comparison?.ok);
  const count = ({ comparison }: Outcome) => comparison?.count ?? 0;
  const { shape, evidence } = cases.reduce((most, outcome) => (count(outcome) > count(most) ? outcome : most));
  return [
    ...describePattern(casesOf(op), shapesOf(cases), shapesOf(passing), shrunk),
    ...(evidence ? [`wrong at ${describeShape(shape)}: ${evidence.places}`] : []),
  ];
}
