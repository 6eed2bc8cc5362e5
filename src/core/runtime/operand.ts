import { checkLength, tagOf, wrongType } from '../../common/arguments.js';
import type { Owner } from './allocation.js';
import { ARRAY_CLASSES, ELEMENT_BYTES, type ElementArray, type ElementType, IMPLIED_TYPES } from './elements.js';
import { checkView, describeElements, ResidentTensor } from './tensor.js';

export const MAX_LENGTH = 2 ** 31 - 1;

/** A checked array argument. A view of wasm memory is held as its address, which survives growth. */
export class Operand {
  readonly bytes: number;

  constructor(
    readonly name: string,
    /** What the caller passed. */
    readonly value: unknown,
    readonly type: ElementType,
    readonly length: number,
    /** 0 outside wasm memory. */
    readonly address: number,
    /** The elements, where they are outside wasm memory. */
    readonly outside: ElementArray | undefined,
  ) {
    this.bytes = length * ELEMENT_BYTES[type];
  }

  /** The elements as they are now. Inside wasm memory, the view is valid until that grows. */
  view(owner: Owner): ElementArray {
    return this.outside ?? new ARRAY_CLASSES[this.type](owner.heap.buffer, this.address, this.length);
  }

  part(begin: number, length: number): Operand {
    if (length === this.length) return this;
    const address = this.address && this.address + begin * ELEMENT_BYTES[this.type];
    return new Operand(this.name, undefined, this.type, length, address, this.outside?.subarray(begin, begin + length));
  }

  /** `count` rows from `first` on, of the `total` that it has. */
  rows(total: number, first: number, count: number): Operand {
    const width = this.length / total;
    return this.part(first * width, count * width);
  }

  /** What an operation returns: the caller's own object, unless it is a view of memory that has grown or moved since. */
  result(owner: Owner): unknown {
    if (this.outside !== undefined || this.value instanceof ResidentTensor) return this.value;
    const value = this.value as ElementArray;
    return value.length !== this.length || owner.heap.hasLeft(value.buffer) ? this.view(owner) : value;
  }

  /** Whether the two are the very same elements of wasm memory. */
  coincides(other: Operand | undefined): boolean {
    return this.address !== 0 && this.address === other?.address;
  }

  /** With `mayCoincide`, the two may be the very same elements. */
  checkApart(input: Operand | undefined, mayCoincide = false): void {
    if (input === undefined) return;
    let start = this.address;
    let inputStart = input.address;
    if (start === 0 || inputStart === 0) {
      if (this.outside?.buffer !== input.outside?.buffer) return;
      [start, inputStart] = [this.outside!.byteOffset, input.outside!.byteOffset];
    }
    if (start + this.bytes <= inputStart || inputStart + input.bytes <= start) return;
    this.refuseOverlap(input, mayCoincide, start === inputStart);
  }

  private refuseOverlap(input: Operand, mayCoincide: boolean, coincides: boolean): void {
    if ((mayCoincide && coincides) || this.bytes === 0 || input.bytes === 0) return;
    const expected = mayCoincide ? `${input.name} itself or apart from it` : `apart from ${input.name}`;
    throw new RangeError(`${this.name} must be ${expected}, got an array that overlaps it`);
  }
}

export function operand(owner: Owner, name: string, value: unknown, type: ElementType): Operand {
  if (!(value instanceof ResidentTensor)) {
    if (owner.recording) throw wrongType(name, `a Tensor of ${type} in a plan`, value);
    return plainOperand(owner, name, value, type);
  }
  const tensor = value as ResidentTensor;
  tensor.allocation.check(name, owner);
  const known = tensor.asArgument;
  return known !== undefined && known.name === name && known.type === type ? known : tensorOperand(name, tensor, type);
}

function tensorOperand(name: string, tensor: ResidentTensor, type: ElementType): Operand {
  if (tensor.type !== type) {
    throw new TypeError(`${name} must be ${describeElements(type)}, got a Tensor of ${tensor.type}`);
  }
  return (tensor.asArgument = new Operand(name, tensor, type, tensor.length, tensor.address, undefined));
}

/** A typed array, inside wasm memory or not. */
export function plainOperand(owner: Owner, name: string, value: unknown, type: ElementType): Operand {
  const view = checkView(name, value, type);
  const { buffer } = view;
  if (owner.heap.owns(buffer)) return new Operand(name, value, type, view.length, view.byteOffset, undefined);
  if (owner.heap.hasLeft(buffer))
    throw new TypeError(`${name} must be a live view, got one from before its memory moved`);
  return new Operand(name, value, type, view.length, 0, view);
}

/** An operand that must have `length` elements; `formula` says why. */
export function sized(
  owner: Owner,
  name: string,
  value: unknown,
  type: ElementType,
  length: number,
  formula: string,
): Operand {
  const checked = operand(owner, name, value, type);
  checkLength(name, checked.length, length, formula);
  return checked;
}

/** The caller's `out`, or a new array. */
export function output(owner: Owner, out: unknown, type: ElementType, length: number, formula: string, name = 'out') {
  return out !== undefined || owner.recording
    ? sized(owner, name, out, type, length, formula)
    : newOutput(name, type, length, formula);
}

function newOutput(name: string, type: ElementType, length: number, formula: string): Operand {
  if (length > MAX_LENGTH) {
    throw new RangeError(
      `out of memory: the result has ${length} elements (${formula}), and the limit is ${MAX_LENGTH}`,
    );
  }
  const array = new ARRAY_CLASSES[type](length);
  return new Operand(name, array, type, length, 0, array);
}

export function elementTypeOf(value: unknown): ElementType | undefined {
  return value instanceof ResidentTensor ? (value as ResidentTensor).type : IMPLIED_TYPES[tagOf(value) ?? ''];
}
