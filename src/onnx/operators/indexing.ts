// Operators that pick or replace elements by their indices. Only the rows of a packed table are picked by a kernel.
import type { Edge, Node } from '../graph/graph.js';
import type { Step } from '../run/step.js';
import { reshaped, stridesOf, type Value } from '../run/value.js';
import { sliced } from '../run/views.js';
import { countOf, type Numbers, sameItems } from '../types.js';
import type { Matrix } from '../weights/matrices.js';
import { axisOf, expect, misfit, type Operator, operator, within } from './operator.js';

const plainStrides = (value: Value): number[] => stridesOf({ ...value, walk: undefined })!;

export function lookUp(step: Step, [indices]: Value[], { table }: { table: Matrix }): Value {
  const rows = step.upload(Int32Array.from(step.read(indices), (index) => within('an index', index, table.rows)));
  return step.compute([...indices.dims, table.cols], (out) => step.nk.gather(table.packed!, rows, { out }));
}

const LOOK_UP = operator({ inputs: 'indices', run: lookUp });

export function becomeLookUp(node: Node, indices: Edge, table: Matrix): void {
  Object.assign(node, { operator: LOOK_UP, inputs: [indices], attributes: { table }, matrices: [table] });
}

/** Fills `out` with stretches of `width` elements, the i-th of which starts at `startOf(i)`. */
function copyStretches(out: Numbers, data: Numbers, width: number, startOf: (i: number) => number): void {
  for (let i = 0, at = 0; at < out.length; i++, at += width) {
    const start = startOf(i);
    if (width === 1) out[at] = data[start];
    else out.set(data.subarray(start, start + width), at);
  }
}

/** For GatherND and ScatterND: where the stretch starts that each tuple of indices names. */
function tupleStarts(step: Step, x: Value, indices: Value, batchAxes: number): { starts: number[]; inner: number[] } {
  const depth = indices.dims.at(-1)!;
  const fits =
    batchAxes + depth <= x.dims.length && sameItems(x.dims.slice(0, batchAxes), indices.dims.slice(0, batchAxes));
  expect(fits, () => misfit(x, indices));
  const [strides, tuples] = [plainStrides(x), step.read(indices)];
  const [perBatch, batchStride] = [countOf(indices.dims.slice(batchAxes, -1)), countOf(x.dims.slice(batchAxes))];
  const starts = Array.from({ length: countOf(indices.dims.slice(0, -1)) }, (_, i) => {
    let start = Math.floor(i / perBatch) * batchStride;
    for (let axis = batchAxes, at = i * depth; axis < batchAxes + depth; axis++, at++) {
      start += within('an index', tuples[at], x.dims[axis]) * strides[axis];
    }
    return start;
  });
  return { starts, inner: x.dims.slice(batchAxes + depth) };
}

export const INDEXING: Record<string, Operator> = {
  Gather: operator({
    inputs: 'x indices',
    attributes: { axis: 0 },
    prepare(node, matrices, { axis }) {
      const table = axis === 0 && matrices.ofEdge(node.inputs[0]!, false);
      if (table) becomeLookUp(node, node.inputs[1]!, table);
    },
    run(step, [x, indices], attributes) {
      const axis = axisOf(attributes.axis, x);
      const [size, dims] = [x.dims[axis], x.dims.toSpliced(axis, 1, ...indices.dims)];
      const places = step.numbers(indices).map((index) => within('an index', index, size));
      if (places.length === 1) return reshaped(sliced(step, x, axis, places[0], 1), dims);
      const [data, width, { length }] = [step.peek(x), countOf(x.dims.slice(axis + 1)), places];
      return step.host(dims, (out) =>
        copyStretches(out, data, width, (i) => (Math.floor(i / length) * size + places[i % length]) * width),
      );
    },
  }),
  'com.microsoft.GatherBlockQuantized': operator({
    inputs: 'data indices scales zero_points?',
    attributes: { bits: 4, block_size: 128, gather_axis: 0, quantize_axis: 1 },
    only: { bits: [2, 4, 8], gather_axis: [0, -2], quantize_axis: [1, -1] },
    type: ({ inputs }) => inputs[2]!.type,
    prepare(node, matrices, { bits, block_size: blockSize }) {
      const table = matrices.ofQuantizedTable(node.inputs, bits, blockSize);
      return table
        ? becomeLookUp(node, node.inputs[1]!, table)
        : 'data that is no constant matrix of whole blocks, with scales that fit it';
    },
    run: lookUp as never,
  }),
  GatherElements: operator({
    inputs: 'x indices',
    attributes: { axis: 0 },
    run(step, [x, indices], attributes) {
      const [axis, { dims }] = [axisOf(attributes.axis, x), indices];
      const fits =
        dims.length === x.dims.length && dims.every((size, other) => other === axis || size <= x.dims[other]);
      expect(fits, () => misfit(x, indices));
      const [strides, data, places] = [plainStrides(x), step.read(x), step.read(indices)];
      const startOf = (i: number) => {
        let start = within('an index', places[i], x.dims[axis]) * strides[axis];
        for (let other = dims.length - 1; other >= 0; i = Math.floor(i / dims[other--])) {
          if (other !== axis) start += (i % dims[other]) * strides[other];
        }
        return start;
      };
      return step.host(dims, (out) => copyStretches(out, data, 1, startOf));
    },
  }),
  GatherND: operator({
    inputs: 'x indices',
    attributes: { batch_dims: 0 },
    run(step, [x, indices], { batch_dims: batchAxes }) {
      const [{ starts, inner }, data] = [tupleStarts(step, x, indices, batchAxes), step.read(x)];
      return step.host([...indices.dims.slice(0, -1), ...inner], (out) =>
        copyStretches(out, data, countOf(inner), (i) => starts[i]),
      );
    },
  }),
  ScatterND: operator({
    inputs: 'x indices updates',
    attributes: { reduction: 'none' },
    only: { reduction: ['none'] },
    run(step, [x, indices, updates]) {
      const { starts, inner } = tupleStarts(step, x, indices, 0);
      expect(sameItems(updates.dims, [...indices.dims.slice(0, -1), ...inner]), () => misfit(x, indices, updates));
      const [data, news, width] = [step.read(x), step.read(updates), countOf(inner)];
      return step.host(x.dims, (out) => {
        out.set(data);
        starts.forEach((start, i) => out.set(news.subarray(i * width, (i + 1) * width), start));
      });
    },
  }),
  Trilu: operator({
    inputs: 'x k?',
    attributes: { upper: 1 },
    run(step, [x, k], { upper }) {
      expect(x.dims.length >= 2, () => misfit(x));
      const [[rows, cols], shift, data] = [x.dims.slice(-2), k ? step.scalar(k) : 0, step.read(x)];
      return step.host(x.dims, (out) => {
        for (let row = 0, at = 0; at < out.length; row++, at += cols) {
          const edge = Math.min(Math.max((row % rows) + shift + (upper ? 0 : 1), 0), cols);
          const [from, to] = upper ? [edge, cols] : [0, edge];
          out.set(data.subarray(at + from, at + to), at + from);
        }
      });
    },
  }),
};
