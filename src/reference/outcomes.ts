// Sorts the outcomes of one operation's cases into counts, and into faults that share a cause.
import type { Shape } from './cases/cases.js';
import type { Comparison } from './compare.js';
import type { Operation } from './operations.js';

export interface Outcome {
  /** What is hard about the case. */
  name: string;
  shape: Shape;
  /** With neither a comparison nor an error, the case was declined. */
  comparison?: Comparison;
  error?: string;
  causes: string[];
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

/** An error's message with its numbers left out, or else what is hard about the case. */
export const kindOf = ({ error, name }: Outcome): string => error?.replace(/\d+/g, '') ?? name;

/** The key that most items have, the earliest on a tie. */
function commonest(keys: string[]): string | undefined {
  const counts = new Map<string, number>();
  for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1])[0]?.[0];
}

/**
 * Several mistakes may reproduce one case, so the one that explains the most cases takes them all, then the next.
 * The rest are grouped by kind.
 */
export function findFaults<Case extends Outcome>(outcomes: Case[]): Fault<Case>[] {
  const size = ({ comparison }: Case) => comparison?.count ?? 0;
  let rest = outcomes.filter(hasFailed).sort((a, b) => size(a) - size(b));
  const faults: Fault<Case>[] = [];
  const take = (belongs: (outcome: Case) => boolean, cause?: string) => {
    faults.push({ cause, cases: rest.filter(belongs) });
    rest = rest.filter((outcome) => !belongs(outcome));
  };
  while (rest.length > 0) {
    const cause = commonest(rest.flatMap(({ causes }) => causes));
    const kind = kindOf(rest[0]);
    take((outcome) => (cause ? outcome.causes.includes(cause) : kindOf(outcome) === kind), cause);
  }
  return faults;
}
