// Operators that read a shape, or give the same elements another one. Most make views, and move nothing.
import type { TensorProto } from '../../formats/onnx/proto.js';
import { numbersOf } from '../graph/constants.js';
import { newEdge } from '../graph/graph.js';
import type { Step } from '../run/step.js';
import { isSettled, reshaped, type Value, viewOf } from '../run/value.js';
import { broadcast, commonDims, permuted, sliced } from '../run/views.js';
import { countOf, isFloat, sameItems, showDims, typeOfCode } from '../types.js';
import { axisOf, expect, misfit, NO_LIST, NO_NUMBER, type Operator, operator, REQUIRED, within } from './operator.js';

const clamp = (x: number, least: number, most: number) => Math.min(Math.max(x, least), most);

/** Many lists were attributes in early opsets, and are inputs now. */
export const listOf = (step: Step, input: Value | undefined, attribute: number[] | undefined) =>
  input ? step.numbers(input) : attribute;

export function distinctAxes(axes: number[], rank: number): number[] {
  const plain = axes.map((axis) => within('an axis', axis, rank));
  expect(new Set(plain).size === plain.length, () => `the axes ${showDims(axes)} must differ`);
  return plain;
}

/** A 0 keeps that axis's size, and -1 takes what is left. */
export function reshapedDims(dims: readonly number[], wanted: number[], keepsZeros: boolean): number[] | undefined {
  const sizes = wanted.map((size, axis) => (size === 0 && !keepsZeros ? dims[axis] : size));
  const open = sizes.indexOf(-1);
  if (open >= 0) sizes[open] = countOf(dims) / countOf(sizes.with(open, 1));
  return sizes.every((size) => Number.isInteger(size) && size >= 0) && countOf(sizes) === countOf(dims)
    ? sizes
    : undefined;
}

export function concatenated(step: Step, parts: Value[], axis: number): Value {
  const [{ dims: first }] = parts;
  const fits = ({ dims }: Value) => dims.length === first.length && sameItems(dims.with(axis, first[axis]), first);
  expect(parts.every(fits), () => misfit(...parts));
  const dims = first.with(
    axis,
    parts.reduce((total, part) => total + part.dims[axis], 0),
  );
  const [outer, inner] = [countOf(dims.slice(0, axis)), countOf(dims.slice(axis + 1))];
  if (!isFloat(step.type) || parts.every(isSettled)) {
    const arrays = parts.map((part) => step.read(part));
    return step.host(dims, (out) => {
      for (let row = 0, at = 0; row < outer; row++) {
        for (const array of arrays) {
          const width = array.length / outer;
          out.set(outer === 1 ? array : array.subarray(row * width, (row + 1) * width), at);
          at += width;
        }
      }
    });
  }
  // With that axis outermost in memory, each part is one stretch of the result.
  const result = step.buffer(dims);
  const out = step.tensor(result);
  const order = [axis, ...dims.keys()].filter((other, i) => i === 0 || other !== axis);
  let at = 0;
  for (const part of parts) step.copyInto(out.subarray(at, (at += countOf(part.dims))), permuted(step, part, order));
  return reshaped(viewOf(result, [outer, dims[axis], inner], [inner, outer * inner, 1]), dims);
}

const DEFAULT_FILL: TensorProto = { name: '', type: 1, dims: [1], values: [0] };
const fillOf = (constant: TensorProto) => numbersOf(newEdge('', typeOfCode(constant.type), constant));

