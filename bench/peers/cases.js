// Each case gives our call, the peer's node, and how closely their answers must agree, as a share of the largest.
// `targets` are the ratios that each build aims for.
import { randomBytes, randomFloats } from '../support/data.js';

const SIZE = 2048;
const TOKENS = 128;

const fed = (name, type, dims, feed) => ({ name, type, dims, feed });
const constant = (name, type, dims, data) => ({ name, type, dims, data });
const FLOAT_OUTPUT = [{ name: 'y', type: 'float32' }];

function ourMatmul(nk, x, q, activations) {
  const [input, w, out] = [nk.tensor(x), nk.pack(q), nk.tensor(x.length)];
  const options = { activations, out };
  return () => nk.matmul(input, w, options);
}

const matMulNBits = (peer, m, activations, targets) => ({
  name: `int4 ${activations}, M = ${m}`,
  peer,
  targets,
  operations: 2 * m * SIZE * SIZE,
  build(nk) {
    const x = randomFloats(m * SIZE, 1);
    const q = nk.quantizeBlocks(randomFloats(SIZE * SIZE, 2), { cols: SIZE, symmetric: true });
    const level = activations === 'f32' ? 0 : 4;
    const node = {
      op: 'MatMulNBits',
      domain: 'com.microsoft',
      attributes: { K: SIZE, N: SIZE, bits: 4, block_size: 32, accuracy_level: level },
      inputs: [
        fed('x', 'float32', [m, SIZE], x),
        constant('codes', 'uint8', [SIZE, SIZE / 32, 16], q.data),
        constant('scales', 'float32', [SIZE, SIZE / 32], q.scales),
      ],
      outputs: FLOAT_OUTPUT,
    };
    // The wasm build ignores level 4 and keeps x in floats, so its answer differs by our rounding of x.
    return { ours: ourMatmul(nk, x, q, activations), node, tolerance: level && peer === 'web' ? 1e-2 : 5e-5 };
  },
});

/** Whole numbers and scales of 1, with 127 in every block of x, make our product the peer's integer one. */
const matMulInteger = (bits, targets) => ({
  name: `int${bits} int8-block, M = ${TOKENS}`,
  peer: 'web',
  targets,
  operations: 2 * TOKENS * SIZE * SIZE,
  build(nk) {
    const codes = randomBytes(TOKENS * SIZE, 1).map((code, i) => (i % 32 ? Math.max(code, 1) : 255));
    const data = randomBytes((SIZE * SIZE * bits) / 8, 2);
    const q = {
      rows: SIZE,
      cols: SIZE,
      bits,
      blockSize: 32,
      data,
      scales: new Float32Array((SIZE * SIZE) / 32).fill(1),
    };
    const weights = nk.dequantizeBlocks(q);
    const transposed = Int8Array.from(weights, (_, i) => weights[(i % SIZE) * SIZE + Math.floor(i / SIZE)]);
    const node = {
      op: 'MatMulInteger',
      inputs: [
        fed('x', 'uint8', [TOKENS, SIZE], codes),
        constant('w', 'int8', [SIZE, SIZE], transposed),
        constant('zero', 'uint8', [], Uint8Array.of(128)),
      ],
      outputs: [{ name: 'y', type: 'int32' }],
    };
    const x = Float32Array.from(codes, (code) => code - 128);
    return { ours: ourMatmul(nk, x, q, 'int8-block'), node, tolerance: 0 };
  },
});

const denseMatMul = (m) => ({
  name: `dense f32, M = ${m}`,
  peer: 'web',
  targets: {},
  operations: 2 * m * SIZE * SIZE,
  build(nk) {
    const [x, data] = [randomFloats(m * SIZE, 1), randomFloats(SIZE * SIZE, 2)];
    const transposed = data.map((_, i) => data[(i % SIZE) * SIZE + Math.floor(i / SIZE)]);
    const inputs = [fed('x', 'float32', [m, SIZE], x), constant('w', 'float32', [SIZE, SIZE], transposed)];
    const ours = ourMatmul(nk, x, { rows: SIZE, cols: SIZE, data }, 'f32');
    return { ours, node: { op: 'MatMul', inputs, outputs: FLOAT_OUTPUT }, tolerance: 2e-5 };
  },
});

/** A row-wise operation on 128 x 2048 floats. */
const rowWise = (name, build) => ({
  name,
  peer: 'web',
  targets: { simd128: 2 },
  build(nk) {
    const x = randomFloats(TOKENS * SIZE, 1);
    return build(nk, x, fed('x', 'float32', [1, TOKENS, SIZE], x));
  },
});

