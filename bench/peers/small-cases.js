// The operations other than matmul, each timed two ways. The peer always copies its inputs in and a new result out, which
// takes much of its time. 'copying' does the same, and is the like-for-like figure. 'resident' is how a model calls us.
import { randomFloats } from '../support/data.js';
import { constant, fed, FLOAT_OUTPUT, SIZE, TOKENS } from './nodes.js';

const LENGTH = TOKENS * SIZE;

const WAYS = {
  resident: (nk) => ({ input: (array) => nk.tensor(array), output: (length, type) => nk.tensor(length, { type }) }),
  copying: () => ({ input: (array) => array, output: () => undefined }),
};

/** `residentTarget` is the ratio that simd128 aims for. */
const bothWays = (name, residentTarget, build) =>
  Object.entries(WAYS).map(([way, placesOf]) => ({
    name: `${name}, ${way}`,
    peer: 'web',
    targets: way === 'resident' ? { simd128: residentTarget } : {},
    build: (nk) => build(nk, placesOf(nk)),
  }));

const fedRows = (name, values) => fed(name, 'float32', [1, TOKENS, SIZE], values);
const constantRow = (name, values) => constant(name, 'float32', [SIZE], values);

const rmsNorm = bothWays('rmsNorm', 2, (nk, { input, output }) => {
  const [x, weight] = [randomFloats(LENGTH, 1), randomFloats(SIZE, 2)];
  const [rows, gains, out] = [input(x), nk.tensor(weight), output(LENGTH)];
  return {
    ours: () => nk.rmsNorm(rows, gains, { out }),
    node: { op: 'RMSNormalization', inputs: [fedRows('x', x), constantRow('weight', weight)], outputs: FLOAT_OUTPUT },
    tolerance: 5e-6,
  };
});

const layerNorm = bothWays('layerNorm', undefined, (nk, { input, output }) => {
  const [x, weight, bias] = [randomFloats(LENGTH, 1), randomFloats(SIZE, 2), randomFloats(SIZE, 3)];
  const [rows, gains, options] = [input(x), nk.tensor(weight), { bias: nk.tensor(bias), out: output(LENGTH) }];
  const inputs = [fedRows('x', x), constantRow('weight', weight), constantRow('bias', bias)];
  return {
    ours: () => nk.layerNorm(rows, gains, options),
    node: { op: 'LayerNormalization', inputs, outputs: FLOAT_OUTPUT },
    tolerance: 5e-6,
  };
});

const gelu = (approximate) =>
  bothWays(`gelu ${approximate === 'none' ? 'erf' : approximate}`, undefined, (nk, { input, output }) => {
    const x = randomFloats(LENGTH, 1).map((value) => 4 * value);
    const [rows, options] = [input(x), { approximate, out: output(LENGTH) }];
    return {
      ours: () => nk.gelu(rows, options),
      node: { op: 'Gelu', attributes: { approximate }, inputs: [fedRows('x', x)], outputs: FLOAT_OUTPUT },
      tolerance: 2e-6,
    };
  });

const mul = bothWays('mul', undefined, (nk, { input, output }) => {
  const [a, b] = [randomFloats(LENGTH, 1), randomFloats(LENGTH, 2)];
  const [left, right, out] = [input(a), input(b), output(LENGTH)];
  return {
    ours: () => nk.mul(left, right, { out }),
    node: { op: 'Mul', inputs: [fedRows('a', a), fedRows('b', b)], outputs: FLOAT_OUTPUT },
    tolerance: 0,
  };
});

const addRow = bothWays('add of a row', undefined, (nk, { input, output }) => {
  const [x, bias] = [randomFloats(LENGTH, 1), randomFloats(SIZE, 2)];
  const [rows, row, out] = [input(x), nk.tensor(bias), output(LENGTH)];
  return {
    ours: () => nk.add(rows, row, { out }),
    node: { op: 'Add', inputs: [fedRows('x', x), constantRow('bias', bias)], outputs: FLOAT_OUTPUT },
    tolerance: 0,
  };
});

const rope = bothWays('rope', 2, (nk, { input, output }) => {
  const [heads, headDim] = [32, 64];
  const x = randomFloats(LENGTH, 1);
  const table = nk.ropeTable({ rotaryDim: headDim, length: TOKENS });
  const [rows, out] = [input(x), output(LENGTH)];
  const angles = ['cos', 'sin'].map((key) => constant(key, 'float32', [TOKENS, headDim / 2], table[key].data.slice()));
  const counting = BigInt64Array.from({ length: TOKENS }, (_, i) => BigInt(i));
  const inputs = [fedRows('x', x), ...angles, constant('positions', 'int64', [1, TOKENS], counting)];
  return {
    ours: () => nk.rope(rows, table, { heads, headDim, out }),
    node: { op: 'RotaryEmbedding', attributes: { num_heads: heads }, inputs, outputs: FLOAT_OUTPUT },
    tolerance: 2e-6,
  };
});

const dynamicQuantize = bothWays('qparams and quantize', 2, (nk, { input, output }) => {
  const x = randomFloats(LENGTH, 1);
  // The peer has one scale for all rows, so give every row the same range.
  for (let row = 0; row < TOKENS; row++) x.set([-1, 1.5], row * SIZE);
  const [rows, range] = [input(x), { qmin: 0, qmax: 255 }];
  const p = { scales: nk.tensor(TOKENS), zeroPoints: nk.tensor(TOKENS, { type: 'i32' }) };
  const [choosing, quantizing] = [
    { cols: SIZE, ...range, out: p },
    { ...range, out: output(LENGTH, 'u8') },
  ];
  const outputs = [
    { name: 'y', type: 'uint8' },
    { name: 'scale', type: 'float32' },
    { name: 'zero', type: 'uint8' },
  ];
  return {
    ours: () => nk.quantizePerRow(rows, nk.chooseQParamsPerRow(rows, choosing), quantizing),
    node: { op: 'DynamicQuantizeLinear', inputs: [fedRows('x', x)], outputs },
    // The peer divides where we multiply by a reciprocal, which moves a near tie by one code.
    tolerance: 1.001 / 255,
  };
});

const dequantize = (bits) =>
  bothWays(`dequantizeBlocks int${bits}`, 4, (nk, { output }) => {
    const q = nk.quantizeBlocks(randomFloats(SIZE * SIZE, 2), { cols: SIZE, bits });
    const [w, out] = [nk.pack(q), output(SIZE * SIZE)];
    const type = `uint${bits}`;
    // The scales are fed, or the session would fold the whole node into a constant.
    const inputs = [
      constant('codes', type, [SIZE, SIZE], q.data),
      fed('scales', 'float32', [SIZE, SIZE / 32], q.scales),
      constant('zeros', type, [SIZE, SIZE / 32], q.zeroPoints),
    ];
    const node = { op: 'DequantizeLinear', attributes: { axis: 1, block_size: 32 }, inputs, outputs: FLOAT_OUTPUT };
    return { ours: () => nk.dequantizeBlocks(w, { out }), node, tolerance: 0 };
  });

export const SMALL_CASES = [
  rmsNorm,
  layerNorm,
  gelu('none'),
  gelu('tanh'),
  mul,
  addRow,
  rope,
  dynamicQuantize,
  dequantize(4),
  dequantize(8),
].flat();
