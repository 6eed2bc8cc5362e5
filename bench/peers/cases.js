// Each case gives our call, the peer's node, and how closely their answers must agree, as a share of the largest.
// `targets` are the ratios that each build aims for.
import { randomBytes, randomFloats } from '../support/data.js';
import { constant, fed, FLOAT_OUTPUT, SIZE, TOKENS } from './nodes.js';
import { SMALL_CASES } from './small-cases.js';

function ourMatmul(nk, x, q, activations) {
  const [input, w, out] = [nk.tensor(x), nk.pack(q), nk.tensor(x.length)];
  const options = { activations, out };
  return () => nk.matmul(input, w, options);
}

const matMulNBits = (peer, m, activations, targets) => ({
  name: `int4 ${activations}, M = ${m}`,
  peer,
  targets,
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
  build(nk) {
    const [x, data] = [randomFloats(m * SIZE, 1), randomFloats(SIZE * SIZE, 2)];
    const transposed = data.map((_, i) => data[(i % SIZE) * SIZE + Math.floor(i / SIZE)]);
    const inputs = [fed('x', 'float32', [m, SIZE], x), constant('w', 'float32', [SIZE, SIZE], transposed)];
    const ours = ourMatmul(nk, x, { rows: SIZE, cols: SIZE, data }, 'f32');
    return { ours, node: { op: 'MatMul', inputs, outputs: FLOAT_OUTPUT }, tolerance: 2e-5 };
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
  ...SMALL_CASES,
];
