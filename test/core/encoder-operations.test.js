// layerNorm, GELU and repeated rows, held to more than the bounds that any right kernel meets.
import { describe, expect, test } from 'vitest';
import { Random } from '../../src/common/random.ts';
import { reference } from '../../src/reference/index.ts';
import { BUILDS, expectSameBits, filled, LARGEST_FLOAT } from '../support/kernels.js';

const ROUNDOFF = 2 ** -24;
const floats = (length, seed = 1, size = 1) => new Random(seed).floats(length, size);
const of = (...values) => Float32Array.from(values);
const GELU_INPUTS = of(-5, -1.5, -0.25, 0, 0.75, 3);

/** From PyTorch, in float64. */
const KNOWN = [
  ['gelu', [GELU_INPUTS], [-1.43325786e-6, -0.100210802, -0.100323419, 0.0, 0.580029486, 2.99595031]],
  [
    'gelu',
    [GELU_INPUTS, { approximate: 'tanh' }],
    [-2.2917962e-7, -0.100428423, -0.100324649, 0.0, 0.579960555, 2.99636261],
  ],
  [
    'layerNorm',
    [of(1, 2, 4, 8, -3), of(1, 0.5, -2, 1, 3), { bias: of(0, 1, 0, -1, 0.25) }],
    [-0.387693994, 0.944615144, -0.886157701, 0.550775977, -4.23617336],
  ],
];

function expectWithin(got, want, allowed) {
  const at = want.findIndex((value, i) => !(Math.abs(got[i] - value) <= allowed(value, i)));
  expect(at, `${got[at]}, not ${want[at]}`).toBe(-1);
}

test.each(KNOWN)("the reference's %s gives PyTorch's values", (op, args, want) => {
  expectWithin(reference[op](...args).values, want, (value) => 1e-8 * Math.abs(value));
});

describe.each(BUILDS)('$name', ({ nk }) => {
  test.each(KNOWN)("%s gives PyTorch's values", (op, args, want) => {
    expectWithin(nk[op](...args), want, (value) => 2e-6 * Math.abs(value));
  });

  test.each(['none', 'tanh'])('gelu (%s) keeps its relative precision for negative x', (approximate) => {
    const x = floats(50_000, 1, 14);
    // Rounding x alone moves the result by this many roundoffs, and the exponent's own roundings by as many again.
    const condition = (value) =>
      value > 0 ? 0 : approximate === 'none' ? value ** 2 : -1.6 * value - 0.22 * value ** 3;
    const allowed = (want, i) => ROUNDOFF * (8 + 2 * condition(x[i])) * Math.abs(want) + 2 ** -140;
    expectWithin(nk.gelu(x, { approximate }), reference.gelu(x, { approximate }).values, allowed);
  });

  test.each(['none', 'tanh'])('gelu (%s) is x or 0 far out, and geglu is its product', (approximate) => {
    const far = of(20, 1e13, 1e20, LARGEST_FLOAT);
    expectSameBits(nk.gelu(far, { approximate }), far);
    expectSameBits(
      nk.gelu(
        far.map((value) => -value),
        { approximate },
      ),
      filled(4, -0),
    );
    const [gate, up] = [floats(67, 1, 6), floats(67, 2)];
    expectSameBits(nk.geglu(gate, up, { approximate }), nk.mul(nk.gelu(gate, { approximate }), up));
  });

  test.each([
    [0, 1],
    [1e4, 1],
    [-1e7, 3],
    [1e25, 1e20],
    [0, LARGEST_FLOAT],
    [2e38, 1e38],
    [0, 1e-30],
    [1e-20, 1e-25],
    [0, 1e-43],
  ])('layerNorm loses only a few roundings for a mean of %d and a spread of %d', (mean, spread) => {
    const x = floats(2 * 1027, 1, spread).map((value) => value + mean);
    const args = [x, filled(1027, 1), { eps: 0 }];
    expectWithin(nk.layerNorm(...args), reference.layerNorm(...args).values, () => 8 * ROUNDOFF);
  });

  test.each([0, 1e-5])('layerNorm gives the bias for a constant row, with an eps of %d', (eps) => {
    const bias = floats(7);
    for (const value of [0, 0.1, -LARGEST_FLOAT]) {
      expectSameBits(nk.layerNorm(filled(7, value), filled(7, 2), { bias, eps }), bias);
    }
  });

  test('layerNorm adds to the residual in place, and may write over x', () => {
    const [x, weight, residual] = [floats(74), floats(37, 2), floats(74, 3)];
    const sum = nk.add(x, residual);
    const resident = nk.tensor(x);
    nk.layerNorm(resident, weight, { residual, out: resident });
    expectSameBits(resident.data.slice(), nk.layerNorm(sum, weight));
    expectSameBits(residual, sum);
  });

  test.each(['add', 'mul'])('%s may write over a, but not over a repeated row', (op) => {
    const a = nk.tensor(floats(111));
    const want = nk[op](a, floats(37, 2));
    expect(() => nk[op](a, a.subarray(0, 37), { out: a })).toThrow(/out must be apart from b/);
    expectSameBits(nk[op](a, floats(37, 2), { out: a }).data, want);
    expect(() => nk[op](a, floats(0))).toThrow(/b must have length 111 .*got 0/);
  });
});
