// How far a timed matmul on a model's weights is from float64.
import type { Errors } from '../bench/plan.js';
import { seededFloats, type Size } from '../bench/workloads.js';
import type { BlockQuantized, Kernels, Tensor } from '../../core/index.js';
import { RowReader, type StoredRows } from '../../formats/tensors/stored-tensor.js';
import { seenRows } from '../../core/ops/matmul/reference-activations.js';
import { compare, reference } from '../../reference/index.js';
import { readRows } from '../../oracle/inputs.js';

export type Weights = StoredRows;

/** Float64 is slow, so errors are taken over this corner of the result. */
const CHECKED_ROWS = 4;
const CHECKED_OUTPUTS = 512;

function firstRows(weights: Weights, rows: number): Weights {
  const cut = (key: string, value: unknown) =>
    ArrayBuffer.isView(value) && key !== 'groupIndex'
      ? (value as Uint8Array).subarray(0, ((value as Uint8Array).length / weights.rows) * rows)
      : value;
  const fields = Object.entries(weights).map(([key, value]) => [key, cut(key, value)]);
  return { ...Object.fromEntries(fields), rows } as Weights;
}

export function errorsOf(nk: Kernels, result: Tensor, size: Size, weights: Weights, wholeBias?: Float32Array): Errors {
  const { m, n, k, blockSize, activations } = size;
  const [rows, outputs] = [Math.min(m, CHECKED_ROWS), Math.min(n, CHECKED_OUTPUTS)];
  const all = result.data;
  const got = Float32Array.from({ length: rows * outputs }, (_, i) => all[Math.floor(i / outputs) * n + (i % outputs)]);
  const corner = firstRows(weights, outputs);
  const w = 'scales' in corner ? corner : { rows: outputs, cols: k, data: new RowReader(nk).widen(corner) };
  const bias = wholeBias?.subarray(0, outputs);
  const errorFor = (x: ArrayLike<number>) => Math.sqrt(compare(got, reference.matmul(x, w, { bias })).nmse);

  const x = seededFloats(m * k).subarray(0, rows * k);
  // How activations are rounded depends only on the weights' blocks.
  const blocks = { cols: k, blockSize, bits: 8, scales: new Float32Array(0) } as BlockQuantized;
  const rounded = seenRows(readRows('x', x, k, 'K'), blocks, { activations }).flatMap(({ values }) => [...values]);
  return { error: errorFor(x), kernelError: errorFor(rounded) };
}
