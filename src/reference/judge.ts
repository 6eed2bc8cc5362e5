// Judges what one call returned, and looks for known mistakes that reproduce a wrong answer.
import type { Call } from './backend.js';
import type { Tolerance } from './bounds.js';
import { compareParts, isExpected, namedResults, readResult, type Comparison, type Part } from './compare.js';
import type { Expected } from './expected.js';
import { withValues } from './mistake.js';
import { casesOf } from './operations.js';

/** The name of an operation's only or main result. */
export const MAIN_RESULT = 'output';

export type ResultByName = (name: string) => unknown;

const resultsOf = (truth: object): [string, Expected][] => [
  ...(isExpected(truth) ? [[MAIN_RESULT, truth] satisfies [string, Expected]] : []),
  ...namedResults(truth),
];

export const expectedResults = ({ op, args }: Call): [name: string, expected: Expected][] =>
  resultsOf(casesOf(op).reference(...args));

const pair = (got: ResultByName, expected: [string, Expected][]): Part[] =>
  expected.map(([name, part]) => ({ output: name === MAIN_RESULT ? undefined : name, got: got(name), expected: part }));

/** Mistakes that any operation can make, told from the outputs alone. */
function generalCauses(parts: Part[], tolerance: Tolerance): string[] {
  const passesWith = (change: (part: Part) => Expected, within = tolerance) =>
    compareParts(
      parts.map((part) => ({ ...part, expected: change(part) })),
      within,
    ).ok;
  const transposed = (part: Part): Part => {
    const [got, [rows, cols = 1]] = [readResult(part), part.expected.shape];
    return { ...part, got: got.map((_, i) => got[(i % cols) * rows + Math.floor(i / cols)]) };
  };
  const zerosExcused = (part: Part): Expected => {
    const got = readResult(part);
    return withValues(part.expected, (want, i) => (got[i] === 0 ? 0 : want));
  };
  const causes = {
    'the output is transposed': compareParts(parts.map(transposed), tolerance).ok,
    'some outputs are never written: every wrong one is 0': passesWith(zerosExcused),
    'reduced precision: every error is within the bound for f16': passesWith(({ expected }) => expected, {
      precision: 'f16',
    }),
  };
  return Object.entries(causes).flatMap(([cause, holds]) => (holds ? [cause] : []));
}

export interface Verdict {
  comparison: Comparison;
  /** The mistakes that reproduce a wrong answer: those of its operation, then the general ones. */
  causes: string[];
}

/** `suspect` limits the search to one mistake of the operation. */
export function judge(call: Call, got: ResultByName, tolerance: Tolerance, suspect?: string): Verdict {
  const parts = pair(got, expectedResults(call));
  const comparison = compareParts(parts, tolerance);
  if (comparison.ok) return { comparison, causes: [] };
  const reproducing = Object.entries(casesOf(call.op).mistakes ?? {}).filter(([cause, make]) => {
    const mistaken = (suspect ?? cause) === cause && make(...call.args);
    return mistaken && compareParts(pair(got, resultsOf(mistaken)), tolerance).ok;
  });
  return { comparison, causes: [...reproducing.map(([cause]) => cause), ...generalCauses(parts, tolerance)] };
}
