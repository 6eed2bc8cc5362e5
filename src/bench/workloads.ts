// One call of each operation on seeded data, resident wherever the operation allows.
import { Random } from '../common/random.js';
import { type Activations, type Bits, type BlockQuantized, type DenseWeights, type Kernels } from '../index.js';
import { ggmlLayout, type Operation, type Tensor } from '../index.js';
import type { Keep } from './with-call.js';

/** M rows of K activations, and N rows of K weights. Attention has M queries, N keys and a width of K. */
export interface Size {
  m: number;
  n: number;
  k: number;
  /** 32 for dense floats. */
  bits: Bits | 32;
  blockSize: number;
  activations: Activations;
}

interface Workload {
  /** The parts of a size that matter to it. */
  uses: readonly (keyof Size)[];
  prepare(nk: Kernels, size: Size, keep: Keep): () => unknown;
}

const HEAD_DIM = 64;
const PATTERN_LENGTH = 65521;

/** Large arrays repeat a pattern of prime length, which is far quicker to make and takes a kernel no less time. */
function repeated<Values extends Float32Array | Uint8Array>(target: Values, pattern: Values): Values {
  for (let at = 0; at < target.length; at += pattern.length) target.set(pattern.subarray(0, target.length - at), at);
  return target;
}

export const seededFloats = (length: number, seed = 1): Float32Array =>
  repeated(new Float32Array(length), new Random(seed).floats(Math.min(length, PATTERN_LENGTH)));

const seededBytes = (length: number): Uint8Array =>
  repeated(new Uint8Array(length), new Random(2).bytes(Math.min(length, PATTERN_LENGTH)));

function seededWeights({ n: rows, k: cols, bits, blockSize }: Size): BlockQuantized | DenseWeights {
  if (bits === 32) return { rows, cols, data: seededFloats(rows * cols, 2) };
  const blocks = rows * Math.ceil(cols / blockSize);
  const data = seededBytes((blocks * blockSize * bits) / 8);
  return { rows, cols, bits, blockSize, data, scales: seededFloats(blocks, 3) };
}

export function prepareMatmul(nk: Kernels, size: Size, keep: Keep, weights = seededWeights(size)): () => Tensor {
  const [x, w] = [keep(nk.tensor(seededFloats(size.m * size.k))), keep(nk.pack(weights))];
  const options = { activations: size.activations, out: keep(nk.tensor(size.m * size.n)) };
  return () => nk.matmul(x, w, options);
}

/** Heads of 64 where K allows, in groups of 3 or 4 where their count allows. */
function headsOf(k: number) {
  const headDim = k % HEAD_DIM === 0 ? HEAD_DIM : k;
  const heads = k / headDim;
  return { heads, headDim, kvHeads: heads / ([4, 3].find((group) => heads % group === 0) ?? 1) };
}

const onRows = (make: (nk: Kernels, x: Tensor, out: Tensor, size: Size, keep: Keep) => () => unknown): Workload => ({
  uses: ['m', 'k'],
  prepare: (nk, size, keep) =>
    make(nk, keep(nk.tensor(seededFloats(size.m * size.k))), keep(nk.tensor(size.m * size.k)), size, keep),
});

function residentQParams(nk: Kernels, x: Tensor, cols: number, keep: Keep) {
  const { scales, zeroPoints } = nk.chooseQParamsPerRow(x, { cols });
  return { scales: keep(nk.tensor(scales)), zeroPoints: keep(nk.tensor(zeroPoints)) };
}

const WEIGHTS = ['n', 'k', 'bits', 'blockSize'] as const;

