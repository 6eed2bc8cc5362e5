import { expect, test } from 'vitest';
import { planRows } from '../../src/tools/bench/baseline.ts';
import { WEIGHT_TYPES } from '../../src/tools/bench/choices.ts';
import { dotFormOf } from '../../src/tools/bench/dot-form.ts';
import { notesOn, planCases } from '../../src/tools/bench/plan.ts';
import { parseSizes } from '../../src/tools/bench/size-list.ts';
import { withCall } from '../../src/tools/bench/with-call.ts';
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
  const rows = rowsOf(
    planCases({ m: [1, 16], n: [32], k: [256], bits: [2, 4, 8, 32], blockSize: [32, 64], type: WEIGHT_TYPES }),
  );
  const { cases, notes } = planRows(rows);
  expect([rowsOf(cases), notes]).toEqual([rows, []]);
});

test.each(WEIGHT_TYPES)('%s is timed as that type, on finite values', (type) => {
  const [{ shape, prepare }, ...others] = planCases({
    op: ['matmul'],
    m: [1],
    n: [16],
    k: [256],
    type: [type],
    activations: ['f32'],
  });
  expect([shape, others]).toEqual([`M=1 N=16 K=256 ${type}`, []]);
  const format = type.endsWith('F16') ? { type: type.toLowerCase() } : { ggmlType: type };
  withCall(nk, prepare, (call) => {
    const profile = nk.startProfile();
    expect(call().data.every(Number.isFinite)).toBe(true);
    expect(profile.stop().rows[0].bytes).toBe(
      nk.estimate('matmul', { m: 1, rows: 16, cols: 256, activations: 'f32', ...format }).bytes,
    );
  });
});

test.each([
  ['quantizeGgml', { rows: 16, cols: 256, ggmlType: 'Q6_K' }],
  ['importGgml', { rows: 16, cols: 256, type: 'Q6_K' }],
  ['matmulEach', { m: 1, activations: 'f32', matrices: Array(3).fill({ rows: 16, cols: 256, ggmlType: 'Q6_K' }) }],
])('%s is timed on the type that its row names', (op, query) => {
  const choices = { op: [op], m: [1], n: [16], k: [256], type: ['Q6_K'], activations: ['f32'] };
  const [{ shape, prepare }, ...others] = planCases(choices);
  expect([shape, others, notesOn(choices)]).toEqual([expect.stringMatching(/N=16 K=256 Q6_K$/), [], []]);
  withCall(nk, prepare, (call) => {
    const profile = nk.startProfile();
    call();
    expect(profile.stop().rows[0].bytes).toBe(nk.estimate(op, query).bytes);
  });
});

test('no format is swapped or left out without a word', () => {
  const choices = { op: ['quantizeBlocks', 'quantizeGgml', 'add'], m: [1], n: [16], k: [256], type: ['Q6_K', 'F16'] };
  expect(planCases(choices).map(({ shape }) => shape)).toEqual(['N=16 K=256 Q6_K', 'M=1 K=256']);
  expect(notesOn(choices)).toEqual([
    'quantizeBlocks does not take Q6_K, F16, so it is left out',
    'quantizeGgml does not take F16, so it is timed on Q6_K',
  ]);
  expect(notesOn({ op: ['quantizeGgml'], bits: [8] })).toEqual([
    'quantizeGgml does not take int8/32, so it is timed on Q8_0',
  ]);
  expect(() => planCases({ ...choices, op: ['quantizeBlocks'] })).toThrow(
    /nothing to time: quantizeBlocks does not take/,
  );
});

test('a default K grows to whole blocks, and a given one is refused', () => {
  const choices = { op: ['pack'], bits: [4], type: ['Q4_K'] };
  expect(planCases(choices).map(({ shape }) => shape)).toEqual(['N=1536 K=768 int4/32', 'N=1536 K=768 Q4_K']);
  expect(() => planCases({ ...choices, k: [576] })).toThrow('K must be a multiple of 256 for Q4_K, got 576');
});

test.each([
  ['Q4_0', 'relaxed', { dot: 'byte16', highCodes: 'unusable' }, 'byte16'],
  ['Q8_0', 'relaxed', { dot: 'byte16', highCodes: 'unusable' }, 'wide'],
  ['Q8_0', 'relaxed', { dot: 'byte32', highCodes: 'signed' }, 'byte32'],
  ['Q4_0', 'simd128', { dot: 'short', highCodes: 'unusable' }, 'short'],
])('%s on %s with %j is under the roof of %s', (type, simd, forms, dot) => {
  const size = { m: 128, n: 16, k: 256, type, activations: 'int8-block' };
  expect(dotFormOf(size, { simd, forms: { ...forms, tile: '2x16' } })).toBe(dot);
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

test('a strict field refuses a lone pair that may be one size, and takes a longer list', () => {
  for (const text of ['128,256', '64, 32,128, 8']) expect(() => parseSizes(text, true)).toThrow(/if it is one size/);
  expect(['128, 256', '64,128,256'].map((text) => parseSizes(text, true).length)).toEqual([2, 3]);
});
