// What can be known of an edge before anything runs.
import { decodeHalf } from '../../encodings/floats.js';
import type { TensorProto } from '../../formats/onnx/proto.js';
import { countOf, isFloat, isKnownType, type Numbers, typeOfCode, TYPES } from '../types.js';
import type { Edge } from './graph.js';

/** Fusion reads constants of up to this many elements, such as shapes and epsilons. */
export const SMALL_CONSTANT = 16;

export const byteLengthOf = ({ type, dims }: TensorProto): number =>
  Math.ceil((countOf(dims) * TYPES[typeOfCode(type)].bits) / 8);

export const cutOff = (tensor: TensorProto, bytes: number): Error =>
  new Error(`${tensor.name} has ${bytes} of its ${byteLengthOf(tensor)} bytes, so its file is cut off or damaged`);

/** A copy of the bytes of a tensor that the graph itself holds. */
export function inlineBytes(tensor: TensorProto): Uint8Array<ArrayBuffer> {
  const { raw, values } = tensor;
  const { Stored } = TYPES[typeOfCode(tensor.type)];
  // The largest integer was rounded up when it was read, and would wrap.
  const widen = (value: number) => BigInt(Math.min(value, 2 ** 63 - 1024));
  const array = Stored === BigInt64Array ? BigInt64Array.from(values, widen) : new (Stored as typeof Int8Array)(values);
  const bytes = raw ? new Uint8Array(raw) : new Uint8Array(array.buffer);
  if (bytes.length !== byteLengthOf(tensor)) throw cutOff(tensor, bytes.length);
  return bytes;
}

/** The elements in a tensor's bytes, which start at a multiple of their size. */
export function elementsOf(tensor: TensorProto, { buffer, byteOffset, length }: Uint8Array<ArrayBuffer>): Numbers {
  const type = typeOfCode(tensor.type);
  const { bits, Stored, Held } = TYPES[type];
  const stored = new Stored(buffer, byteOffset, length / Stored.BYTES_PER_ELEMENT);
  if (stored instanceof BigInt64Array) return Float64Array.from(stored, Number);
  if (type === 'float16') return Float32Array.from(stored, (half) => decodeHalf(half));
  if (bits > 4) return stored;
  const sign = type === 'int4' ? 8 : 0;
  return new Held(countOf(tensor.dims)).map((_, i) => (((stored[i >> 1] >> (4 * (i & 1))) & 15) ^ sign) - sign);
}

/** The edge before any casts from one kind of float to the other. */
export function uncast(edge: Edge): Edge {
  const source = edge.producer?.op === 'Cast' ? edge.producer.inputs[0]! : undefined;
  return source && isFloat(source.type) && isFloat(edge.type) ? uncast(source) : edge;
}

/** The elements of a small constant. */
export function numbersOf(edge: Edge | undefined): number[] | undefined {
  const tensor = edge?.constant;
  if (!tensor || countOf(tensor.dims) > SMALL_CONSTANT || !isKnownType(edge.type)) return undefined;
  return [...elementsOf(tensor, inlineBytes(tensor))];
}

/** The value of a constant of one element and at most one axis. */
export function scalarOf(edge: Edge): number | undefined {
  const source = uncast(edge);
  const numbers = numbersOf(source);
  return numbers?.length === 1 && source.constant!.dims.length < 2 ? numbers[0] : undefined;
}
