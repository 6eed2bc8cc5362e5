// Integer matmuls of every format, on the codes and the activations whose products are the largest.
import { Random } from '../../../src/common/random.ts';

const COLS = 512;
/** Each is every byte of one row's codes. A further row is random. */
const FILLS = [0xff, 0x00, 0x7f, 0x80, 0x77, 0x88];
const ROWS = 17;
/** Where each type keeps its half floats. MXFP4 has an exponent in its first byte instead. */
const HALVES = {
  ...{ Q4_0: [0], Q4_1: [0, 2], Q5_0: [0], Q5_1: [0, 2], Q8_0: [0], IQ4_NL: [0], IQ4_XS: [0], MXFP4: [] },
  ...{ Q2_K: [80, 82], Q3_K: [108], Q4_K: [0, 2], Q5_K: [0, 2], Q6_K: [208] },
};

function filledRows(rowBytes, random) {
  const bytes = random.bytes(ROWS * rowBytes);
  for (let row = 0; row < ROWS; row++) {
    const fill = FILLS[row % (FILLS.length + 1)];
    if (fill !== undefined) bytes.fill(fill, row * rowBytes, (row + 1) * rowBytes);
  }
  return bytes;
}

function ggmlWeights(ggmlType, { values, bytes }, random) {
  const data = filledRows((COLS / values) * bytes, random);
  for (let at = 0; at < data.length; at += bytes) {
    // Large blocks keep the scales of their parts at one end or the other, and a scale of 0 would hide a fault.
    if (values > 32) for (const end of [at, at + bytes - 18]) data.set(random.bytes(18), end);
    for (const half of HALVES[ggmlType]) data.set([random.integer(0, 255), 0x2c], at + half);
    if (ggmlType === 'MXFP4') data[at] = random.integer(120, 127);
  }
  return { ggmlType, rows: ROWS, cols: COLS, data };
}

function plainWeights(bits, blockSize, hasZeroPoints, random) {
  const blocks = COLS / blockSize;
  const data = filledRows((COLS * bits) / 8, random);
  const weights = { rows: ROWS, cols: COLS, bits, blockSize, data, scales: random.floats(ROWS * blocks) };
  // Each zero point is as far from its row's codes as it can be.
  const zeroPoints = filledRows(Math.ceil((blocks * bits) / 8), random).map((byte) => ~byte);
  return hasZeroPoints ? { ...weights, zeroPoints } : weights;
}

/** With 'int8-row', a row of one sign has its codes at one end and its zero point at the other. */
const ACTIVATION_ROWS = [
  () => 1,
  () => -1,
  (col) => (col % 2 ? 1 : -1),
  (col) => (col % 4 < 2 ? 1 : -1),
  (col) => (col === 0 ? 1 : -1),
  (_, random) => 2 * random.next() - 1,
];

/**
 * Each product's weights, activations and options, with a label. The usual counts of rows give one row, every extreme row
 * before the tiles take over, and tiles of which the last is partial.
 */
export function extremeProducts(ggmlBlock, rowCounts = [1, 4, 5, 13], kinds = ['int8-block', 'int8-row']) {
  const random = new Random(1);
  const formats = [
    ...Object.keys(HALVES).map((type) => [type, ggmlWeights(type, ggmlBlock(type), random)]),
    ...[2, 4, 8].flatMap((bits) =>
      [16, 32, 128].flatMap((blockSize) =>
        [false, true].map((hasZeroPoints) => [
          `int${bits}/${blockSize}${hasZeroPoints ? ' with zero points' : ''}`,
          plainWeights(bits, blockSize, hasZeroPoints, random),
        ]),
      ),
    ),
  ];
  const rowsOf = (m) =>
    Float32Array.from({ length: m * COLS }, (_, i) =>
      ACTIVATION_ROWS[Math.floor(i / COLS) % ACTIVATION_ROWS.length](i % COLS, random),
    );
  const inputs = rowCounts.map(rowsOf);
  return formats.flatMap(([name, weights]) =>
    kinds.flatMap((activations) =>
      inputs.map((x) => ({ label: `${name}, ${activations}, M ${x.length / COLS}`, x, weights, activations })),
    ),
  );
}

export function multiply(nk, { x, weights, activations }) {
  const w = nk.pack(weights);
  const result = nk.matmul(x, w, { activations });
  w.dispose();
  return result;
}
