// For each operation: a call of a given shape on seeded data, and its logical count from the operation's definition.
import { Random } from '../common/random.js';
import { type BlockQuantized, type DenseWeights, ggmlLayout, type Kernels } from '../index.js';
import type { Operation, Shapes, WeightShape } from '../index.js';
import type { Keep } from '../bench/with-call.js';

/** What the data of a case is like, where that could change the work. */
export interface Data {
  /** Every other block of 32 activations is zero. */
  zeroBlocks?: boolean;
  /** Scales and activations are values that a half float holds, and the scales are stored as this type. */
  matched?: 'f16' | 'f32';
  /** An attention mask hides about a third of the keys. */
  hiding?: boolean;
}

export type AuditCase = { [Op in Operation]: { op: Op; group: string; shape: Shapes[Op]; data?: Data } }[Operation];

interface Call<Shape> {
  logical(shape: Shape, data: Data): [core: number, bias?: number];
  prepare(nk: Kernels, shape: Shape, data: Data, keep: Keep): () => unknown;
}

const floats = (length: number, seed = 1): Float32Array => new Random(seed).floats(length);
const halvesOf = (nk: Kernels, values: Float32Array) => nk.convert(values, { from: 'f32', to: 'f16' });
const asHalves = (nk: Kernels, values: Float32Array) => nk.convert(halvesOf(nk, values), { from: 'f16', to: 'f32' });

function weightsOf(
  nk: Kernels,
  shape: WeightShape & { halfScales?: boolean },
  { matched }: Data,
): BlockQuantized | DenseWeights {
  const { rows, cols, bits = 4, blockSize = 32, zeroPoints, offsets, groupIndex, halfScales } = shape;
  if (bits === 32) return { rows, cols, data: floats(rows * cols) };
  const random = new Random(2);
  const blocks = Math.ceil(cols / blockSize);
  const scales = random.floats(rows * blocks);
  return {
    ...{ rows, cols, bits, blockSize, data: random.bytes((rows * blocks * blockSize * bits) / 8) },
    scales: halfScales || matched === 'f16' ? halvesOf(nk, scales) : matched ? asHalves(nk, scales) : scales,
    ...(zeroPoints === 'packed' && { zeroPoints: random.bytes(rows * Math.ceil((blocks * bits) / 8)) }),
    ...(zeroPoints === 'float' && { zeroPoints: random.floats(rows * blocks, 2 ** bits) }),
    ...(offsets && { offsets: random.floats(rows * blocks) }),
    ...(groupIndex && { groupIndex: Int32Array.from({ length: cols }, () => random.integer(0, blocks - 1)) }),
  };
}

const weightOps = ({ cols, bits, offsets }: Omit<WeightShape, 'rows'>): number =>
  bits === 32 ? 0 : cols * (offsets ? 3 : 2);

function visibility({ queries, keys }: Shapes['attention'], { hiding }: Data): Uint8Array {
  return new Random(4).bytes(queries * keys).map((byte) => Number(!hiding || byte > 85));
}

const onRows = (
  each: number,
  call: (nk: Kernels, x: Float32Array, cols: number) => unknown,
): Call<Shapes['softmax']> => ({
  logical: ({ rows, cols }) => [each * rows * cols],
  prepare:
    (nk, { rows, cols }) =>
    () =>
      call(nk, floats(rows * cols), cols),
});

const elementwise = (op: 'add' | 'swiglu', each: number): Call<Shapes['add']> => ({
  logical: ({ length }) => [each * length],
  prepare:
    (nk, { length }) =>
    () =>
      nk[op](floats(length), floats(length, 2)),
});

const qparamsFor = (rows: number) => ({
  scales: new Float32Array(rows).fill(0.01),
  zeroPoints: new Int32Array(rows).fill(3),
});

/** How many scales and minimums in a block of each ggml type are stored as products. */
const GGML_PRODUCTS: Record<string, number> = { Q4_K: 16, Q5_K: 16, Q6_K: 16 };

