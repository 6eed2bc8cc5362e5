// Matmul cases on a model's own weights: the first matrix of each shape and type.
import { ACTIVATIONS, type Choices } from '../../bench/choices.js';
import { type BenchCase, checkSize, DECODE_AND_PREFILL, describeSize, type Errors } from '../../bench/plan.js';
import { prepareMatmul, seededFloats, type Size, WORKLOADS } from '../../bench/workloads.js';
import { printable } from '../../common/table.js';
import type { BlockQuantized, DenseWeights, Kernels, Tensor } from '../../index.js';
import type { GgmlType } from '../../index.js';
import { RowReader, type StoredTensor } from '../../llm/files/stored-tensor.js';
import { compare, reference } from '../../reference/index.js';
import { withWeights } from '../model-source.js';
import { note } from '../progress.js';

type Weights = BlockQuantized | DenseWeights;

/** Float64 is slow, so errors are taken over this corner of the result. */
const CHECKED_ROWS = 4;
const CHECKED_OUTPUTS = 512;
/** A matrix with more rows is a vocabulary, which a model multiplies by one row at a time. */
const LARGEST_LAYER_ROWS = 30_000;

function firstRows(weights: Weights, rows: number): Weights {
  const cut = (value: unknown) =>
    ArrayBuffer.isView(value)
      ? (value as Uint8Array).subarray(0, ((value as Uint8Array).length / weights.rows) * rows)
      : value;
  return { ...Object.fromEntries(Object.entries(weights).map(([key, value]) => [key, cut(value)])), rows } as Weights;
}

function errorsOf(result: Tensor, weights: Weights, { m, n, k, activations }: Size): Errors {
  const [rows, outputs] = [Math.min(m, CHECKED_ROWS), Math.min(n, CHECKED_OUTPUTS)];
  const all = result.data;
  const got = Float32Array.from({ length: rows * outputs }, (_, i) => all[Math.floor(i / outputs) * n + (i % outputs)]);
  const [x, w] = [seededFloats(m * k).subarray(0, rows * k), firstRows(weights, outputs) as BlockQuantized];
  return {
    error: Math.sqrt(compare(got, reference.matmul(x, w)).nmse),
    kernelError: Math.sqrt(compare(got, reference.matmul(x, w, { activations })).nmse),
  };
}

/** Block types stay as they are. Floats are quantized as chosen, and by default also timed as they are. */
function formsOf(
  nk: Kernels,
  stored: Float32Array | BlockQuantized,
  { rows, cols }: StoredTensor,
  choices: Choices,
): Weights[] {
  if (!(stored instanceof Float32Array)) return [stored];
  return (choices.bits ?? (rows > LARGEST_LAYER_ROWS ? [4] : [4, 32])).flatMap((bits): Weights[] =>
    bits === 32
      ? [{ rows, cols, data: stored }]
      : (choices.blockSize ?? [32]).map((blockSize) => nk.quantizeBlocks(stored, { cols, bits, blockSize })),
  );
}

function casesOf(tensor: StoredTensor, weights: Weights, choices: Choices): BenchCase[] {
  const { bits = 32, blockSize = 32 } = weights as Partial<BlockQuantized>;
  const { uses } = WORKLOADS.matmul;
  return (choices.m ?? (tensor.rows > LARGEST_LAYER_ROWS ? [1] : DECODE_AND_PREFILL)).flatMap((m) =>
    (bits === 32 ? (['f32'] as const) : (choices.activations ?? ACTIVATIONS)).map((activations): BenchCase => {
      const size: Size = { m, n: tensor.rows, k: tensor.cols, bits, blockSize, activations };
      checkSize(size, uses);
      return {
        op: 'matmul',
        shape: describeSize(size, uses),
        tensor: `${tensor.name} (${tensor.type})`,
        prepare: (nk, keep) => prepareMatmul(nk, size, keep, weights),
        errorsOf: (result) => errorsOf(result as Tensor, weights, size),
      };
    }),
  );
}

export async function modelCases(nk: Kernels, source: string, choices: Choices): Promise<BenchCase[]> {
  if (choices.op?.some((op) => op !== 'matmul'))
    throw new Error('--model times matmul only, so --op can name no other');
  return withWeights(source, async (file) => {
    const cases: BenchCase[] = [];
    const seen = new Set<string>();
    for (const tensor of file.tensors) {
      const { name, type, shape, rows, cols, rowBytes } = tensor;
      const kind = rowBytes === undefined ? type : [type, rows, cols].join();
      if (shape.length !== 2 || rows < 2 || cols < 1 || seen.has(kind)) continue;
      seen.add(kind);
      if (rowBytes === undefined) {
        note(printable(`leaving out ${name} and others of the unsupported type ${type}`));
        continue;
      }
      const reader = new RowReader(nk);
      const read = await reader.read(tensor);
      const stored =
        'ggmlType' in read ? nk.importGgml(type as GgmlType, read.data, { rows, cols }) : reader.widen(read);
      cases.push(...formsOf(nk, stored, tensor, choices).flatMap((weights) => casesOf(tensor, weights, choices)));
    }
    if (cases.length === 0) throw new Error(`${source} holds no matrix of a supported type`);
    return cases;
  });
}
