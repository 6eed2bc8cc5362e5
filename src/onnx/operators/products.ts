// Matrix products. Those with constant weights become Linear nodes, whose weights are packed.
import type { Activations } from '../../core/index.js';
import { type Edge, type Node, present } from '../graph/graph.js';
import type { Step } from '../run/step.js';
import { isSettled, reshaped, type Value } from '../run/value.js';
import { broadcast, broadcastsTo, commonDims, transposed } from '../run/views.js';
import { countOf, isFloat, isInteger, showDims } from '../types.js';
import type { Matrix } from '../weights/matrices.js';
import { arithmetic, exactly, mapped, scalar } from './elementwise.js';
import { expect, misfit, type Operator, operator, REQUIRED } from './operator.js';

export interface Linear {
  /** One for each output. Each has its bias, if any, among the inputs after x. */
  weights: Matrix[];
  /** 'uint8-tensor' is DynamicQuantizeLinear: one scale and zero point for all of x. */
  activations: Activations | 'uint8-tensor';
}

/** The arithmetic of this dialect is DynamicQuantizeLinear's, with codes that are 128 lower. */
const UINT8_TENSOR = { activations: 'int8-row', dialect: 'pytorch', perTensor: true } as const;

export function linear(step: Step, [x, ...biases]: Value[], { weights, activations }: Linear): Value[] {
  const { cols } = weights[0];
  expect(x.dims.at(-1) === cols, () => `the last axis must have a size of ${cols}, got the shape ${showDims(x.dims)}`);
  const results = weights.map(({ rows }) => step.buffer(x.dims.with(-1, rows)));
  if (countOf(x.dims) === 0) return results;
  const [input, form] = [step.tensor(x), activations === 'uint8-tensor' ? UINT8_TENSOR : { activations }];
  const [w, out] = [weights.map(({ packed }) => packed!), results.map((result) => step.tensor(result))];
  const bias = weights.map((_, i) => biases[i] && step.tensor(biases[i]));
  if (w.length === 1) step.emit(() => step.nk.matmul(input, w[0], { ...form, bias: bias[0], out: out[0] }));
  else step.emit(() => step.nk.matmulEach(input, w, { ...form, bias, out }));
  return results;
}

export const LINEAR = operator({ inputs: 'x biases...', run: linear });

export function becomeLinear(node: Node, inputs: (Edge | undefined)[], { weights, activations }: Linear): void {
  Object.assign(node, { operator: LINEAR, inputs, attributes: { weights, activations }, matrices: weights });
}

/** Up to this many multiply-adds, a product of positions and constants is worked out in JavaScript, and so is folded. */
const MOST_SETTLED_WORK = 2 ** 20;

/** As numpy's matmul. */
function product(step: Step, first: Value, second: Value): Value {
  const a = first.dims.length === 1 ? reshaped(first, [1, ...first.dims]) : first;
  const b = second.dims.length === 1 ? reshaped(second, [...second.dims, 1]) : second;
  const [[m, k], [depth, n]] = [a.dims.slice(-2), b.dims.slice(-2)];
  const batch = commonDims([a.dims.slice(0, -2), b.dims.slice(0, -2)]);
  expect(batch && k === depth && k !== undefined, () => misfit(first, second));
  const dims = [...batch, ...(a === first ? [m] : []), ...(b === second ? [n] : [])];
  // With one matrix on the right, all rows on the left are one matrix too.
  const isShared = countOf(b.dims.slice(0, -2)) === 1;
  const rows = isShared ? countOf(batch) * m : m;
  const [left, right] = isShared
    ? [a, b]
    : [broadcast(step, a, [...batch, m, k]), broadcast(step, b, [...batch, k, n])];

  if (isFloat(step.type) && k > 0 && !(isSettled(a) && isSettled(b) && countOf(dims) * k <= MOST_SETTLED_WORK)) {
    const [x, y] = [step.tensor(left), step.tensor(right)];
    return step.compute(dims, (out) => step.nk.batchMatmul(x, y, { m: rows, k, n, out }));
  }
  const [x, y] = [step.read(left), step.read(right)];
  return step.host(dims, (out) => {
    const sums = new Float64Array(n);
    for (let row = 0; row * n < out.length; row++) {
      sums.fill(0);
      for (let i = 0, at = Math.floor(row / rows) * k * n; i < k; i++) {
        for (let col = 0, factor = x[row * k + i]; col < n; col++) sums[col] += factor * y[at++];
      }
      out.set(isInteger(step.type) ? sums.map(exactly) : sums, row * n);
    }
  });
}

