// Calls on resident, seeded operands. Each returns { call, work }.
import { createKernels, ggmlLayout } from 'nibblekit';
import { randomBytes, randomFloats } from './data.js';

export const BUILDS = [...new Set(['simd128', (await createKernels()).info.simd])];

function weightsOf(nk, { rows, cols, bits = 4, blockSize = 32, ggml }) {
  if (bits === 32) return { rows, cols, data: randomFloats(rows * cols, 2) };
  if (ggml) {
    const { values, bytes } = ggmlLayout(ggml);
    // These bits keep every half float among the bytes normal and finite.
    return nk.importGgml(
      ggml,
      randomBytes((rows * cols * bytes) / values, 2).map((byte) => (byte & 0xbf) | 0x20),
      { rows, cols },
    );
  }
  const blocks = rows * Math.ceil(cols / blockSize);
  return {
    rows,
    cols,
    bits,
    blockSize,
    data: randomBytes((blocks * blockSize * bits) / 8, 2),
    scales: randomFloats(blocks, 3),
  };
}

/** One set of weights for any M. With `copies`, each call takes the next copy, so that none is in the cache. */
export function matmulsOf(nk, { activations = 'int8-block', copies = 1, ...shape }) {
  const weights = weightsOf(nk, shape);
  const matrices = Array.from({ length: copies }, () => nk.pack(weights));
  let turn = 0;
  return (m) => {
    const x = nk.tensor(randomFloats(m * shape.cols, 1));
    const options = { activations: shape.bits === 32 ? 'f32' : activations, out: nk.tensor(m * shape.rows) };
    return described(nk, () => nk.matmul(x, matrices[turn++ % copies], options));
  };
}

/** Nine heads of 64 on three KV heads, as in SmolLM2-135M. */
export function attentionOf(nk, queries, keys) {
  const [q, k, v] = [queries * 576, keys * 192, keys * 192].map((length, seed) =>
    nk.tensor(randomFloats(length, seed)),
  );
  const options = { heads: 9, kvHeads: 3, headDim: 64, causal: true, out: nk.tensor(q.length) };
  return described(nk, () => nk.attention(q, k, v, options));
}

function described(nk, call) {
  const profile = nk.startProfile();
  call();
  return { call, work: profile.stop().rows[0] };
}
