// The nominal FLOPs that ONNX Runtime's compute estimates (draft pull request 34211) give for MatMulNBits on a CPU. They
// leave out padding, the quantizing of activations, and work that is repeated for each tile.
import type { Shapes } from '../../core/index.js';

export interface NominalEstimate {
  route: 'unpacked' | 'packed float' | 'packed int8' | 'empty';
  core: number;
  bias: number;
  dequantization: number;
  total: number;
}

/** Undefined for what MatMulNBits cannot express. It packs only weights that are constants of the graph. */
export function onnxRuntimeEstimate(shape: Shapes['matmul'], isConstant = true): NominalEstimate | undefined {
  const { m, rows, cols, bits = 4, blockSize = 32, zeroPoints, activations } = shape;
  if (
    bits === 32 ||
    shape.offsets ||
    activations === 'int8-row' ||
    !Number.isInteger(Math.log2(blockSize)) ||
    blockSize > 256
  ) {
    return undefined;
  }
  const estimate = (route: NominalEstimate['route'], core: number, dequantization: number) => {
    const bias = shape.bias ? m * rows : 0;
    return { route, core, bias, dequantization, total: core + bias + dequantization };
  };
  const blocks = Math.ceil(cols / blockSize);
  const canPack = isConstant && zeroPoints !== 'float' && !shape.groupIndex;
  if (m * rows === 0) return estimate('empty', 0, 0);
  if (canPack && activations === 'int8-block' && bits > 2) return estimate('packed int8', 0, 5 * m * rows * blocks);
  if (canPack && bits === 4) return estimate('packed float', 2 * m * rows * cols, 2 * rows * blocks * blockSize);
  return estimate('unpacked', 2 * m * rows * cols, 2 * rows * cols);
}
