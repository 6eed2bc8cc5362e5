// A tensor while a graph runs. It is a view: a reshape, transpose, slice or broadcast moves no data until a kernel needs it.
import { countOf, type DataType, type Numbers, sameItems } from '../types.js';
import type { Buffer } from './buffers.js';
import type { CacheSide } from './caches.js';

/** Elements in JavaScript's memory. They never change. */
export interface Host {
  kind: 'host';
  data: Numbers;
  /** They come from a float feed or a kernel, and not from integers, shapes and constants alone. */
  varies: boolean;
}

/** Nested loops over a storage, the outermost first. No two of them could be merged. */
export interface Walk {
  sizes: number[];
  strides: number[];
}

export interface Value {
  readonly type: DataType;
  readonly dims: readonly number[];
  readonly storage: Host | Buffer | CacheSide;
  readonly offset: number;
  /** It visits the elements in row-major order. Without one they follow each other. */
  readonly walk: Walk | undefined;
}

export const valueIn = (storage: Value['storage'], type: DataType, dims: readonly number[]): Value => ({
  type,
  dims,
  storage,
  offset: 0,
  walk: undefined,
});

export const hostValue = (type: DataType, dims: readonly number[], data: Numbers, varies = false): Value =>
  valueIn({ kind: 'host', data, varies }, type, dims);

/** Whether it is in JavaScript, and comes from integers, shapes and constants alone. Masks and positions do. */
export const isSettled = ({ storage }: Value): boolean => storage.kind === 'host' && !storage.varies;

export const reshaped = (value: Value, dims: readonly number[]): Value => ({ ...value, dims });

/** The strides with which a value has the axes `dims`, if any do. */
export function stridesOf({ walk, dims: own }: Value, dims = own): number[] | undefined {
  const strides = new Array<number>(dims.length);
  let loop = walk ? walk.sizes.length : 0;
  let [left, stride] = [1, 1];
  for (let axis = dims.length - 1; axis >= 0; axis--) {
    const size = dims[axis];
    if (walk && size > 1) {
      if (left === 1) [left, stride] = [walk.sizes[--loop], walk.strides[loop]];
      if (left % size !== 0) return undefined;
      left /= size;
    }
    strides[axis] = stride;
    stride *= size;
  }
  return strides;
}

/** Another view of a value's storage, which starts `skipped` elements later. */
export function viewOf(value: Value, dims: readonly number[], strides: readonly number[], skipped = 0): Value {
  const { type, storage } = value;
  if (countOf(dims) === 0) return valueIn(storage, type, dims);
  const walk: Walk = { sizes: [], strides: [] };
  for (let axis = 0; axis < dims.length; axis++) {
    if (dims[axis] === 1) continue;
    const last = walk.sizes.length - 1;
    const merges = last >= 0 && walk.strides[last] === dims[axis] * strides[axis];
    walk.sizes[merges ? last : last + 1] = dims[axis] * (merges ? walk.sizes[last] : 1);
    walk.strides[merges ? last : last + 1] = strides[axis];
  }
  const isPlain = walk.sizes.length === 0 || (walk.sizes.length === 1 && walk.strides[0] === 1);
  return { type, dims, storage, offset: value.offset + skipped, walk: isPlain ? undefined : walk };
}

export const isSameView = (a: Value, b: Value): boolean =>
  a.storage === b.storage &&
  a.offset === b.offset &&
  sameItems(a.dims, b.dims) &&
  (a.walk && b.walk
    ? sameItems(a.walk.sizes, b.walk.sizes) && sameItems(a.walk.strides, b.walk.strides)
    : a.walk === b.walk);

/** Below this length a loop is quicker than making a subarray to copy. */
const LEAST_BLOCK_COPY = 32;

/** A value's elements in order, out of those of its storage. It may be a part of `data` itself. */
export function elementsIn(data: Numbers, { dims, offset, walk }: Value): Numbers {
  const count = countOf(dims);
  if (!walk) return count === data.length ? data : data.subarray(offset, offset + count);
  const out = new (data.constructor as new (length: number) => Numbers)(count);
  let at = 0;
  const copy = (loop: number, from: number) => {
    const [size, stride] = [walk.sizes[loop], walk.strides[loop]];
    if (loop < walk.sizes.length - 1) {
      for (let i = 0; i < size; i++) copy(loop + 1, from + i * stride);
      return;
    }
    if (stride === 0) out.fill(data[from], at, at + size);
    else if (stride === 1 && size >= LEAST_BLOCK_COPY) out.set(data.subarray(from, from + size), at);
    else for (let i = 0; i < size; i++) out[at + i] = data[from + i * stride];
    at += size;
  };
  copy(0, offset);
  return out;
}

/** Whether a node that read `a` in the last run would do just the same with `b`. What a buffer holds does not count. */
export function isEquivalent(a: Value, b: Value): boolean {
  if (isSameView(a, b)) return true;
  if (!isSettled(a) || !isSettled(b) || !sameItems(a.dims, b.dims)) return false;
  return sameItems(elementsIn((a.storage as Host).data, a), elementsIn((b.storage as Host).data, b));
}