export const SHAPES: Record<string, Operator> = {
  Shape: operator({
    inputs: 'x',
    attributes: { start: 0, end: NO_NUMBER },
    type: () => 'int64',
    run(step, [x], { start, end }) {
      const sizes = x.dims.slice(start, end);
      return step.host([sizes.length], (out) => out.set(sizes));
    },
  }),
  Size: operator({
    inputs: 'x',
    type: () => 'int64',
    run: (step, [x]) => step.host([], (out) => out.fill(countOf(x.dims))),
  }),
  Reshape: operator({
    inputs: 'x shape',
    attributes: { allowzero: 0 },
    run(step, [x, shape], { allowzero }) {
      const dims = reshapedDims(x.dims, step.numbers(shape), !!allowzero);
      expect(dims, () => `the shape ${showDims(x.dims)} cannot become ${showDims(step.numbers(shape))}`);
      return reshaped(x, dims);
    },
  }),
  Flatten: operator({
    inputs: 'x',
    attributes: { axis: 1 },
    run(_, [x], { axis }) {
      const cut = axis === x.dims.length ? axis : axisOf(axis, x);
      return reshaped(x, [countOf(x.dims.slice(0, cut)), countOf(x.dims.slice(cut))]);
    },
  }),
  Squeeze: operator({
    inputs: 'x axes?',
    attributes: { axes: NO_LIST },
    run(step, [x, given], attributes) {
      const axes = listOf(step, given, attributes.axes)?.map((axis) => axisOf(axis, x));
      expect(
        !axes?.some((axis) => x.dims[axis] !== 1),
        () => `the axes ${showDims(axes!)} of ${showDims(x.dims)} must have a size of 1`,
      );
      return reshaped(
        x,
        x.dims.filter((size, axis) => (axes ? !axes.includes(axis) : size !== 1)),
      );
    },
  }),
  Unsqueeze: operator({
    inputs: 'x axes?',
    attributes: { axes: [] as number[] },
    run(step, [x, given], attributes) {
      const [added, dims] = [listOf(step, given, attributes.axes)!, [...x.dims]];
      for (const axis of distinctAxes(added, dims.length + added.length).sort((a, b) => a - b)) dims.splice(axis, 0, 1);
      return reshaped(x, dims);
    },
  }),
  Transpose: operator({
    inputs: 'x',
    attributes: { perm: NO_LIST },
    run(step, [x], { perm = [...x.dims.keys()].reverse() }) {
      expect(perm.length === x.dims.length, () => `the order ${showDims(perm)} does not fit ${showDims(x.dims)}`);
      return permuted(step, x, distinctAxes(perm, perm.length));
    },
  }),
  Expand: operator({
    inputs: 'x shape',
    run(step, [x, shape]) {
      const wanted = step.numbers(shape);
      const dims = wanted.every((size) => size >= 0) && commonDims([x.dims, wanted]);
      expect(dims, () => `the shape ${showDims(x.dims)} does not broadcast with ${showDims(wanted)}`);
      return broadcast(step, x, dims);
    },
  }),
  Tile: operator({
    inputs: 'x repeats',
    run(step, [x, given]) {
      const repeats = step.numbers(given);
      const fits = repeats.length === x.dims.length && repeats.every((count) => count >= 0);
      expect(fits, () => `the repeats ${showDims(repeats)} do not fit ${showDims(x.dims)}`);
      const [source, strides] = step.strided(x);
      const dims = x.dims.flatMap((size, axis) => [repeats[axis], size]);
      return reshaped(
        viewOf(
          source,
          dims,
          strides.flatMap((stride) => [0, stride]),
        ),
        x.dims.map((size, axis) => size * repeats[axis]),
      );
    },
  }),
  Slice: operator({
    inputs: 'x starts? ends? axes? steps?',
    attributes: { starts: [] as number[], ends: [] as number[], axes: NO_LIST },
    run(step, [x, ...lists], attributes) {
      const [starts, ends] = [listOf(step, lists[0], attributes.starts)!, listOf(step, lists[1], attributes.ends)!];
      const axes = distinctAxes(listOf(step, lists[2], attributes.axes) ?? [...starts.keys()], x.dims.length);
      const strides = listOf(step, lists[3], undefined) ?? starts.map(() => 1);
      const isSound = [ends, axes, strides].every(({ length }) => length === starts.length) && !strides.includes(0);
      expect(isSound, () => 'starts, ends, axes and steps must have one length, and no step may be 0');
      return axes.reduce((value, axis, i) => {
        const [size, stride] = [x.dims[axis], strides[i]];
        const [from, to] = [starts[i], ends[i]].map((index) => (index < 0 ? index + size : index));
        const back = stride < 0 ? 1 : 0;
        const [start, end] = [clamp(from, 0, size - back), clamp(to, -back, size - back)];
        return sliced(step, value, axis, start, Math.max(0, Math.ceil((end - start) / stride)), stride);
      }, x);
    },
  }),
  Split: operator({
    inputs: 'x split?',
    outputs: 'parts...',
    attributes: { axis: 0, split: NO_LIST, num_outputs: NO_NUMBER },
    run(step, [x, given], attributes, { outputs }) {
      const axis = axisOf(attributes.axis, x);
      const [size, even] = [x.dims[axis], Math.ceil(x.dims[axis] / outputs.length)];
      const sizes = listOf(step, given, attributes.split) ?? outputs.map((_, i) => clamp(size - i * even, 0, even));
      const total = sizes.reduce((sum, part) => sum + (part < 0 ? NaN : part), 0);
      expect(
        total === size && sizes.length === outputs.length,
        () => `the parts ${showDims(sizes)} do not make up ${size}`,
      );
      let end = 0;
      return sizes.map((part) => sliced(step, x, axis, (end += part) - part, part));
    },
  }),
  Concat: operator({
    inputs: 'x...',
    attributes: { axis: REQUIRED },
    run: (step, parts, { axis }) => concatenated(step, parts, axisOf(axis, parts[0])),
  }),
  ConstantOfShape: operator({
    inputs: 'shape',
    attributes: { value: DEFAULT_FILL },
    type: (_, { value }) => typeOfCode(value.type),
    prepare: (_, __, { value }) => (fillOf(value)?.length === 1 ? undefined : 'a value that is not one element'),
    run: (step, [shape], { value }) => step.host(step.numbers(shape), (out) => out.fill(fillOf(value)![0])),
  }),
  Range: operator({
    inputs: 'start limit delta',
    attributes: { stash_type: 1 },
    run(step, inputs) {
      const [start, limit, delta] = inputs.map((value) => step.scalar(value));
      return step.host([Math.max(0, Math.ceil((limit - start) / delta))], (out) => {
        for (let i = 0; i < out.length; i++) out[i] = start + i * delta;
      });
    },
  }),
};
