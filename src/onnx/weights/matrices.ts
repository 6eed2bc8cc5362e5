// Finds the constant matrices of a graph, and says how each becomes weights for `pack`. Nothing is read here.
import type { Activations, PackedMatrix } from '../../core/index.js';
import { MAX_BLOCK_SIZE } from '../../encodings/block-quantized.js';
import { describeNode, obstacleOf } from '../../formats/onnx/matmul-nbits.js';
import type { NodeProto, TensorProto } from '../../formats/onnx/proto.js';
import { numbersOf } from '../graph/constants.js';
import type { Edge } from '../graph/graph.js';
import type { Linear } from '../operators/products.js';
import { reshapedDims } from '../operators/shapes.js';
import { countOf, isFloat, sameItems, typeOfCode } from '../types.js';

/** Floats, MatMulNBits' blocks, or an integer tensor with the scales and zero points of DequantizeLinear. */
export type Encoding =
  | { kind: 'dense' }
  | {
      kind: 'blocks';
      bits: number;
      blockSize: number;
      scales: TensorProto;
      zeroPoints?: TensorProto;
      groupIndex?: TensorProto;
    }
  | { kind: 'linear'; scales: TensorProto; zeroPoints?: TensorProto; blockSize: number };

/** A row is an output of a product, or an entry of a table. */
export interface Matrix {
  rows: number;
  cols: number;
  data: TensorProto;
  /** Whether `data` is [cols, rows]. */
  isTransposed: boolean;
  encoding: Encoding;
  packed?: PackedMatrix;
}

/** A constant, which may have been reshaped. */
function constantOf(edge: Edge | undefined): { tensor: TensorProto; dims: number[] } | undefined {
  if (edge?.constant) return edge.type ? { tensor: edge.constant, dims: edge.constant.dims } : undefined;
  if (edge?.producer?.op !== 'Reshape') return undefined;
  const { inputs, attributes } = edge.producer;
  const [source, wanted] = [constantOf(inputs[0]), numbersOf(inputs[1])];
  const dims = source && wanted && reshapedDims(source.dims, wanted, !!attributes.allowzero);
  return dims && { tensor: source.tensor, dims };
}

/** The matrix that an edge is the transpose of. */
function untransposed({ producer }: Edge): Edge | undefined {
  const swaps = producer?.op === 'Transpose' && sameItems((producer.attributes.perm as number[]) ?? [1, 0], [1, 0]);
  return swaps ? producer.inputs[0] : undefined;
}

const CODE_TYPES = ['int4', 'uint4', 'int8', 'uint8'];

export class Matrices {
  private readonly known = new Map<TensorProto, Matrix[]>();

  /** `activations` replaces the form that each node asks for. */
  constructor(private readonly activations: Activations | undefined) {}

  activationsOf({ encoding }: Matrix, own: Linear['activations']): Linear['activations'] {
    return encoding.kind === 'dense' ? 'f32' : (this.activations ?? own);
  }

  /** The matrix that an edge holds, or its transpose, if it comes from constants in a way that `pack` can follow. */
  ofEdge(edge: Edge, isTransposed: boolean): Matrix | undefined {
    const found = constantOf(edge);
    if (found) return isFloat(edge.type) ? this.matrix(found, isTransposed, { kind: 'dense' }) : undefined;
    if (!edge.producer || !isFloat(edge.type)) return undefined;
    const { op, inputs, attributes } = edge.producer;
    if (op === 'Cast' && inputs[0]!.type === 'float16') return this.ofEdge(inputs[0]!, isTransposed);
    if (untransposed(edge)) return this.ofEdge(inputs[0]!, !isTransposed);
    if (op !== 'DequantizeLinear') return undefined;
    return this.ofCodes(inputs, isTransposed, attributes.axis as number, attributes.block_size as number);
  }

