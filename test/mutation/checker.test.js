// Measures checkBackend's cases: faults of real size, planted at seeded places in right kernels, must all be caught, and
// right kernels must pass in any order of summation.
import { describe, expect, test } from 'vitest';
import { Random } from '../../src/common/random.ts';
import { REST } from '../../src/oracle/cases/cases.ts';
import { compareParts } from '../../src/reference/compare.ts';
import { countOf } from '../../src/oracle/expected.ts';
import { checkBackend } from '../../src/reference/index.ts';
import { MAIN_RESULT, standardOf } from '../../src/reference/judge.ts';
import { casesOf, OPERATIONS } from '../../src/reference/operations.ts';
import { callOf, recipesOf } from '../../src/reference/recipes.ts';
import { bf16, f16, f32, plainBackend } from '../reference/plain-backend.js';

const ROUNDINGS = { f32, f16, bf16 };
const TILE = 32;
const SUMMING = ['matmul', 'attention', 'rmsNorm', 'layerNorm', 'softmax'];

/** Each gives the index that is read in place of `i` along an axis, or -1 for a zero. */
const FAULTS = {
  'wraps around': (i, limit) => i % limit,
  'is dropped from there on': (i, limit) => (i < limit ? i : -1),
  'loses its last tile': (i, limit, size) => (size > limit && i >= size - TILE ? -1 : i),
};

function mutate(values, dimensions, axis, fault, limit) {
  const [size, stride] = [dimensions[axis], countOf(dimensions.slice(axis + 1))];
  return values.map((_, at) => {
    const index = Math.floor(at / stride) % size;
    const source = fault(index, limit, size);
    return source < 0 ? 0 : values[at + (source - index) * stride];
  });
}

const once = (make, value) => () => (value ??= make());

/** A case, with the right kernel's answer and the means to judge another. The plain backend lacks the byte formats. */
function trialOf(recipe, tolerance, style) {
  const { op, shape } = recipe;
  const call = once(() => callOf(recipe));
  const standard = once(() => standardOf(call(), shape, tolerance));
  const [name, expected] = [() => standard().results[0][0], () => standard().results[0][1]];
  const run = (args, steps) => {
    const kernel = plainBackend({ ...style, ...steps })[op] ?? ((...given) => casesOf(op).reference(...given).values);
    const result = kernel(...args);
    return result && (name() === MAIN_RESULT ? result : result[name()]);
  };
  const args = () => structuredClone(call().args);
  const fails = (got) => !!got && !compareParts([{ got, expected: expected() }], standard().heldTo).ok;
  return { shape, call, args, run, fails, expected, right: once(() => run(args())) };
}

/** The float arrays among a call's arguments, with their dimensions. */
function inputsOf(op, shape, args) {
  const { parameters, dimensions } = casesOf(op);
  const holders = args.flatMap((arg, i) =>
    arg?.constructor === Object
      ? Object.keys(arg).map((key) => [arg, key, `${parameters[i]}.${key}`])
      : [[args, i, parameters[i]]],
  );
  return holders
    .filter(([holder, key]) => holder[key] instanceof Float32Array)
    .map(([holder, key, path]) => {
      const sizes = dimensions?.(shape)[path] ?? [REST];
      const rest = holder[key].length / Math.abs(countOf(sizes));
      return { holder, key, path, sizes: sizes.map((size) => (size === REST ? rest : size)) };
    });
}

