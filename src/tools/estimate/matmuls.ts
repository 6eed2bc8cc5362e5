// The matmuls of a model, from its headers or its graph.
import type { Activations, WeightShape } from '../../core/index.js';
import type { Location } from '../../sources/locate.js';
import { readsAsFloats, storedShapeOf, type StoredTensor } from '../../formats/tensors/stored-tensor.js';
import { WeightFile } from '../../formats/tensors/weight-file.js';
import { openModel } from '../../llm/load/open.js';
import { SourceError } from '../../sources/source-error.js';
import type { MatMulNBitsNode } from '../../formats/onnx/matmul-nbits.js';
import { readOnnx } from '../../formats/onnx/open.js';
import { describeNode, matricesOf } from '../stored-matrices.js';
import { unknown, type Unknown } from './unknown.js';

export interface Matmul {
  name: string;
  /** N and K. */
  rows: number;
  cols: number;
  bias: boolean;
  /** The weights' format, in words. */
  format: string;
  shape: WeightShape | Unknown;
  activations: Activations;
  /** Set for an ONNX node. */
  node?: MatMulNBitsNode;
}

export interface ModelMatmuls {
  matmuls: Matmul[];
  /** Set where one pass through the model is not each of these once. */
  unknownTotal?: Unknown;
  notCounted: string;
}

function shapeOfNode({
  rows,
  cols,
  bits,
  blockSize,
  zeroPoints,
  groupIndex,
  halfScales,
  invalid,
}: MatMulNBitsNode): Matmul['shape'] {
  if (invalid) return unknown('invalid_metadata', invalid);
  if (zeroPoints === 'unknown') return unknown('missing_semantic_value', 'the zero points are computed at run time');
  return { rows, cols, bits, blockSize, halfScales, zeroPoints, groupIndex } as WeightShape;
}

const MULTIPLYING_OPERATOR = /MatMul|Gemm|Attention|MoE|Conv|Einsum/;

export async function onnxMatmuls(location: Location): Promise<ModelMatmuls> {
  const { nodes, otherOperators } = await readOnnx(location, true);
  const heavy = Object.entries(otherOperators)
    .filter(([op]) => MULTIPLYING_OPERATOR.test(op))
    .map(([op, count]) => `${count} ${op}`);
  const among = heavy.length > 0 ? `, among them ${heavy.join(', ')}` : '';
  if (nodes.length === 0)
    throw new Error(
      `${location.file!.name} has no MatMulNBits node and no matmul in QDQ form, only other operators${among}`,
    );
  const { within } = nodes.find((node) => node.within) ?? {};
  return {
    matmuls: nodes.map((node) => {
      const { name, rows, cols, bias, activations } = node;
      const fullName = node.within ? `${name} (in ${node.within})` : name;
      return {
        name: fullName,
        rows,
        cols,
        bias,
        format: describeNode(node),
        shape: shapeOfNode(node),
        activations,
        node,
      };
    }),
    unknownTotal: within
      ? unknown('missing_semantic_value', `the model does not say how often ${within} runs`)
      : undefined,
    notCounted: `all other operators${among}`,
  };
}

function matmulOf(name: string, tensor: StoredTensor, bias: boolean): Matmul {
  const { rows, cols, type, rowBytes } = tensor;
  const shape =
    rowBytes === undefined ? unknown('unsupported_route', `nibblekit does not read ${type}`) : storedShapeOf(tensor);
  return { name, rows, cols, bias, format: type, shape, activations: readsAsFloats(tensor) ? 'f32' : 'int8-block' };
}

/** Throws where the runner does not know the model. */
async function runnersMatmuls(location: Location): Promise<Matmul[]> {
  const { file, tensors } = await openModel(location);
  file.close();
  if (tensors.problems.length > 0) throw new Error(tensors.problems.join('; '));
  const vectors = new Set(tensors.vectors.map(({ info }) => info.name));
  return tensors.matrices
    .filter(({ info }) => info.group !== 'embedding')
    .map(({ info: { name }, tensor }) => matmulOf(name, tensor, vectors.has(`${name}_bias`)));
}

/** For GGUF and safetensors. Of a model that the runner does not know, it lists the stored matrices, with no total. */
export async function storedMatmuls(location: Location): Promise<ModelMatmuls> {
  const notCounted = "the embedding's look-up, attention, and the small operations";
  try {
    return { matmuls: await runnersMatmuls(location), notCounted };
  } catch (error) {
    if (error instanceof SourceError && !error.file.endsWith('config.json')) throw error;
    const file = await WeightFile.open(location);
    file.close();
    const names = new Set(file.tensors.map(({ name }) => name));
    const { matrices, leftOut } = matricesOf(file.tensors);
    if (matrices.length === 0) throw new Error(['the model holds no matrix', ...leftOut].join('; '), { cause: error });
    return {
      matmuls: matrices.map((tensor) =>
        matmulOf(tensor.name, tensor, names.has(tensor.name.replace(/(weight)?$/, 'bias'))),
      ),
      unknownTotal: unknown(
        'unsupported_operator',
        `which matrices a pass multiplies by is not known: ${(error as Error).message}`,
      ),
      notCounted: [notCounted, ...leftOut].join('; '),
    };
  }
}