  /** The inputs and attributes are DequantizeLinear's. No scale may be shared between rows, unless all are. */
  ofCodes(inputs: (Edge | undefined)[], isTransposed: boolean, axis: number, blockSize: number): Matrix | undefined {
    const transposed = blockSize ? undefined : untransposed(inputs[0]!);
    if (transposed) return this.ofCodes(inputs.with(0, transposed), !isTransposed, (axis + 3) % 2, 0);
    const [codes, scales, zeroPoints] = [0, 1, 2].map((i) => constantOf(inputs[i]));
    if (codes?.dims.length !== 2 || !scales || !zeroPoints !== !inputs[2] || !isFloat(inputs[1]!.type))
      return undefined;
    if (!CODE_TYPES.includes(inputs[0]!.type) || (zeroPoints && inputs[2]!.type !== inputs[0]!.type)) return undefined;
    const [rowAxis, colAxis] = isTransposed ? [1, 0] : [0, 1];
    const [rows, cols] = [codes.dims[rowAxis], codes.dims[colAxis]];
    const isAlong = (wanted: number) => axis === wanted || axis === wanted - 2;
    const fits = ({ dims }: { dims: number[] }) =>
      blockSize
        ? isAlong(colAxis) && sameItems(dims, codes.dims.with(colAxis, Math.ceil(cols / blockSize)))
        : dims.length < 2 && (countOf(dims) === 1 || (isAlong(rowAxis) && dims[0] === rows));
    const size = blockSize > 0 && blockSize < cols ? blockSize : Math.ceil(cols / 16) * 16;
    if (!fits(scales) || (zeroPoints && !fits(zeroPoints)) || size % 16 !== 0 || size > MAX_BLOCK_SIZE)
      return undefined;
    return this.matrix(codes, isTransposed, {
      kind: 'linear',
      scales: scales.tensor,
      zeroPoints: zeroPoints?.tensor,
      blockSize: size,
    });
  }

  /** Gives the reason where there is none. */
  ofMatMulNBits(proto: NodeProto, inputs: (Edge | undefined)[]) {
    const tensors = inputs.map((edge) => constantOf(edge)?.tensor);
    const node = describeNode(proto, undefined, (name) => tensors[proto.inputs.indexOf(name)]);
    const obstacle = obstacleOf(node);
    if (obstacle) return `inputs that we cannot pack: ${obstacle}`;
    const [{ rows, cols, bits, blockSize, activations }, [, data, scales, zeroPoints, groupIndex]] = [node, tensors];
    const encoding = { kind: 'blocks', bits, blockSize, scales: scales!, zeroPoints, groupIndex } as const;
    return { matrix: this.shared({ rows, cols, data: data!, isTransposed: false, encoding }), activations };
  }

  /** The inputs are GatherBlockQuantized's. Its bytes are those of MatMulNBits, so a tied head shares them. */
  ofQuantizedTable([table, , ...rest]: (Edge | undefined)[], bits: number, blockSize: number): Matrix | undefined {
    if (table!.type !== 'uint8') return this.ofCodes([table, ...rest], false, 1, blockSize);
    const [data, scales, zeroPoints] = [table, rest[0], rest[1]].map(constantOf);
    if (data?.dims.length !== 2 || !scales || !zeroPoints !== !rest[1] || !isFloat(rest[0]!.type)) return undefined;
    const [rows, cols] = [data.dims[0], (data.dims[1] * 8) / bits];
    const blocks = cols / blockSize;
    const hasZeros =
      !zeroPoints ||
      (typeOfCode(zeroPoints.tensor.type) === 'uint8' &&
        countOf(zeroPoints.dims) === rows * Math.ceil((blocks * bits) / 8));
    if (!Number.isInteger(blocks) || blockSize % 16 !== 0 || countOf(scales.dims) !== rows * blocks || !hasZeros)
      return undefined;
    const encoding = {
      kind: 'blocks',
      bits,
      blockSize,
      scales: scales.tensor,
      zeroPoints: zeroPoints?.tensor,
      groupIndex: undefined,
    } as const;
    return this.shared({ rows, cols, data: data.tensor, isTransposed: false, encoding });
  }

  private matrix({ tensor, dims }: { tensor: TensorProto; dims: number[] }, isTransposed: boolean, encoding: Encoding) {
    if (dims.length !== 2 || countOf(dims) === 0) return undefined;
    const [rows, cols] = isTransposed ? dims.toReversed() : dims;
    return this.shared({ rows, cols, data: tensor, isTransposed, encoding });
  }

  /** Nodes that read the same tensors in the same way get one matrix. */
  private shared(matrix: Matrix): Matrix {
    const traitsOf = ({ rows, cols, isTransposed, encoding }: Matrix) => [
      rows,
      cols,
      isTransposed,
      ...(Object.values(encoding) as unknown[]),
    ];
    const others = this.known.get(matrix.data) ?? [];
    const twin = others.find((other) => sameItems(traitsOf(other), traitsOf(matrix)));
    if (!twin) this.known.set(matrix.data, [...others, matrix]);
    return twin ?? matrix;
  }
}
