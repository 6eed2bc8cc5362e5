// A com.microsoft.MatMulNBits node: Y = A · dequantized(B)ᵀ + bias, with the inputs below.
import { wrongType } from '../../common/arguments.js';
import {
  type BlockShape,
  blocksPerRow,
  checkBlockQuantized,
  checkBlockShape,
  codeBytesPerRow,
  zeroPointBytesPerRow,
} from '../../encodings/block-quantized.js';
import type { BlockQuantized } from '../../core/index.js';
import { lengthOf, typeNameOf, type Constants, type TypeName } from './constants.js';
import type { NodeProto, TensorProto } from './proto.js';

const INPUTS = ['A', 'B', 'scales', 'zero_points', 'g_idx', 'bias'] as const;
type Input = (typeof INPUTS)[number];

const FLOATS: TypeName[] = ['f32', 'f16', 'bf16'];
const INT8_ACCURACY_LEVEL = 4;

export interface MatMulNBitsNode {
  /** The node's name, or else its output's. */
  name: string;
  /** The branch, loop or function that holds it, which may run any number of times. */
  within?: string;
  /** The attributes N, K, bits, block_size and accuracy_level. One that the node lacks, and must have, is NaN. */
  rows: number;
  cols: number;
  bits: number;
  blockSize: number;
  accuracyLevel: number;
  /** 'unknown' where they are computed at run time. */
  zeroPoints?: 'packed' | 'float' | 'unknown';
  halfScales: boolean;
  groupIndex: boolean;
  bias: boolean;
  /** Whether B is a constant. */
  constantWeights: boolean;
  /** How `matmul` must treat its input to compute what ONNX Runtime's CPU kernel does. */
  activations: 'f32' | 'int8-block';
  /** What is wrong with its attributes, or with the types and sizes of its inputs. */
  invalid?: string;
}

export interface ImportedMatMul {
  weights: BlockQuantized;
  activations: MatMulNBitsNode['activations'];
  bias?: Float32Array;
}

/** The constant inputs of a node, and why it cannot be imported if it cannot. */
interface Contents {
  tensors: Partial<Record<Input, TensorProto>>;
  constants?: Constants;
  obstacle?: string;
}

const contentsOf = new WeakMap<MatMulNBitsNode, Contents>();

function checkInputs(shape: BlockShape, tensors: Contents['tensors']): void {
  const { rows, cols, blockSize } = shape;
  const check = (input: Input, types: TypeName[], ...lengths: number[]) => {
    const tensor = tensors[input];
    if (!tensor) return;
    const type = typeNameOf(tensor);
    if (!type || !types.includes(type))
      throw new Error(`${input} must be ${types.join(' or ')}, got ${type ?? `type ${tensor.type}`}`);
    if (!lengths.includes(lengthOf(tensor))) {
      throw new Error(`${input} must have ${lengths[0]} elements, got [${tensor.dims.join(', ')}]`);
    }
  };
  const blocks = blocksPerRow(shape);
  const isPacked = tensors.zero_points && typeNameOf(tensors.zero_points) === 'u8';
  check('B', ['u8'], rows * codeBytesPerRow(shape));
  check('scales', FLOATS, rows * blocks);
  check('zero_points', ['u8', ...FLOATS], rows * (isPacked ? zeroPointBytesPerRow(shape) : blocks));
  check('g_idx', ['i32'], cols, blocks * blockSize);
  check('bias', FLOATS, rows);
}

