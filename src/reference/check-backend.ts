import { checkChoice, checkInteger, checkObject, checkOptions, wrongType } from '../common/arguments.js';
import type { Backend, Call } from './backend.js';
import { readTolerance, type Tolerance } from './bounds.js';
import { callOf, DEFAULT_SEED, recipesOf, type Recipe } from './recipes.js';
import { describeShape } from './cases/cases.js';
import { judge, MAIN_RESULT, type ResultByName } from './judge.js';
import { casesOf, OPERATIONS, type Operation } from './operations.js';
import type { Weights } from './weights/read.js';
import { findFaults, kindOf, tally, type Fault, type Outcome } from './outcomes.js';
import { Report, type Failure } from './report.js';
import { shrink } from './shrink.js';

export interface CheckOptions extends Tolerance {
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

async function attempt(backend: AnyBackend, recipe: Recipe, tolerance: Tolerance, suspect?: string): Promise<Attempt> {
  const call = callOf(recipe);
  const { op, args } = structuredClone(call);
  const given: unknown[] = [...args];
  const at = casesOf(op).matrix;
  const handles: unknown[] = [];
  try {
    if (backend.pack && at !== undefined) handles.push((given[at] = await backend.pack(given[at] as Weights)));
    const returned = given.includes(null) ? null : await backend[op]!(...given);
    if (returned === null) return { ...recipe, causes: [] };
    if ('contents' in casesOf(op)) handles.push(returned);
    return { ...recipe, ...judge(call, nameResults({ op, args }, returned), tolerance, suspect) };
  } catch (error) {
    return { ...recipe, error: error instanceof Error ? error.message : String(error), causes: [] };
  } finally {
    for (const handle of handles) await release(handle);
  }
}

async function explain(backend: AnyBackend, { cause, cases }: Fault<Attempt>, tolerance: Tolerance): Promise<Failure> {
  let smallest = cases[0];
  const { op, name, shape, seed, precision, error } = smallest;
  const recipe = await shrink({ op, name, shape, seed, precision }, async (candidate) => {
    const outcome = await attempt(backend, candidate, tolerance, cause ?? '');
    // A smaller case counts only if it fails in the same way.
    const isWrong = cause ? outcome.causes.includes(cause) : outcome.comparison?.ok === false;
    const fails = error === undefined ? isWrong : outcome.error !== undefined && kindOf(outcome) === kindOf(cases[0]);
    if (fails) smallest = outcome;
    return fails;
  });
  return {
    op,
    cause,
    error: smallest.error,
    cases: cases.map((failed) => `${failed.name}: ${describeShape(failed.shape)}`),
    shape: recipe.shape,
    comparison: smallest.comparison,
    args: callOf(recipe).args,
  };
}

/** Faults with no known cause are one fault if they shrink to the same shape. */
function mergeEqual(failures: Failure[]): Failure[] {
  const merged = new Map<string, Failure>();
  for (const failure of failures) {
    const key = [failure.op, failure.cause, failure.error, describeShape(failure.shape)].join('\n');
    if (merged.has(key)) merged.get(key)?.cases.push(...failure.cases);
    else merged.set(key, failure);
  }
  return [...merged.values()];
}

function chooseOperations(backend: AnyBackend, ops: CheckOptions['ops']): Operation[] {
  const chosen: unknown = ops ?? OPERATIONS.filter((op) => backend[op] !== undefined);
  if (!Array.isArray(chosen) || (ops && chosen.length === 0)) throw wrongType('ops', 'a list of operations', ops);
  if (chosen.length === 0) throw new TypeError(`backend must have at least one of ${OPERATIONS.join(', ')}`);
  return [...new Set(chosen)].map((name, i) => {
    const op = checkChoice(`ops[${i}]`, name, OPERATIONS);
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
  checkOptions(options, ['seed', 'ops', 'precision', 'accumulate']);
  const seed = checkInteger('seed', options.seed ?? DEFAULT_SEED, 0, 2 ** 32 - 1);
  const tolerance = readTolerance(options);
  const target = backend as AnyBackend;

  const tallies = [];
  const failures = [];
  for (const op of chooseOperations(target, options.ops)) {
    const attempts = [];
    for (const recipe of recipesOf(op, seed, tolerance.precision))
      attempts.push(await attempt(target, recipe, tolerance));
    tallies.push(tally(op, attempts));
    for (const fault of findFaults(attempts)) failures.push(await explain(target, fault, tolerance));
  }
  return new Report({ seed, ...tolerance }, tallies, mergeEqual(failures));
}
