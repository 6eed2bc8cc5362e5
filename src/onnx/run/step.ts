// What an operator works with. It computes in JavaScript at once, or emits calls of the kernels, which can be replayed.
import type { Kernels, Tensor } from '../../core/index.js';
import type { Edge, Node } from '../graph/graph.js';
import { countOf, type DataType, type Numbers, showDims, TYPES } from '../types.js';
import type { Buffer, Buffers, Uploadable, Uploads } from './buffers.js';
import type { Caches } from './caches.js';
import { elementsIn, hostValue, stridesOf, type Value, valueIn } from './value.js';

/** What the steps of a session share. */
export interface Machine {
  readonly nk: Kernels;
  readonly buffers: Buffers;
  readonly uploads: Uploads;
  readonly caches: Caches;
  /** The last Where of floats that was worked out from masks and constants. */
  lastChoice?: { inputs: Value[]; result: Value };
  /** Runs the calls that earlier nodes have queued. */
  flush(): void;
}

const MOST_ELEMENTS = 2 ** 30;

/** The working out of one node for one set of inputs. */
export class Step {
  readonly nk: Kernels;
  readonly calls: (() => unknown)[] = [];
  readonly buffers: Buffer[] = [];
  readonly uploads: Uploadable[] = [];
  /** Whether its results depend on more than its input values, so that it cannot be replayed. */
  isVolatile = false;
  /** The type of the node's first output, which is the default of all that it makes. */
  type: DataType = 'float32';
  private varies = false;

  /** `earlier` are the buffers of the node's last step. */
  constructor(
    readonly machine: Machine,
    private earlier: readonly Buffer[] = [],
  ) {
    this.nk = machine.nk;
  }

  /** Runs a node's operator, or else the nodes that it was fused from. */
  apply(node: Node, inputs: Value[]): (Value | undefined)[] {
    this.type = (node.outputs[0] ?? node.inputs[0] ?? this).type;
    const result = node.operator.run(this, inputs, node.attributes, node);
    if (result) return Array.isArray(result) ? result : [result];
    const values = new Map<Edge | undefined, Value | undefined>(node.inputs.map((edge, i) => [edge, inputs[i]]));
    for (const part of node.unfused!) {
      const outputs = this.apply(
        part,
        part.inputs.map((edge) => values.get(edge)!),
      );
      part.outputs.forEach((edge, i) => edge && values.set(edge, outputs[i]));
    }
    return node.outputs.map((edge) => values.get(edge));
  }

  /** Lets go of what only `apply` needs. */
  finish(): void {
    this.earlier = [];
    for (const buffer of this.buffers) buffer.users--;
  }

  /** A value's elements in order, which must not be changed. */
  read(value: Value): Numbers {
    const elements = this.peek(value);
    return value.storage.kind === 'wasm' && !value.walk ? elements.slice() : elements;
  }

  /** The same without a copy out of wasm memory, so they last only until that grows. */
  peek(value: Value): Numbers {
    const { storage } = value;
    if (storage.kind === 'wasm' && !storage.isConstant) {
      this.machine.flush();
      this.isVolatile = true;
    }
    this.varies ||= storage.kind === 'host' ? storage.varies : storage.kind === 'cache' || !storage.isConstant;
    return elementsIn(storage.kind === 'wasm' ? storage.tensor.data : storage.data, value);
  }

  numbers(value: Value): number[] {
    const elements = this.peek(value);
    const numbers = new Array<number>(elements.length);
    // An integer in a Float64Array would otherwise stay a double, in every shape that it reaches.
    for (let i = 0; i < numbers.length; i++)
      numbers[i] = (elements[i] | 0) === elements[i] ? elements[i] | 0 : elements[i];
    return numbers;
  }

  scalar(value: Value): number {
    if (countOf(value.dims) !== 1) throw new RangeError(`expected one element, got the shape ${showDims(value.dims)}`);
    return this.read(value)[0];
  }

  /** A new value in JavaScript, of zeros that `fill` replaces. */
  host(dims: readonly number[], fill: (out: Numbers) => unknown, type = this.type): Value {
    const data = new TYPES[type].Held(checkedCount(dims));
    fill(data);
    return hostValue(type, dims, data, this.varies);
  }

  /** A new value in wasm memory, which holds anything until calls fill it. */
  buffer(dims: readonly number[], type = this.type): Value {
    const buffer = this.machine.buffers.take(checkedCount(dims), this.earlier[this.buffers.length]);
    this.buffers.push(buffer);
    return valueIn(buffer, type, dims);
  }

  /** Makes a call of the kernels, which a later run may repeat. So it takes only tensors, and has no other effect. */
  emit(call: () => unknown): void {
    this.machine.flush();
    call();
    this.calls.push(call);
  }

  /** A new value in wasm memory, which one call fills. */
  compute(dims: readonly number[], call: (out: Tensor) => unknown, type = this.type): Value {
    const result = this.buffer(dims, type);
    const out = this.tensor(result);
    if (out.length > 0) this.emit(() => call(out));
    return result;
  }

  upload(array: Float32Array): Tensor;
  upload(array: Int32Array): Tensor<'i32'>;
  upload(array: Uint8Array): Tensor<'u8'>;
  upload(array: Uploadable): unknown {
    const tensor = this.machine.uploads.take(array);
    this.uploads.push(array);
    return tensor;
  }

  /** A float value's elements in order, for a kernel. */
  tensor(value: Value): Tensor {
    if (value.walk) return this.tensor(this.copy(value));
    const [whole, count] = [this.wholeOf(value), countOf(value.dims)];
    return count === whole.length ? whole : whole.subarray(value.offset, value.offset + count);
  }

  /** Emits a copy of a float value's elements, in order. */
  copyInto(out: Tensor, value: Value): void {
    const { offset, walk: { sizes: shape, strides } = { sizes: [out.length], strides: [1] } } = value;
    const whole = this.wholeOf(value);
    if (out.length > 0) this.emit(() => this.nk.rearrange(whole, { shape, strides, offset, out }));
  }

  /** The value, or a copy of it, with a stride for each axis. */
  strided(value: Value): [Value, number[]] {
    const strides = stridesOf(value);
    if (strides) return [value, strides];
    const { type, dims, storage } = value;
    return this.strided(
      storage.kind === 'wasm' ? this.copy(value) : this.host(dims, (out) => out.set(this.read(value)), type),
    );
  }

  /** A float value in a buffer of its own, in order. */
  copy(value: Value): Value {
    const result = this.buffer(value.dims, value.type);
    this.copyInto(this.tensor(result), value);
    return result;
  }

  private wholeOf({ storage }: Value): Tensor {
    return storage.kind === 'wasm' ? storage.tensor : this.upload(storage.data as Float32Array);
  }
}

function checkedCount(dims: readonly number[]): number {
  const count = countOf(dims);
  if (count <= MOST_ELEMENTS && dims.every((size) => size >= 0)) return count;
  throw new RangeError(`a tensor must have from 0 to ${MOST_ELEMENTS} elements, got the shape ${showDims(dims)}`);
}