/** `constantOf` finds a value's tensor, in the node's graph or one around it. Only importing the node needs `constants`. */
export function describeNode(
  proto: NodeProto,
  within: string | undefined,
  constantOf: (name: string) => TensorProto | undefined,
  constants?: Constants,
): MatMulNBitsNode {
  const attribute = (name: string, fallback: number) => {
    const found = proto.attributes.find((candidate) => candidate.name === name);
    return found ? (found.integer ?? NaN) : fallback;
  };
  const nameOf = (input: Input) => proto.inputs[INPUTS.indexOf(input)];
  const given = INPUTS.slice(1).filter(nameOf);
  const tensors: Contents['tensors'] = Object.fromEntries(given.map((input) => [input, constantOf(nameOf(input))]));

  const zeroPointType = tensors.zero_points && (typeNameOf(tensors.zero_points) === 'u8' ? 'packed' : 'float');
  const zeroPoints = given.includes('zero_points') ? (zeroPointType ?? 'unknown') : undefined;
  const [accuracyLevel, groupIndex] = [attribute('accuracy_level', 0), given.includes('g_idx')];
  // The level only permits int8, and ONNX Runtime keeps floats for what its integer kernels cannot take.
  const takesInt8 = accuracyLevel === INT8_ACCURACY_LEVEL && !groupIndex && zeroPoints !== 'float';
  const node: MatMulNBitsNode = {
    name: proto.name || proto.outputs[0] || 'MatMulNBits',
    within,
    rows: attribute('N', NaN),
    cols: attribute('K', NaN),
    bits: attribute('bits', 4),
    blockSize: attribute('block_size', NaN),
    accuracyLevel,
    zeroPoints,
    halfScales: tensors.scales !== undefined && typeNameOf(tensors.scales) === 'f16',
    groupIndex,
    bias: given.includes('bias'),
    constantWeights: tensors.B !== undefined,
    activations: takesInt8 ? 'int8-block' : 'f32',
  };
  try {
    if (!given.includes('B') || !given.includes('scales')) throw new Error('it lacks the input B or scales');
    checkBlockShape('', node as BlockShape);
    checkInputs(node as BlockShape, tensors);
  } catch (error) {
    const names = { rows: 'N', cols: 'K', blockSize: 'block_size' };
    const { message } = error as Error;
    node.invalid = message
      .replace(/^(rows|cols|blockSize)/, (key) => names[key as keyof typeof names])
      .replace('NaN', 'none');
  }
  const computed = given.find((input) => !tensors[input]);
  const obstacle =
    attribute('weight_prepacked', 0) !== 0
      ? 'its weights are prepacked for a GPU'
      : computed && `its input ${computed} is computed at run time`;
  contentsOf.set(node, { tensors, constants, obstacle: node.invalid ?? obstacle });
  return node;
}

/** Why `importMatMulNBits` would refuse the node, as far as that shows without its data. */
export const obstacleOf = (node: MatMulNBitsNode): string | undefined => contentsOf.get(node)!.obstacle;

/** Opens the data files that the node needs, for a cache to keep. */
export async function openDataFiles(node: MatMulNBitsNode): Promise<void> {
  const { tensors, constants } = contentsOf.get(node)!;
  for (const tensor of Object.values(tensors)) if (tensor?.external) await constants!.open(tensor);
}

/** Reads a node's constants: `nk.matmul(x, nk.pack(weights), { activations, bias })` then computes it. */
export async function importMatMulNBits(node: MatMulNBitsNode): Promise<ImportedMatMul> {
  const contents = contentsOf.get(node);
  if (!contents) throw wrongType('node', 'one of the nodes that openOnnx gave', node);
  const { tensors, constants, obstacle } = contents as Required<Contents>;
  if (obstacle) throw new Error(`cannot import the node ${node.name}: ${obstacle}`);
  const { rows, cols, bits, blockSize, activations } = node;
  const { B, scales, zero_points: zeroPoints, g_idx: groupIndex, bias } = tensors;
  const weights = {
    ...{ rows, cols, bits, blockSize },
    data: await constants.elements(B!),
    scales: await (node.halfScales ? constants.elements(scales!) : constants.floats(scales!)),
    ...(zeroPoints && {
      zeroPoints: await (node.zeroPoints === 'packed' ? constants.elements(zeroPoints) : constants.floats(zeroPoints)),
    }),
    ...(groupIndex && { groupIndex: await constants.elements(groupIndex) }),
  } as BlockQuantized;
  checkBlockQuantized(node.name, weights);
  return { weights, activations, bias: bias && (await constants.floats(bias)) };
}
