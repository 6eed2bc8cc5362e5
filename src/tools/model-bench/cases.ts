// Matmul cases on a model's own weights: the first matrix, or ONNX node, of each shape and type.
import { ACTIVATIONS, type Choices } from '../bench/choices.js';
import { type BenchCase, checkSize, DECODE_AND_PREFILL, describeSize } from '../bench/plan.js';
import { prepareMatmul, type Size, WORKLOADS } from '../bench/workloads.js';
import { type Activations, ggmlBlock, type Kernels, type Tensor } from '../../core/index.js';
import type { Location } from '../../sources/locate.js';
import { RowReader, type StoredRows } from '../../formats/tensors/stored-tensor.js';
import { WeightFile } from '../../formats/tensors/weight-file.js';
import { importMatMulNBits, obstacleOf } from '../../formats/onnx/matmul-nbits.js';
import { isOnnx, readOnnx } from '../../formats/onnx/open.js';
import { describeNode, matricesOf } from '../stored-matrices.js';
import { errorsOf, type Weights } from './errors.js';

interface Layer {
  label: string;
  weights: Weights;
  bias?: Float32Array;
  /** The forms of activations to time. */
  forms: readonly Activations[];
}

/** Hears of weights that cannot be timed. */
type LeaveOut = (what: string) => void;

/** A matrix with more rows is a vocabulary, which a model multiplies by one row at a time. */
const LARGEST_LAYER_ROWS = 30_000;

/** Block types stay as they are. Floats are quantized as chosen, and by default also timed as they are stored. */
function formsOf(nk: Kernels, stored: StoredRows, choices: Choices): Weights[] {
  if ('ggmlType' in stored || 'scales' in stored) return [stored];
  const { rows, cols } = stored;
  const data = new RowReader(nk).widen(stored);
  const chosen = (choices.bits ?? ([4] as const)).flatMap((bits): Weights[] =>
    bits === 32
      ? [{ rows, cols, data }]
      : (choices.blockSize ?? [32]).map((blockSize) => nk.quantizeBlocks(data, { cols, bits, blockSize })),
  );
  return choices.bits || rows > LARGEST_LAYER_ROWS ? chosen : [...chosen, stored];
}

/** The bits of a code, or 32 for any dense weights, and the weights that share a scale. */
function blocksOf(weights: Weights): Pick<Size, 'bits' | 'blockSize'> {
  if ('ggmlType' in weights) return ggmlBlock(weights.ggmlType) as Pick<Size, 'bits' | 'blockSize'>;
  return 'scales' in weights ? weights : { bits: 32, blockSize: 32 };
}

function casesOf(nk: Kernels, { label, weights, bias, forms }: Layer, choices: Choices): BenchCase[] {
  const { rows: n, cols: k } = weights;
  const { bits, blockSize } = blocksOf(weights);
  const { uses } = WORKLOADS.matmul;
  return (choices.m ?? (n > LARGEST_LAYER_ROWS ? [1] : DECODE_AND_PREFILL)).flatMap((m) =>
    forms.map((activations): BenchCase => {
      const size: Size = { m, n, k, bits, blockSize, activations };
      checkSize(size, uses);
      return {
        op: 'matmul',
        shape: describeSize(size, uses) + ('type' in weights ? ` ${weights.type}` : ''),
        tensor: label,
        prepare: (kernels, keep) => prepareMatmul(kernels, size, keep, weights, bias),
        errorsOf: (result) => errorsOf(nk, result as Tensor, size, weights, bias),
      };
    }),
  );
}

function firstOfEach<T>(items: readonly T[], kindOf: (item: T) => unknown[]): T[] {
  const kinds = items.map((item) => kindOf(item).join());
  return items.filter((_, i) => kinds.indexOf(kinds[i]) === i);
}

async function storedLayers(nk: Kernels, location: Location, choices: Choices, leaveOut: LeaveOut): Promise<Layer[]> {
  const file = await WeightFile.open(location);
  try {
    const { matrices, leftOut } = matricesOf(file.tensors);
    for (const what of leftOut) leaveOut(what);
    const layers: Layer[] = [];
    for (const tensor of firstOfEach(matrices, ({ type, rows, cols, rowBytes }) =>
      rowBytes ? [type, rows, cols] : [type],
    )) {
      const { name, type, rowBytes } = tensor;
      if (rowBytes === undefined) {
        leaveOut(`${name} and others of the unsupported type ${type}`);
        continue;
      }
      for (const weights of formsOf(nk, await new RowReader(nk).read(tensor), choices)) {
        const forms = blocksOf(weights).bits < 32 ? (choices.activations ?? ACTIVATIONS) : (['f32'] as const);
        layers.push({ label: `${name} (${type})`, weights, forms });
      }
    }
    return layers;
  } finally {
    file.close();
  }
}

/** Each with its bias, and by default with the activations that it asks for. */
async function onnxLayers(location: Location, choices: Choices, leaveOut: LeaveOut): Promise<Layer[]> {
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

export async function modelCases(
  nk: Kernels,
  location: Location,
  choices: Choices,
  leaveOut: LeaveOut,
): Promise<BenchCase[]> {
  const layers = await (isOnnx(location)
    ? onnxLayers(location, choices, leaveOut)
    : storedLayers(nk, location, choices, leaveOut));
  return layers.flatMap((layer) => casesOf(nk, layer, choices));
}