const scaled = (step: Step, value: Value, factor: number) =>
  factor === 1 ? value : arithmetic(step, 'mul', value, scalar(factor));

/** A bias that the matmul kernels can add. */
export function isBiasOf({ rows }: Matrix, { constant }: Edge): boolean {
  return constant?.dims.length === 1 && constant.dims[0] === rows;
}

export const PRODUCTS: Record<string, Operator> = {
  MatMul: operator({
    inputs: 'a b',
    prepare(node, matrices) {
      const matrix = matrices.ofEdge(node.inputs[1]!, true);
      if (matrix)
        becomeLinear(node, [node.inputs[0]], { weights: [matrix], activations: matrices.activationsOf(matrix, 'f32') });
    },
    run: (step, [a, b]) => product(step, a, b),
  }),
  Gemm: operator({
    inputs: 'a b c?',
    attributes: { alpha: 1, beta: 1, transA: 0, transB: 0 },
    needsFloats: true,
    prepare(node, matrices, { alpha, beta, transA, transB }) {
      const [a, b, c] = node.inputs;
      const matrix = alpha === 1 && beta === 1 && !transA && matrices.ofEdge(b!, !transB);
      if (!matrix || (c && !isBiasOf(matrix, c))) return;
      becomeLinear(node, [a, c], { weights: [matrix], activations: matrices.activationsOf(matrix, 'f32') });
    },
    run(step, [a, b, c], { alpha, beta, transA, transB }) {
      expect(a.dims.length > transA && b.dims.length === 2, () => misfit(a, b));
      const [left, right] = [transA ? transposed(step, a) : a, transB ? transposed(step, b) : b];
      const y = scaled(step, product(step, left, right), alpha);
      expect(!c || broadcastsTo(c, y.dims), () => misfit(y, c));
      return c && beta !== 0 ? arithmetic(step, 'add', y, scaled(step, c, beta)) : y;
    },
  }),
  MatMulInteger: operator({
    inputs: 'a b a_zero_point? b_zero_point?',
    type: () => 'int32',
    run(step, [a, b, aZero, bZero]) {
      const centred = (codes: Value, zero?: Value) =>
        zero ? mapped(step, [codes, zero], (code, zero) => code - zero) : codes;
      // A vector of zero points has one for each row of a.
      return product(
        step,
        centred(a, aZero?.dims.length === 1 ? reshaped(aZero, [aZero.dims[0], 1]) : aZero),
        centred(b, bZero),
      );
    },
  }),
  'com.microsoft.MatMulNBits': operator({
    inputs: 'A B scales zero_points? g_idx? bias?',
    attributes: { K: REQUIRED, N: REQUIRED, bits: 4, block_size: REQUIRED, accuracy_level: 0, weight_prepacked: 0 },
    only: { weight_prepacked: [0] },
    needsFloats: true,
    prepare(node, matrices) {
      const [x, , , , , bias] = node.inputs;
      const found = matrices.ofMatMulNBits(node.proto!, node.inputs);
      if (typeof found === 'string') return found;
      becomeLinear(node, present([x, bias]), {
        weights: [found.matrix],
        activations: matrices.activationsOf(found.matrix, found.activations),
      });
    },
    run: linear as never,
  }),
};
