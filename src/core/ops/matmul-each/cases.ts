import { type Cases, crossed, type Named } from '../../../oracle/cases/cases.js';
import { matmulCases } from '../matmul/cases.js';
import { ACTIVATIONS } from '../matmul/reference-activations.js';
import { type Args, matmul } from '../matmul/reference.js';

/** `copies` matrices with the same weights, so that matmul's reference holds for each result. */
type EachShape = typeof matmulCases.simplest & { copies: number };

const SIZES: Named<EachShape>[] = [
  ['one row', { m: 1, rows: 37, cols: 96, copies: 3, bias: true }],
  ['tiles', { m: 13, rows: 19, cols: 77, copies: 2 }],
  ['zero points', { m: 13, rows: 19, cols: 77, copies: 2, zeroPoints: 'packed' }],
  ['one matrix', { m: 2, rows: 16, cols: 64 }],
  ['empty outputs', { m: 0, copies: 2 }],
  ['empty outputs', { rows: 0, copies: 2 }],
];

/** It is several matmuls, so a backend is judged by its matmul alone. */
export const matmulEachCases: Cases<EachShape, Args, typeof matmul> = {
  reference: matmul,
  parameters: matmulCases.parameters,
  simplest: { ...matmulCases.simplest, copies: 1 },
  sizes: matmulCases.sizes,
  hard: [],
  edges: crossed<EachShape>(SIZES, [...ACTIVATIONS.map((activations) => ({ activations })), { bits: 32 }]),
  isValid: (shape) => matmulCases.isValid!(shape),
  build: (shape, data) => matmulCases.build(shape, data),
  batched: ['x'],
  withHandles(nk, [x, w, options], { copies }, keep) {
    const each = <Item>(make: () => Item) => Array.from({ length: copies }, make);
    const pack = () => keep(nk.pack(w));
    return [x, each(pack), { ...options, bias: each(() => options?.bias) }];
  },
  takesOut: false,
  contents: (_, results: Float32Array[]) => results.at(-1),
  query(shape) {
    const { m, activations, dialect, perTensor, ...matrix } = matmulCases.query(shape) as Record<string, unknown>;
    return { m, activations, dialect, perTensor, matrices: Array.from({ length: shape.copies }, () => matrix) };
  },
  logical(shape, args) {
    const { core, bias = 0 } = matmulCases.logical(shape, args);
    return { core: shape.copies * core, bias: shape.copies * bias };
  },
  bench: { uses: matmulCases.bench.uses, shape: (size) => ({ ...matmulCases.bench.shape(size), copies: 3 }) },
};