export const WORKLOADS: Record<Operation, Workload> = {
  matmul: { uses: ['m', ...WEIGHTS, 'activations'], prepare: prepareMatmul },
  attention: {
    uses: ['m', 'n', 'k'],
    prepare(nk, { m, n, k }, keep) {
      const heads = headsOf(k);
      const lengths = [m * k, n * heads.kvHeads * heads.headDim, n * heads.kvHeads * heads.headDim];
      const [q, keys, values] = lengths.map((length, seed) => keep(nk.tensor(seededFloats(length, seed))));
      const options = { ...heads, causal: true, out: keep(nk.tensor(m * k)) };
      return () => nk.attention(q, keys, values, options);
    },
  },
  rmsNorm: onRows((nk, x, out, { k }, keep) => {
    const weight = keep(nk.tensor(seededFloats(k, 2)));
    return () => nk.rmsNorm(x, weight, { out });
  }),
  rope: onRows((nk, x, out, { m, k }, keep) => {
    const { heads, headDim } = headsOf(k);
    const table = keep(nk.ropeTable({ rotaryDim: headDim - (headDim % 2), length: m }));
    return () => nk.rope(x, table, { heads, headDim, out });
  }),
  add: onRows((nk, x, out) => () => nk.add(x, x, { out })),
  swiglu: onRows((nk, x, out) => () => nk.swiglu(x, x, { out })),
  softmax: onRows(
    (nk, x, out, { k }) =>
      () =>
        nk.softmax(x, { cols: k, out }),
  ),
  argmax: onRows((nk, x, _, { m, k }, keep) => {
    const out = keep(nk.tensor(m, { type: 'i32' }));
    return () => nk.argmax(x, { cols: k, out });
  }),
  convert: onRows((nk, x, out, _, keep) => {
    const halves = keep(nk.tensor(nk.convert(x, { from: 'f32', to: 'f16' }), { type: 'f16' }));
    return () => nk.convert(halves, { from: 'f16', to: 'f32', out });
  }),
  chooseQParamsPerRow: onRows((nk, x, _, { k }, keep) => {
    const out = residentQParams(nk, x, k, keep);
    return () => nk.chooseQParamsPerRow(x, { cols: k, out });
  }),
  quantizePerRow: onRows((nk, x, _, { k }, keep) => {
    const [p, out] = [residentQParams(nk, x, k, keep), keep(nk.tensor(x.length, { type: 'i8' }))];
    return () => nk.quantizePerRow(x, p, { out });
  }),
  dequantizePerRow: onRows((nk, x, out, { k }, keep) => {
    const p = residentQParams(nk, x, k, keep);
    const codes = nk.quantizePerRow(x, p, { out: keep(nk.tensor(x.length, { type: 'i8' })) });
    return () => nk.dequantizePerRow(codes, p, { out });
  }),
  gather: {
    uses: ['m', ...WEIGHTS],
    prepare(nk, size, keep) {
      const [w, out] = [keep(nk.pack(seededWeights(size))), keep(nk.tensor(size.m * size.k))];
      const random = new Random(1);
      const indices = keep(nk.tensor(Int32Array.from({ length: size.m }, () => random.integer(0, size.n - 1))));
      return () => nk.gather(w, indices, { out });
    },
  },
  quantizeBlocks: {
    uses: WEIGHTS,
    prepare(nk, { n, k, bits, blockSize }, keep) {
      const w = keep(nk.tensor(seededFloats(n * k)));
      return () => nk.quantizeBlocks(w, { cols: k, bits: bits as Bits, blockSize });
    },
  },
  dequantizeBlocks: {
    uses: WEIGHTS,
    prepare(nk, size, keep) {
      const [w, out] = [keep(nk.pack(seededWeights(size))), keep(nk.tensor(size.n * size.k))];
      return () => nk.dequantizeBlocks(w, { out });
    },
  },
  pack: {
    uses: WEIGHTS,
    prepare(nk, size) {
      const weights = seededWeights(size);
      return () => nk.pack(weights).dispose();
    },
  },
  importGgml: {
    uses: ['n', 'k'],
    prepare(nk, { n, k }, keep) {
      const { values, bytes } = ggmlLayout('Q4_0');
      const blocks = Math.ceil(k / values);
      const source = keep(nk.tensor(seededBytes(n * blocks * bytes)));
      return () => nk.importGgml('Q4_0', source, { rows: n, cols: blocks * values });
    },
  },
  ropeTable: {
    uses: ['n'],
    prepare:
      (nk, { n }) =>
      () =>
        nk.ropeTable({ rotaryDim: HEAD_DIM, length: n }).dispose(),
  },
};
