// Which tensors of a weight file are matrices of weights, whatever the model's architecture.
import { holdsCodes, type StoredTensor } from '../formats/tensors/stored-tensor.js';
import type { MatMulNBitsNode } from '../formats/onnx/matmul-nbits.js';

/** How ONNX Runtime, GPTQ, AWQ, MLX, bitsandbytes and FP8 checkpoints name what belongs to quantized codes. */
const PARAMETER_NAME = /(^|[._/])(scales?|scale_inv|q?zeros|zero_points?|zp|biases|absmax|g_idx)$/i;

/** `leftOut` says, in a phrase for each kind, what looks like weights and is not among `matrices`. */
export function matricesOf(tensors: readonly StoredTensor[]): { matrices: StoredTensor[]; leftOut: string[] } {
  const codes = tensors.filter(holdsCodes);
  // MatMulNBits codes are [N, blocks, bytes], and their scales [N, blocks] under any name.
  const blockCounts = new Set(
    codes.filter(({ shape }) => shape.length === 3).map(({ shape }) => shape.slice(0, 2).join()),
  );
  const isParameter = ({ name, shape }: StoredTensor) => PARAMETER_NAME.test(name) || blockCounts.has(shape.join());
  const kindOf = (tensor: StoredTensor): string | undefined => {
    if (codes.length > 0 && isParameter(tensor)) return 'the scales and zero points of quantized weights';
    if (holdsCodes(tensor)) return `codes of type ${tensor.type}, whose layout no quantization_config describes`;
    return tensor.shape.length > 2 ? 'tensors of more than two dimensions' : undefined;
  };
  const candidates = tensors.filter(({ rows, cols }) => rows > 1 && cols > 0);
  const firstOfKind = new Map(candidates.toReversed().map((tensor) => [kindOf(tensor), tensor.name]));
  firstOfKind.delete(undefined);
  return {
    matrices: candidates.filter((tensor) => !kindOf(tensor)),
    leftOut: [...firstOfKind].map(([kind, name]) => `${kind}, such as ${name}`),
  };
}

export function describeNode({ bits, blockSize, zeroPoints, groupIndex }: MatMulNBitsNode): string {
  const parts = [`int${bits} block ${blockSize}`, zeroPoints && `${zeroPoints} zero points`, groupIndex && 'g_idx'];
  return parts.filter(Boolean).join(', ');
}
