import { checkChoice, checkInteger, checkOptions, tagOf, wrongType } from '../../common/arguments.js';
import { Allocation, checkNotRecording } from '../runtime/allocation.js';
import { ELEMENT_BYTES, ELEMENT_TYPES, type ElementType } from '../runtime/elements.js';
import { elementTypeOf, operand, plainOperand } from '../runtime/operand.js';
import type { Runtime } from '../runtime/runtime.js';
import { ResidentTensor } from '../runtime/tensor.js';

export function tensor(runtime: Runtime, source: unknown, options: { type?: ElementType } = {}): ResidentTensor {
  const implied = elementTypeOf(source);
  const type = checkChoice('type', checkOptions(options, ['type']).type ?? implied ?? 'f32', ELEMENT_TYPES);
  if (typeof source !== 'number' && !implied) {
    if (tagOf(source) !== 'Uint16Array') throw wrongType('source', 'a length or a typed array', source);
    if (options.type === undefined) throw wrongType('type', '"f16" or "bf16" for a Uint16Array', undefined);
  }
  const isCopy = source instanceof ResidentTensor;
  if (isCopy) checkNotRecording(runtime, 'a copy of a Tensor');
  const values =
    typeof source === 'number' ? undefined : (isCopy ? operand : plainOperand)(runtime, 'source', source, type);
  const length = values?.length ?? checkInteger('length', source, 0, Number.MAX_SAFE_INTEGER);
  const result = new ResidentTensor(new Allocation(runtime, length * ELEMENT_BYTES[type]), type, length);
  if (values) result.data.set(values.view(runtime));
  return result;
}
