import { checkInteger, wrongType } from '../../common/arguments.js';
import { elementTypeOf, type Operand, operand } from '../runtime/operand.js';
import type { Runtime } from '../runtime/runtime.js';
import { checkAttached, ResidentTensor, type Tensor } from '../runtime/tensor.js';

export type Indices = ArrayLike<number> | Tensor<'i32'>;

/** Integers in [0, limit), as an i32 operand. */
export function checkIndices(runtime: Runtime, name: string, indices: Indices, limit: number): Operand {
  if (typeof indices !== 'object' || !Number.isInteger(indices?.length))
    throw wrongType(name, 'an array of integers', indices);
  const given = indices instanceof ResidentTensor || elementTypeOf(indices) === 'i32';
  const checked = given ? operand(runtime, name, indices, 'i32') : undefined;
  const values = indices instanceof ResidentTensor ? (indices.data as Int32Array) : (indices as ArrayLike<number>);
  if (ArrayBuffer.isView(values)) checkAttached(name, values as Int32Array);
  for (let i = 0; i < values.length; i++) {
    const index = values[i];
    if (!Number.isInteger(index) || index < 0 || index >= limit) checkInteger(`${name}[${i}]`, index, 0, limit - 1);
  }
  return checked ?? operand(runtime, name, Int32Array.from(values), 'i32');
}