/** Every long axis of the result, of an input or of a sum, with each trial's size along it and its faulty answer. */
function targetsOf(op, trials) {
  const targets = new Map();
  const note = (name, size, trial, answer) =>
    targets.set(name, [...(targets.get(name) ?? []), { size, trial, answer }]);
  for (const trial of trials) {
    const { shape: dimensions } = trial.expected();
    dimensions.forEach((size, axis) =>
      note(
        `axis ${axis} of a result of ${dimensions.length}`,
        size,
        trial,
        (...fault) => trial.right() && mutate(trial.right(), dimensions, axis, ...fault),
      ),
    );
    for (const { path, sizes } of inputsOf(op, trial.shape, trial.call().args)) {
      sizes.forEach((size, axis) =>
        note(`axis ${axis} of ${path}`, size, trial, (...fault) => {
          const args = trial.args();
          const { holder, key } = inputsOf(op, trial.shape, args).find((input) => input.path === path);
          holder[key] = mutate(holder[key], sizes, axis, ...fault);
          return trial.run(args);
        }),
      );
    }
    if (!SUMMING.includes(op)) continue;
    note('a sum', trial.shape.keys ?? trial.shape.cols, trial, (...fault) =>
      trial.run(trial.args(), { terms: (terms) => mutate(terms, [terms.length], 0, ...fault) }),
    );
  }
  return [...targets].filter(([, uses]) => uses.some(({ size }) => size >= 4 * TILE));
}

describe.each(Object.keys(ROUNDINGS))('%s', (precision) => {
  const [tolerance, style] = [{ precision, accumulate: precision }, { round: ROUNDINGS[precision] }];

  test.each(OPERATIONS)('every fault planted in %s is caught', (op) => {
    const random = new Random(1);
    const large = recipesOf(op, 1, tolerance).slice(recipesOf(op, 1, tolerance, { large: false }).length);
    const targets = targetsOf(
      op,
      large.map((recipe) => trialOf(recipe, tolerance, style)),
    );
    expect(targets.length).toBeGreaterThan(0);
    const missed = targets.flatMap(([target, uses]) =>
      Object.entries(FAULTS).flatMap(([kind, fault]) => {
        const longest = Math.max(...uses.map(({ size }) => size));
        const limit = 2 ** random.integer(5, Math.floor(Math.log2(longest / 2)));
        const isCaught = uses.some(({ size, trial, answer }) => size > limit && trial.fails(answer(fault, limit)));
        return isCaught ? [] : `${target} ${kind}, past ${limit}`;
      }),
    );
    expect(missed).toEqual([]);
  });

  test.each(['rmsNorm', 'layerNorm', 'softmax', 'attention'])('%s may not drop any one tile of a sum', (op) => {
    const start = TILE * new Random(2).integer(8, 255);
    const terms = (all) => all.map((term, k) => (k >= start && k < start + TILE ? 0 : term));
    const trials = recipesOf(op, 1, tolerance)
      .filter(({ shape }) => (shape.keys ?? shape.cols) > start)
      .map((recipe) => trialOf(recipe, tolerance, style));
    expect(trials.some((trial) => trial.fails(trial.run(trial.args(), { terms })))).toBe(true);
  });

  test('matmul may not drop any one tile of K, or add its bias twice where K is split', async () => {
    const start = TILE * new Random(2).integer(8, 127);
    const shapes = { matmul: [{ m: 1, rows: 64, cols: 4096, bias: true }] };
    for (const steps of [
      { terms: (terms) => terms.map((term, k) => (k >= start && k < start + TILE ? 0 : term)) },
      { bias: (bias, n, w) => bias[n] * (w.cols >= 256 ? 2 : 1) },
    ]) {
      expect((await checkBackend(plainBackend({ ...style, ...steps }), { precision, shapes })).failures).toHaveLength(
        1,
      );
    }
  });
});

test.each([
  ['f32', 'f32', 'splits', true],
  ['f16', 'f16', 'backwards', false],
  ['bf16', 'bf16', 'forwards', false],
  ['bf16', 'f32', 'lanes', true],
])('right kernels pass in %s with %s sums, in the order %s', async (precision, accumulate, order, factored) => {
  const style = { round: ROUNDINGS[precision], accumulate: ROUNDINGS[accumulate], order, factored };
  const report = await checkBackend(plainBackend(style), { precision, accumulate });
  expect(report.failures, String(report)).toEqual([]);
});
