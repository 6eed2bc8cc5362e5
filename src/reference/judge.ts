// Judges what one call returned, and tells whether a known mistake reproduces a wrong answer.
import type { Call } from './backend.js';
import { LIMITS, type Tolerance } from '../oracle/bounds.js';
import type { Shape } from '../oracle/cases/cases.js';
import { compareParts, type Comparison, isExpected, namedResults, type Part, readResult } from './compare.js';
import type { Expected } from '../oracle/expected.js';
import { BF16, F16, roundToFormat } from '../oracle/floats.js';
import { withValues } from '../oracle/mistake.js';
import { casesOf } from './operations.js';
import { describePlaces } from './places.js';

/** The name of an operation's only or main result. */
export const MAIN_RESULT = 'output';

export type ResultByName = (name: string) => unknown;

type Results = [name: string, expected: Expected][];

const resultsOf = (truth: object): Results => [
  ...(isExpected(truth) ? [[MAIN_RESULT, truth] satisfies Results[number]] : []),
  ...namedResults(truth),
];

/** The right results of a call, and the tolerance that they are held to, which for exact sums is stricter than the given. */
export function standardOf({ op, args }: Call, shape: Shape, tolerance: Required<Tolerance>) {
  const cases = casesOf(op);
  const rule = cases.heldTo?.(shape, tolerance);
  const results = resultsOf(cases.reference(...args));
  return {
    results:
      rule === 'equality'
        ? results.map(([name, expected]): Results[number] => [name, { ...expected, exact: true }])
        : results,
    heldTo: rule === 'f32' ? ({ precision: 'f32', accumulate: 'f32' } as const) : tolerance,
    isStrict: rule !== undefined,
  };
}

const pair = (got: ResultByName, expected: Results): Part[] =>
  expected.map(([name, part]) => ({ output: name === MAIN_RESULT ? undefined : name, got: got(name), expected: part }));

type Read = Part & { got: Float64Array };

/** Mistakes that any operation can make, told from the outputs alone. */
function generalCauses(parts: Read[], tolerance: Required<Tolerance>, isStrict: boolean): string[] {
  const transposed = (part: Read): Part => {
    const [rows, cols = 1] = part.expected.shape;
    return { ...part, got: part.got.map((_, i) => part.got[(i % cols) * rows + Math.floor(i / cols)]) };
  };
  const zerosExcused = (part: Read): Part => ({
    ...part,
    expected: withValues(part.expected, (want, i) => (part.got[i] === 0 ? 0 : want)),
  });
  // The answer to an exact sum is a small integer, which says nothing of the precision that made it.
  const isIn = (precision: 'f16' | 'bf16') =>
    !isStrict &&
    LIMITS[precision].roundoff > LIMITS[tolerance.precision].roundoff &&
    parts.every(({ got }) =>
      got.every((value) => Object.is(value, roundToFormat(value, precision === 'f16' ? F16 : BF16))),
    ) &&
    compareParts(parts, { precision }).ok;
  const causes = {
    'the output is transposed': compareParts(parts.map(transposed), tolerance).ok,
    'every wrong output is 0, as if it were never written': compareParts(parts.map(zerosExcused), tolerance).ok,
    'reduced precision: every output is an f16 value, within the bound for f16': isIn('f16'),
    'reduced precision: every output is a bf16 value, within the bound for bf16': isIn('bf16'),
  };
  return Object.entries(causes).flatMap(([cause, holds]) => (holds ? [cause] : []));
}

/** What is known of a wrong answer. */
export interface Evidence {
  /** Where its wrong outputs are, in words. */
  places: string;
  /** The causes that might reproduce it: the mistakes of its operation, then the general ones that do. */
  suspects: string[];
  isReproducedBy(cause: string): boolean;
}

export function judge(
  call: Call,
  shape: Shape,
  got: ResultByName,
  tolerance: Required<Tolerance>,
): { comparison: Comparison; evidence?: Evidence } {
  const { results, heldTo, isStrict } = standardOf(call, shape, tolerance);
  // A copy, as the backend's own result is freed before any mistake is tried on it.
  const parts = pair(got, results).map((part): Read => ({ ...part, got: readResult(part, tolerance.precision) }));
  const wrong = new Map<Part, number[]>(parts.map((part) => [part, []]));
  const comparison = compareParts(parts, heldTo, (part, index) => wrong.get(part)?.push(index));
  if (comparison.ok) return { comparison };
  const answers = new Map(results.map(([name], i) => [name, parts[i].got]));
  const places = describePlaces(wrong);
  const general = generalCauses(parts, heldTo, isStrict);
  return {
    comparison,
    evidence: { places, ...suspicion(call, answers, general, tolerance, isStrict ? comparison.nmse / 2 : undefined) },
  };
}

/** A mistake's sums need not be exact, so it gets the usual bounds. Where those are the looser, it must also fit better. */
function suspicion(
  { op, args }: Call,
  answers: Map<string, Float64Array>,
  general: string[],
  tolerance: Tolerance,
  mostNmse = Infinity,
) {
  const mistakes = casesOf(op).mistakes ?? {};
  const known = new Map(general.map((cause) => [cause, true]));
  function reproduces(cause: string): boolean {
    const mistaken = mistakes[cause]?.(...args);
    if (!mistaken) return false;
    const { ok, nmse } = compareParts(
      pair((name) => answers.get(name), resultsOf(mistaken)),
      tolerance,
    );
    return ok && nmse <= mostNmse;
  }
  return {
    suspects: [...Object.keys(mistakes), ...general],
    isReproducedBy: (cause: string) => known.get(cause) ?? known.set(cause, reproduces(cause)).get(cause)!,
  };
}