const rmsNorm = rowWise('rmsNorm', (nk, x, input) => {
  const weight = randomFloats(SIZE, 2);
  const [resident, gains, out] = [nk.tensor(x), nk.tensor(weight), nk.tensor(x.length)];
  const inputs = [input, constant('weight', 'float32', [SIZE], weight)];
  return {
    ours: () => nk.rmsNorm(resident, gains, { out }),
    node: { op: 'RMSNormalization', inputs, outputs: FLOAT_OUTPUT },
    tolerance: 5e-6,
  };
});

const rope = rowWise('rope', (nk, x, input) => {
  const [heads, headDim] = [32, 64];
  const table = nk.ropeTable({ rotaryDim: headDim, length: TOKENS });
  const [resident, out] = [nk.tensor(x), nk.tensor(x.length)];
  const angles = ['cos', 'sin'].map((key) => constant(key, 'float32', [TOKENS, headDim / 2], table[key].data.slice()));
  const positions = constant(
    'positions',
    'int64',
    [1, TOKENS],
    BigInt64Array.from({ length: TOKENS }, (_, i) => BigInt(i)),
  );
  return {
    ours: () => nk.rope(resident, table, { heads, headDim, out }),
    node: {
      op: 'RotaryEmbedding',
      attributes: { num_heads: heads },
      inputs: [input, ...angles, positions],
      outputs: FLOAT_OUTPUT,
    },
    tolerance: 2e-6,
  };
});

const dynamicQuantize = rowWise('qparams and quantize', (nk, x, input) => {
  // The peer has one scale for all rows, so give every row the same range.
  for (let row = 0; row < TOKENS; row++) x.set([-1, 1.5], row * SIZE);
  const [resident, out] = [nk.tensor(x), nk.tensor(x.length, { type: 'u8' })];
  const p = { scales: nk.tensor(TOKENS), zeroPoints: nk.tensor(TOKENS, { type: 'i32' }) };
  const range = { qmin: 0, qmax: 255 };
  const outputs = [
    { name: 'y', type: 'uint8' },
    { name: 'scale', type: 'float32' },
    { name: 'zero', type: 'uint8' },
  ];
  return {
    ours: () =>
      nk.quantizePerRow(resident, nk.chooseQParamsPerRow(resident, { cols: SIZE, ...range, out: p }), {
        ...range,
        out,
      }),
    node: { op: 'DynamicQuantizeLinear', inputs: [input], outputs },
    // The peer divides where we multiply by a reciprocal, which moves a near tie by one code.
    tolerance: 1.001 / 255,
  };
});

const dequantize = (bits) => ({
  name: `dequantizeBlocks int${bits}`,
  peer: 'web',
  targets: { simd128: 4 },
  build(nk) {
    const q = nk.quantizeBlocks(randomFloats(SIZE * SIZE, 2), { cols: SIZE, bits });
    const [w, out] = [nk.pack(q), nk.tensor(SIZE * SIZE)];
    const type = `uint${bits}`;
    // The scales are fed, or the session would fold the whole node into a constant.
    const inputs = [
      constant('codes', type, [SIZE, SIZE], q.data),
      fed('scales', 'float32', [SIZE, SIZE / 32], q.scales),
      constant('zeros', type, [SIZE, SIZE / 32], q.zeroPoints),
    ];
    const node = { op: 'DequantizeLinear', attributes: { axis: 1, block_size: 32 }, inputs, outputs: FLOAT_OUTPUT };
    return { ours: () => nk.dequantizeBlocks(w, { out }), node, tolerance: 0 };
  },
});

export const CASES = [
  matMulNBits('web', 1, 'int8-block', { simd128: 50, relaxed: 80 }),
  matMulNBits('web', TOKENS, 'int8-block', { simd128: 2, relaxed: 3 }),
  matMulNBits('web', 1, 'f32', { simd128: 15 }),
  matMulNBits('web', TOKENS, 'f32', { simd128: 1.2 }),
  matMulNBits('native', 1, 'int8-block', { simd128: 0.5, relaxed: 0.8 }),
  matMulNBits('native', TOKENS, 'int8-block', { relaxed: 0.75 }),
  matMulInteger(4, { simd128: 0.85, relaxed: 1.5 }),
  matMulInteger(8, { simd128: 0.85 }),
  denseMatMul(1),
  denseMatMul(TOKENS),
  rmsNorm,
  rope,
  dynamicQuantize,
  dequantize(4),
  dequantize(8),
];
