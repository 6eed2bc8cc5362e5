// Weights that are stored as [cols, rows], as GPT-2's and those of ONNX's MatMul are.
import { ARRAY_CLASSES, ELEMENT_BYTES } from '../runtime/elements.js';
import type { Operand } from '../runtime/operand.js';
import type { Runtime } from '../runtime/runtime.js';

/** The address of `count` rows of a matrix of `rows`, from `first` on, one row after another. */
export function stageRows(
  runtime: Runtime,
  matrix: Operand,
  transposed: boolean,
  rows: number,
  first: number,
  count: number,
): number {
  if (!transposed) return runtime.read(matrix.rows(rows, first, count));
  const cols = matrix.length / rows;
  const address = runtime.scratch(count * cols * ELEMENT_BYTES[matrix.type]);
  const [from, to] = [matrix.view(runtime), new ARRAY_CLASSES[matrix.type](runtime.heap.buffer, address, count * cols)];
  for (let col = 0; col < cols; col++) {
    for (let row = 0, at = col * rows + first; row < count; row++) to[row * cols + col] = from[at + row];
  }
  return address;
}
