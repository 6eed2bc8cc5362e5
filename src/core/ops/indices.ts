import { checkInteger, outOfRange, wrongType } from '../../common/arguments.js';
import { indexCheckRecord, Kernel } from '../../generated/kernels.js';
import { elementTypeOf, type Operand, operand } from '../runtime/operand.js';
import type { Runtime } from '../runtime/runtime.js';
import { checkAttached, ResidentTensor, type Tensor } from '../runtime/tensor.js';

export type Indices = ArrayLike<number> | Tensor<'i32'>;

export function checkEachIndex(name: string, values: ArrayLike<number>, limit: number): void {
  for (let i = 0; i < values.length; i++) {
    const index = values[i];
    if (!Number.isInteger(index) || index < 0 || index >= limit) checkInteger(`${name}[${i}]`, index, 0, limit - 1);
  }
}

/** Integers in [0, limit), as an i32 operand. In a plan they are known only when the call runs: see `readIndices`. */
export function checkIndices(runtime: Runtime, name: string, indices: Indices, limit: number): Operand {
  if (indices instanceof ResidentTensor || runtime.recording) {
    const checked = operand(runtime, name, indices, 'i32');
    if (!runtime.recording) checkEachIndex(name, (indices as Tensor<'i32'>).data, limit);
    return checked;
  }
  if (typeof indices !== 'object' || !Number.isInteger(indices?.length))
    throw wrongType(name, 'an array of integers', indices);
  const values = indices as ArrayLike<number>;
  if (ArrayBuffer.isView(values)) checkAttached(name, values as Int32Array);
  checkEachIndex(name, values, limit);
  return operand(runtime, name, elementTypeOf(values) === 'i32' ? values : Int32Array.from(values), 'i32');
}

/** The address of the indices. In a plan they get a command that refuses any from `limit` on. */
export function readIndices(runtime: Runtime, indices: Operand, limit: number): number {
  const address = runtime.read(indices);
  if (runtime.recording) {
    const job = indexCheckRecord({ indices: address, limit, refusal: runtime.refusal });
    runtime.share(Kernel.checkIndices, job, indices.length, 0);
  }
  return address;
}

export const wrongIndex = (runtime: Runtime, indices: Operand, limit: number, item: number): RangeError =>
  outOfRange(`${indices.name}[${item}]`, `an integer from 0 to ${limit - 1}`, indices.view(runtime)[item]);
