// A matmul in QDQ form: DequantizeLinear of constant codes in blocks along K, and then MatMul.
import { checkBlockSize } from '../../encodings/block-quantized.js';
import { typeNameOf } from './constants.js';
import type { MatMulNBitsNode } from './matmul-nbits.js';
import type { NodeProto, TensorProto } from './proto.js';

/** By TensorProto.DataType. */
const CODES: Record<number, { bits: number; isSigned: boolean } | undefined> = {
  2: { bits: 8, isSigned: false },
  3: { bits: 8, isSigned: true },
  21: { bits: 4, isSigned: false },
  22: { bits: 4, isSigned: true },
};

const integerOf = ({ attributes }: NodeProto, name: string, fallback: number): number =>
  attributes.find((attribute) => attribute.name === name)?.integer ?? fallback;

/** The MatMulNBits node that computes the same as `product`, if `dequantize` makes its weights in that form. */
export function describeQdq(
  product: NodeProto,
  dequantize: NodeProto,
  within: string | undefined,
  constantOf: (name: string) => TensorProto | undefined,
): MatMulNBitsNode | undefined {
  const [codes, scales] = dequantize.inputs.map(constantOf);
  const coding = codes?.dims.length === 2 ? CODES[codes.type] : undefined;
  if (!codes || !coding || !scales) return undefined;
  const colAxis = product.op === 'Gemm' ? integerOf(product, 'transB', 0) : 0;
  const [rows, cols] = [codes.dims[1 - colAxis], codes.dims[colAxis]];
  const [isAlongCols, givenSize] = [
    (integerOf(dequantize, 'axis', 1) + 2) % 2 === colAxis,
    integerOf(dequantize, 'block_size', 0),
  ];
  const isPerTensor = scales.dims.every((size) => size === 1);
  if (!isPerTensor && isAlongCols !== givenSize > 0) return undefined;

  const node: MatMulNBitsNode = {
    name: product.name || product.outputs[0],
    ...{ within, rows, cols, bits: coding.bits, accuracyLevel: 0, activations: 'f32' },
    blockSize: givenSize > 0 && givenSize < cols ? givenSize : Math.ceil(cols / 16) * 16,
    // Signed codes with no zero point are centred, as those of MatMulNBits are.
    zeroPoints: dequantize.inputs[2] || !coding.isSigned ? 'packed' : undefined,
    halfScales: typeNameOf(scales) === 'f16',
    ...{ groupIndex: false, bias: !!product.inputs[2], constantWeights: true },
  };
  try {
    checkBlockSize('block_size', node.blockSize);
  } catch (error) {
    node.invalid = (error as Error).message;
  }
  return node;
}
