import { checkChoice, checkInteger, checkObject, checkOptions, wrongType } from '../common/arguments.js';
import type { Backend, Call } from './backend.js';
import { readTolerance, type Tolerance } from '../oracle/bounds.js';
import { describeShape } from '../oracle/cases/cases.js';
import { judge, MAIN_RESULT, type ResultByName } from './judge.js';
import { casesOf, type Operation, OPERATIONS } from './operations.js';
import { type Fault, findFaults, hasFailed, kindOf, type Outcome, patternOf, type Tally, tally } from './outcomes.js';
import { callOf, DEFAULT_SEED, type Recipe, recipesOf, type Selection } from './recipes.js';
import { type Failure, Report } from './report.js';
import { checkSelection } from './selection.js';
import { shrink } from './shrink.js';
import type { Weights } from '../oracle/weights/read.js';

export interface CheckOptions extends Tolerance, Selection {
  seed?: number;
  /** The default is every operation that the backend has. */
  ops?: readonly Operation[];
}

type AnyBackend = Partial<Record<Operation, (...args: unknown[]) => unknown>> & { pack?: (w: Weights) => unknown };
type Results = Record<string, unknown>;
type Attempt = Recipe & Outcome;

const release = (handle: unknown) => (handle as { dispose?: () => unknown } | null | undefined)?.dispose?.();

function nameResults({ op, args }: Call, returned: unknown): ResultByName {
  if (returned === undefined) throw new TypeError(`${op} returned undefined; to decline a case, return null`);
  // A result is a field of what was returned, or else an option that the kernel updates in place, such as `residual`.
  const options = args[casesOf(op).parameters.indexOf('options')] as Results | undefined;
  return (name) => (name === MAIN_RESULT ? returned : ((returned as Results)[name] ?? options?.[name]));
}

async function attempt(backend: AnyBackend, recipe: Recipe, tolerance: Required<Tolerance>): Promise<Attempt> {
  const call = callOf(recipe);
  const copy = structuredClone(call);
  const { op } = call;
  const cases = casesOf(op);
  const given: unknown[] = [...copy.args];
  const handles: unknown[] = [];
  try {
    const at = cases.matrix;
    if (backend.pack && at !== undefined) {
      handles.push((given[at] = await backend.pack(given[at] as Weights)));
      if (given[at] === null) return recipe;
    }
    const returned = await backend[op]!(...given);
    if (returned === null) return recipe;
    if ('contents' in cases) handles.push(returned);
    return { ...recipe, ...judge(call, recipe.shape, nameResults(copy, returned), tolerance) };
  } catch (error) {
    return { ...recipe, error: String(error instanceof Error ? error.message : error) };
  } finally {
    for (const handle of handles) await release(handle);
  }
}

async function explain(
  backend: AnyBackend,
  fault: Fault<Attempt>,
  attempts: Attempt[],
  tolerance: Required<Tolerance>,
): Promise<Failure> {
  const { cause, cases } = fault;
  let smallest = cases[0];
  const { op, name, shape, seed, precision } = smallest;
  const recipe = await shrink({ op, name, shape, seed, precision }, async (candidate) => {
    const outcome = await attempt(backend, candidate, tolerance);
    // A smaller case counts only if it fails in the same way.
    const fails =
      hasFailed(outcome) &&
      kindOf(outcome) === kindOf(cases[0]) &&
      (!cause || !!outcome.evidence?.isReproducedBy(cause));
    if (fails) smallest = outcome;
    return fails;
  });
  return {
    op,
    cause,
    error: smallest.error,
    pattern: patternOf(op, fault, attempts, recipe.shape),
    cases: cases.map((failed) => `${failed.name}: ${describeShape(failed.shape)}`),
    shape: recipe.shape,
    comparison: smallest.comparison,
    args: callOf(recipe).args,
  };
}

const looseName = (name: string): string => name.toLowerCase().replace(/[^a-z\d]/g, '');

/** Its own and its class's. */
function namesOf(object: object | null): string[] {
  return object ? [...Object.getOwnPropertyNames(object), ...namesOf(Object.getPrototypeOf(object) as object)] : [];
}

/** A backend may have helpers of any name, but a kernel named `rms_norm` would go unchecked. */
function refuseMisspelt(backend: AnyBackend): void {
  const functions = backend as Record<string, unknown>;
  const lacking = OPERATIONS.filter((op) => backend[op] === undefined);
  for (const name of namesOf(backend)) {
    const meant = lacking.find((op) => looseName(op) === looseName(name));
    if (meant && typeof functions[name] === 'function')
      throw new TypeError(`backend.${name} would not be checked; name it ${meant}, or give the ops to check`);
  }
}

function chooseOperations(backend: AnyBackend, options: CheckOptions): Operation[] {
  const { ops, shapes } = options;
  const offered = checkSelection(options);
  if (!ops) refuseMisspelt(backend);
  const chosen: unknown = ops ?? offered.filter((op) => backend[op] !== undefined || shapes?.[op]);
  if (!Array.isArray(chosen) || (ops && chosen.length === 0)) throw wrongType('ops', 'a list of operations', ops);
  if (chosen.length === 0) throw new TypeError(`backend must have at least one of ${offered.join(', ')}`);
  return [...new Set(chosen)].map((name, i) => {
    const op = checkChoice(`ops[${i}]`, name, offered);
    if (typeof backend[op] !== 'function') throw wrongType(`backend.${op}`, 'a function', backend[op]);
    return op;
  });
}

/** Runs seeded hard cases through a backend, one at a time, and shrinks and explains those that fail. */
export async function checkBackend<Matrix = Weights>(
  backend: Backend<Matrix>,
  options: CheckOptions = {},
): Promise<Report> {
  checkObject('backend', backend);
  checkOptions(options, ['seed', 'ops', 'precision', 'accumulate', 'large', 'shapes', 'model']);
  const seed = checkInteger('seed', options.seed ?? DEFAULT_SEED, 0, 2 ** 32 - 1);
  const tolerance = readTolerance(options);
  const target = backend as AnyBackend;

  const [tallies, failures]: [Tally[], Failure[]] = [[], []];
  const ops = chooseOperations(target, options);
  for (const op of ops) {
    const attempts = [];
    for (const recipe of recipesOf(op, seed, tolerance, options))
      attempts.push(await attempt(target, recipe, tolerance));
    tallies.push(tally(op, attempts));
    for (const fault of findFaults(op, attempts)) failures.push(await explain(target, fault, attempts, tolerance));
  }
  return new Report({ seed, ...tolerance }, tallies, failures, ops);
}
