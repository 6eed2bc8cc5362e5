// Matmul cases on a model's own weights: the first matrix, or ONNX node, of each shape and type.
import { ACTIVATIONS, type Choices } from '../../bench/choices.js';
import { type BenchCase, checkSize, DECODE_AND_PREFILL, describeSize, type Errors } from '../../bench/plan.js';
import { prepareMatmul, seededFloats, type Size, WORKLOADS } from '../../bench/workloads.js';
import { printable } from '../../common/table.js';
import type { Activations, BlockQuantized, DenseWeights, Kernels, Tensor } from '../../index.js';
import { RowReader, type StoredTensor } from '../../llm/files/stored-tensor.js';
import type { Location } from '../../llm/files/locate.js';
import { WeightFile } from '../../llm/files/weight-file.js';
import { importMatMulNBits, obstacleOf } from '../../llm/onnx/matmul-nbits.js';
import { isOnnx, readOnnx } from '../../llm/onnx/open.js';
import { compare, reference } from '../../reference/index.js';
import { withModelFiles } from '../model-source.js';
import { describeNode, matricesOf } from '../stored-matrices.js';
import { note } from '../progress.js';

type Weights = BlockQuantized | DenseWeights;

interface Layer {
  label: string;
  weights: Weights;
  bias?: Float32Array;
  /** The forms of activations to time. */
  forms: readonly Activations[];
}

/** Float64 is slow, so errors are taken over this corner of the result. */
const CHECKED_ROWS = 4;
const CHECKED_OUTPUTS = 512;
/** A matrix with more rows is a vocabulary, which a model multiplies by one row at a time. */
const LARGEST_LAYER_ROWS = 30_000;

function firstRows(weights: Weights, rows: number): Weights {
  const cut = (key: string, value: unknown) =>
    ArrayBuffer.isView(value) && key !== 'groupIndex'
      ? (value as Uint8Array).subarray(0, ((value as Uint8Array).length / weights.rows) * rows)
      : value;
  return {
    ...Object.fromEntries(Object.entries(weights).map(([key, value]) => [key, cut(key, value)])),
    rows,
  } as Weights;
}

function errorsOf(result: Tensor, { weights, bias: wholeBias }: Layer, { m, n, k, activations }: Size): Errors {
  const [rows, outputs] = [Math.min(m, CHECKED_ROWS), Math.min(n, CHECKED_OUTPUTS)];
  const all = result.data;
  const got = Float32Array.from({ length: rows * outputs }, (_, i) => all[Math.floor(i / outputs) * n + (i % outputs)]);
  const [x, w] = [seededFloats(m * k).subarray(0, rows * k), firstRows(weights, outputs) as BlockQuantized];
  const bias = wholeBias?.subarray(0, outputs);
  return {
    error: Math.sqrt(compare(got, reference.matmul(x, w, { bias })).nmse),
    kernelError: Math.sqrt(compare(got, reference.matmul(x, w, { activations, bias })).nmse),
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

function casesOf(layer: Layer, choices: Choices): BenchCase[] {
  const { label, weights, bias, forms } = layer;
  const { rows: n, cols: k, bits = 32, blockSize = 32 } = weights as BlockQuantized;
  const { uses } = WORKLOADS.matmul;
  return (choices.m ?? (n > LARGEST_LAYER_ROWS ? [1] : DECODE_AND_PREFILL)).flatMap((m) =>
    forms.map((activations): BenchCase => {
      const size: Size = { m, n, k, bits, blockSize, activations };
      checkSize(size, uses);
      return {
        op: 'matmul',
        shape: describeSize(size, uses),
        tensor: label,
        prepare: (nk, keep) => prepareMatmul(nk, size, keep, weights, bias),
        errorsOf: (result) => errorsOf(result as Tensor, layer, size),
      };
    }),
  );
}

const leaveOut = (what: string): void => note(printable(`leaving out ${what}`));

function firstOfEach<T>(items: readonly T[], kindOf: (item: T) => unknown[]): T[] {
  const kinds = items.map((item) => kindOf(item).join());
  return items.filter((_, i) => kinds.indexOf(kinds[i]) === i);
}

async function storedLayers(nk: Kernels, location: Location, choices: Choices): Promise<Layer[]> {
  const file = await WeightFile.open(location);
  try {
    const { matrices, leftOut } = matricesOf(file.tensors);
    leftOut.forEach(leaveOut);
    const layers: Layer[] = [];
    for (const tensor of firstOfEach(matrices, ({ type, rows, cols, rowBytes }) =>
      rowBytes ? [type, rows, cols] : [type],
    )) {
      const { name, type, rowBytes } = tensor;
      if (rowBytes === undefined) {
        leaveOut(`${name} and others of the unsupported type ${type}`);
        continue;
      }
      for (const weights of formsOf(nk, await new RowReader(nk).read(tensor), tensor, choices)) {
        const forms = 'bits' in weights ? (choices.activations ?? ACTIVATIONS) : (['f32'] as const);
        layers.push({ label: `${name} (${type})`, weights, forms });
      }
    }
    return layers;
  } finally {
    file.close();
  }
}

/** Each with its bias, and by default with the activations that it asks for. */
async function onnxLayers(location: Location, choices: Choices): Promise<Layer[]> {
  const { nodes } = await readOnnx(location);
  if (nodes.length === 0) throw new Error(`${location.file!.name} has no MatMulNBits node`);
  for (const node of firstOfEach(nodes.filter(obstacleOf), (node) => [obstacleOf(node)])) {
    leaveOut(`${node.name} and any like it: ${obstacleOf(node)}`);
  }
  const usable = nodes.filter((node) => !obstacleOf(node));
  const layers: Layer[] = [];
  for (const node of firstOfEach(usable, (node) => [
    describeNode(node),
    node.rows,
    node.cols,
    node.bias,
    node.activations,
  ])) {
    const { weights, bias, activations } = await importMatMulNBits(node);
    const forms = (!node.groupIndex && choices.activations) || [activations];
    layers.push({ label: `${node.name} (${describeNode(node)})`, weights, bias, forms });
  }
  return layers;
}

export async function modelCases(nk: Kernels, source: string, choices: Choices): Promise<BenchCase[]> {
  if (choices.op?.some((op) => op !== 'matmul'))
    throw new Error('--model times matmul only, so --op can name no other');
  const layers = await withModelFiles(source, (location) =>
    isOnnx(location) ? onnxLayers(location, choices) : storedLayers(nk, location, choices),
  );
  if (layers.length === 0) throw new Error(`${source} holds no matrix of a supported type`);
  return layers.flatMap((layer) => casesOf(layer, choices));
}
