// The same matmul on today's kernels and on the release's. It imports nothing, so that it also runs on other engines.
export const SIZE = 2048;

/** The bytes that 256 weights take in a file. */
const GGML_BYTES = { Q4_0: 144, Q4_1: 160, Q5_0: 176, Q5_1: 192, Q8_0: 272, Q4_K: 144, Q5_K: 176, Q6_K: 210 };
const PLAIN_BITS = { int2: 2, int4: 4, int8: 8, dense: 32 };

export const FORMATS = [...Object.keys(PLAIN_BITS), ...Object.keys(GGML_BYTES)];

export const fileBytes = (format, weights) =>
  weights * (format in GGML_BYTES ? GGML_BYTES[format] / 256 : PLAIN_BITS[format] / 8);

/** `random` has `floats(length)` and `bytes(length)`. Plain codes are symmetric, in blocks of 32. */
export function weightsOf(format, rows, cols, random) {
  if (format === 'dense') return { rows, cols, data: random.floats(rows * cols) };
  const data = random.bytes(fileBytes(format, rows * cols));
  // These bits keep every half float among the bytes normal and finite.
  if (format in GGML_BYTES) return { ggmlType: format, rows, cols, data: data.map((byte) => (byte & 0xbf) | 0x20) };
  return { rows, cols, bits: PLAIN_BITS[format], blockSize: 32, data, scales: random.floats((rows * cols) / 32) };
}

/** With `copies`, each call takes the next copy of the weights. */
export function matmulCall(nk, weights, x, activations, copies = 1) {
  const matrices = Array.from({ length: copies }, () => nk.pack(weights));
  const input = nk.tensor(x);
  const options = { activations, out: nk.tensor((x.length / weights.cols) * weights.rows) };
  let turn = 0;
  return () => nk.matmul(input, matrices[turn++ % copies], options);
}
