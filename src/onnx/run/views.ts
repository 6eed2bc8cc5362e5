// The views that operators share.
import { expect, misfit } from '../operators/operator.js';
import { sameItems, showDims } from '../types.js';
import type { Step } from './step.js';
import { type Value, viewOf } from './value.js';

export function permuted(step: Step, value: Value, order: readonly number[]): Value {
  if (order.every((axis, i) => axis === i)) return value;
  const [source, strides] = step.strided(value);
  return viewOf(
    source,
    order.map((axis) => value.dims[axis]),
    order.map((axis) => strides[axis]),
  );
}

/** With its last two axes swapped. */
export function transposed(step: Step, value: Value): Value {
  const rank = value.dims.length;
  return permuted(step, value, [...value.dims.keys()].toSpliced(-2, 2, rank - 1, rank - 2));
}

/** Between [batch, tokens, heads, headDim] and [batch, heads, tokens, headDim], either way. */
export const swapTokensAndHeads = (step: Step, value: Value): Value => permuted(step, value, [0, 2, 1, 3]);

/** `count` indices of an axis, from `start` on and `stride` apart. */
export function sliced(step: Step, value: Value, axis: number, start: number, count: number, stride = 1): Value {
  if (count === value.dims[axis] && stride === 1) return value;
  const [source, strides] = step.strided(value);
  return viewOf(
    source,
    value.dims.with(axis, count),
    strides.with(axis, strides[axis] * stride),
    start * strides[axis],
  );
}

/** The shape that all the values broadcast to, if there is one. */
export function commonDims(shapes: readonly (readonly number[])[]): number[] | undefined {
  const dims = new Array<number>(Math.max(...shapes.map(({ length }) => length))).fill(1);
  for (const shape of shapes) {
    for (let i = 0, axis = dims.length - shape.length; i < shape.length; i++, axis++) {
      if (dims[axis] === 1) dims[axis] = shape[i];
      else if (shape[i] !== 1 && shape[i] !== dims[axis]) return undefined;
    }
  }
  return dims;
}

export function broadcastDims(values: Value[]): number[] {
  const dims = commonDims(values.map(({ dims }) => dims));
  expect(dims, () => misfit(...values));
  return dims;
}

export const broadcastsTo = (value: Value, dims: readonly number[]): boolean =>
  sameItems(commonDims([value.dims, dims]) ?? [NaN], dims);

export function broadcast(step: Step, value: Value, dims: readonly number[]): Value {
  if (sameItems(value.dims, dims)) return value;
  expect(broadcastsTo(value, dims), () => `the shape ${showDims(value.dims)} does not broadcast to ${showDims(dims)}`);
  const [source, strides] = step.strided(value);
  const added = dims.length - value.dims.length;
  return viewOf(
    source,
    dims,
    dims.map((size, axis) => (value.dims[axis - added] === size ? strides[axis - added] : 0)),
  );
}