export const CALLS: { [Op in Operation]: Call<Shapes[Op]> } = {
  matmul: {
    logical: ({ m, rows, cols, bias }) => [2 * m * rows * cols, bias ? m * rows : 0],
    prepare(nk, shape, data, keep) {
      const { m, rows, cols, activations, dialect, bias } = shape;
      const values = floats(m * cols).map((value, i) => (data.zeroBlocks && (i % cols) % 64 < 32 ? 0 : value));
      const [x, w] = [data.matched ? asHalves(nk, values) : values, keep(nk.pack(weightsOf(nk, shape, data)))];
      return () => nk.matmul(x, w, { activations, dialect, bias: bias ? floats(rows, 3) : undefined });
    },
  },
  quantizeBlocks: {
    logical: ({ rows, cols }) => [2 * rows * cols],
    prepare:
      (nk, { rows, ...options }) =>
      () =>
        nk.quantizeBlocks(floats(rows * options.cols), options),
  },
  dequantizeBlocks: {
    logical: (shape) => [shape.rows * weightOps(shape)],
    prepare(nk, shape, data, keep) {
      const weights = weightsOf(nk, shape, data) as BlockQuantized;
      const q = shape.packed ? keep(nk.pack(weights)) : weights;
      return () => nk.dequantizeBlocks(q);
    },
  },
  importGgml: {
    logical: ({ type, rows, cols }) => [((GGML_PRODUCTS[type] ?? 0) * rows * cols) / 256],
    prepare(nk, { type, rows, cols }) {
      const { values, bytes } = ggmlLayout(type);
      // With bit 6 clear, no half float among the bytes is a NaN.
      const source = new Random(1).bytes((rows * cols * bytes) / values).map((byte) => byte & 0xbf);
      return () => nk.importGgml(type, source, { rows, cols });
    },
  },
  pack: {
    logical: () => [0],
    prepare(nk, shape, data, keep) {
      const weights = weightsOf(nk, shape, data);
      return () => keep(nk.pack(weights));
    },
  },
  gather: {
    logical: (shape) => [shape.count * weightOps(shape)],
    prepare(nk, { count, ...format }, data, keep) {
      const w = keep(nk.pack(weightsOf(nk, { rows: 37, ...format }, data)));
      return () =>
        nk.gather(
          w,
          Array.from({ length: count }, (_, i) => (i * 11) % w.rows),
        );
    },
  },
  chooseQParamsPerRow: {
    logical: ({ rows, cols }) => [2 * rows * cols],
    prepare:
      (nk, { rows, ...options }) =>
      () =>
        nk.chooseQParamsPerRow(floats(rows * options.cols), options),
  },
  quantizePerRow: onRows(2, (nk, x, cols) => nk.quantizePerRow(x, qparamsFor(x.length / cols))),
  dequantizePerRow: onRows(2, (nk, x, cols) =>
    nk.dequantizePerRow(
      Int8Array.from(x, (v) => 100 * v),
      qparamsFor(x.length / cols),
    ),
  ),
  rmsNorm: {
    logical: ({ rows, cols, residual }) => [rows * cols * (residual ? 5 : 4)],
    prepare:
      (nk, { rows, cols, residual }) =>
      () =>
        nk.rmsNorm(floats(rows * cols), floats(cols, 2), { residual: residual ? floats(rows * cols, 3) : undefined }),
  },
  ropeTable: {
    logical: ({ rotaryDim, length }) => [1.5 * rotaryDim * length],
    prepare: (nk, shape, _, keep) => () => {
      const { cos, sin } = keep(nk.ropeTable(shape));
      return { cos: cos.data.slice(), sin: sin.data.slice() };
    },
  },
  rope: {
    logical: ({ tokens, heads, headDim, rotaryDim = headDim }) => [3 * tokens * heads * rotaryDim],
    prepare(nk, { tokens, heads, headDim, rotaryDim = headDim, interleaved }, _, keep) {
      const table = keep(nk.ropeTable({ rotaryDim, length: tokens + 1 }));
      return () => nk.rope(floats(tokens * heads * headDim), table, { heads, headDim, interleaved, position: 1 });
    },
  },
  attention: {
    logical(shape, data) {
      const { queries, keys, heads, headDim, causal } = shape;
      const isPast = (at: number) => at % keys <= Math.floor(at / keys) + keys - queries;
      return [
        4 * heads * headDim * visibility(shape, data).filter((seen, at) => seen && (!causal || isPast(at))).length,
      ];
    },
    prepare(nk, shape, data) {
      const { queries, keys, heads, kvHeads = heads, headDim, causal } = shape;
      const bytes = visibility(shape, data);
      const mask =
        shape.mask === 'additive'
          ? Float32Array.from(bytes, (seen) => (seen ? 0.5 : -Infinity))
          : shape.mask
            ? bytes
            : undefined;
      const [q, k, v] = [queries * heads, keys * kvHeads, keys * kvHeads].map((rows, seed) =>
        floats(rows * headDim, seed),
      );
      return () => nk.attention(q, k, v, { heads, kvHeads, headDim, causal, mask });
    },
  },
  add: elementwise('add', 1),
  swiglu: elementwise('swiglu', 4),
  softmax: onRows(4, (nk, x, cols) => nk.softmax(x, { cols })),
  argmax: onRows(1, (nk, x, cols) => nk.argmax(x, { cols })),
  convert: {
    logical: () => [0],
    prepare(nk, { length, from, to }) {
      const x = nk.convert(new Random(1).floats(length, 300), { from: 'f32', to: from });
      return () => nk.convert(x, { from, to });
    },
  },
};
