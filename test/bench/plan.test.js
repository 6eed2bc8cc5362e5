import { expect, test } from 'vitest';
import { planRows } from '../../src/bench/baseline.ts';
import { planCases } from '../../src/bench/plan.ts';
import { parseSizes } from '../../src/bench/size-list.ts';
import { withCall } from '../../src/bench/with-call.ts';
import { nk } from '../llm/helpers.js';

/** What a stored run says of each case. */
const rowsOf = (cases) =>
  cases.map(({ op, shape, prepare }) =>
    withCall(nk, prepare, (call) => {
      const profile = nk.startProfile();
      call();
      return { op, route: profile.stop().rows[0].route, shape };
    }),
  );

test('the rows of a run give back its cases, for every operation and format', () => {
  const rows = rowsOf(planCases({ m: [1, 16], n: [32], k: [256], bits: [2, 4, 8, 32], blockSize: [32, 64] }));
  const { cases, notes } = planRows(rows);
  expect([rowsOf(cases), notes]).toEqual([rows, []]);
});

test("a later release's cases are left out with a note, and never timed as something else", () => {
  const rows = [
    { op: 'add', route: 'simd', shape: 'M=1 K=64' },
    { op: 'conv', route: 'simd', shape: 'M=1 K=64' },
    { op: 'matmul', route: 'f32-row', shape: 'M=1 N=32 K=64 ternary' },
  ];
  expect(planRows(rows)).toMatchObject({ cases: [{ op: 'add' }], notes: [expect.stringContaining('left out 2')] });
});

test.each([
  ['', []],
  [' 1, 128 ', [1, 128]],
  ['1,128', [1, 128]],
  ['64 576,1536', [64, 576, 1536]],
  ['4, 96', [4, 96]],
])('the sizes %j are %j', (text, sizes) => expect(parseSizes(text)).toEqual(sizes));

test.each(['abc', '-5', '0', '1.5', '2k', '4, 096', '4,096', '16,384', '64, 8,192', '1,048,576'])(
  'the sizes %j are refused',
  (text) => expect(() => parseSizes(text)).toThrow(/is not a size|if it is one size/),
);
