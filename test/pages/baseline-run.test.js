import { expect, test } from 'vitest';
import { baselineAmong } from '../../src/pages/bench/baseline-run.ts';

// A run is written as its cases, a letter each, with ! if it was chosen.
test.each([
  ['a', 0],
  ['a b', 0],
  ['a a a', 0],
  ['ab c c', 1],
  ['a c c d', 1],
  ['a c c a', 0],
  ['a abc abc', 1],
  ['a b! a', 1],
])('the baseline of the runs %s is number %i', (text, want) => {
  const runs = text.split(' ').map((cases) => ({
    isBaseline: cases.endsWith('!'),
    report: { rows: cases.match(/\w/g).map((shape) => ({ op: 'add', route: 'simd', shape })) },
  }));
  expect(runs.indexOf(baselineAmong(runs))).toBe(want);
});
