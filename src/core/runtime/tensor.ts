import type { HalfFloats } from '../../encodings/block-quantized.js';
import { checkInteger, tagOf, wrongType } from '../../common/arguments.js';
import { type Allocation, checkNotRecording, DISPOSE } from './allocation.js';
import { ARRAY_CLASSES, type ArrayOf, ELEMENT_BYTES, type ElementArray, type ElementType } from './elements.js';
import type { Operand } from './operand.js';

/** An array in wasm memory. Operations read and write it in place. */
export interface Tensor<Type extends ElementType = 'f32'> extends Disposable {
  readonly length: number;
  readonly type: Type;
  /** A view of the elements, valid until the memory grows. */
  readonly data: ArrayOf[Type];
  /** A part that shares this storage. Negative indices count from the end. Disposing a part does nothing. */
  subarray(begin?: number, end?: number): Tensor<Type>;
  set(source: ArrayLike<number> | Tensor<Type>, offset?: number): void;
  copyWithin(target: number, start: number, end?: number): this;
  dispose(): void;
}

/** A typed array or a Tensor. */
export type Elements<Type extends ElementType> = ArrayOf[Type] | Tensor<Type>;
export type Floats = Elements<'f32'>;

export class ResidentTensor<Type extends ElementType = ElementType> implements Tensor<Type> {
  /** The argument that it last was. Most tensors play one part in call after call. */
  asArgument: Operand | undefined = undefined;

  constructor(
    readonly allocation: Allocation,
    readonly type: Type,
    readonly length: number,
    readonly address = allocation.address,
    private readonly isPart = false,
  ) {}

  get data(): ArrayOf[Type] {
    this.allocation.checkLive('tensor');
    const { buffer, tensorViews } = this.allocation.owner.heap;
    let view = tensorViews.get(this);
    if (!view) tensorViews.set(this, (view = new ARRAY_CLASSES[this.type](buffer, this.address, this.length)));
    return view as ArrayOf[Type];
  }

  subarray(begin = 0, end = this.length): Tensor<Type> {
    const { allocation, length, type } = this;
    allocation.checkLive('tensor');
    const first = checkInteger('begin', begin, -length, length) < 0 ? length + begin : begin;
    const stop = checkInteger('end', end, end < 0 ? first - length : first, length) < 0 ? length + end : end;
    return new ResidentTensor(allocation, type, stop - first, this.address + first * ELEMENT_BYTES[type], true);
  }

  set(source: ArrayLike<number> | Tensor<Type>, offset = 0): void {
    checkNotRecording(this.allocation.owner, 'set');
    let values = source as ArrayLike<number>;
    if (source instanceof ResidentTensor) {
      if (source.type !== this.type) throw new TypeError(`source must be of type ${this.type}, got ${source.type}`);
      source.allocation.checkLive('source');
      values = source.data as ElementArray;
    } else if (ArrayBuffer.isView(source)) {
      values = checkView('source', source, this.type);
    } else if (!Array.isArray(source) || ELEMENT_BYTES[this.type] === 2) {
      throw wrongType('source', describeElements(this.type), source);
    }
    if (checkInteger('offset', offset, 0, this.length) + values.length > this.length) {
      throw new RangeError(`source must have a length of at most ${this.length - offset}, got ${values.length}`);
    }
    this.data.set(values, offset);
  }

  copyWithin(target: number, start: number, end = this.length): this {
    checkNotRecording(this.allocation.owner, 'copyWithin');
    const { length } = this;
    this.data.copyWithin(
      checkInteger('target', target, -length, length),
      checkInteger('start', start, -length, length),
      checkInteger('end', end, -length, length),
    );
    return this;
  }

  dispose(): void {
    if (!this.isPart) this.allocation.free();
  }

  [DISPOSE](): void {
    this.dispose();
  }
}

export const describeElements = (type: ElementType): string => {
  const { name } = ARRAY_CLASSES[type];
  return `${name.startsWith('I') ? 'an' : 'a'} ${name} or a Tensor of ${type}`;
};

export function checkAttached(name: string, view: ElementArray): void {
  if (view.length > 0) return;
  try {
    view.fill(0);
  } catch {
    throw new TypeError(`${name} must be a live view, got one that was emptied when its memory grew or moved`);
  }
}

/** A typed array of `type` whose memory is still there. A Float16Array comes back as its bits. */
export function checkView(name: string, value: unknown, type: ElementType): ElementArray {
  const tag = tagOf(value);
  const isHalves = type === 'f16' && tag === 'Float16Array';
  if (tag !== ARRAY_CLASSES[type].name && !isHalves) throw wrongType(name, describeElements(type), value);
  const view = value as ElementArray;
  checkAttached(name, view);
  return isHalves ? new Uint16Array(view.buffer, view.byteOffset, view.length) : view;
}

/** Where the element type is named, a Float16Array may stand for f16. */
export type Convertible<Type extends ElementType> = Elements<Type> | (Type extends 'f16' ? HalfFloats : never);
