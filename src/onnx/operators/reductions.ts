// Operators along axes, in JavaScript. Those of a norm never come here, since the norm is fused.
import type { Step } from '../run/step.js';
import { reshaped, type Value } from '../run/value.js';
import { permuted } from '../run/views.js';
import { countOf, type DataType, isInteger, type Numbers, TYPES } from '../types.js';
import { exactly } from './elementwise.js';
import { axisOf, expect, NO_LIST, type Operator, operator } from './operator.js';
import { distinctAxes, listOf } from './shapes.js';

/** One result for each row of the elements along `axes`. */
export function reduced(
  step: Step,
  x: Value,
  axes: number[],
  keepsDims: boolean,
  of: (row: Numbers) => number,
  type = step.type,
): Value {
  const kept = [...x.dims.keys()].filter((axis) => !axes.includes(axis));
  const data = step.read(permuted(step, x, [...kept, ...axes]));
  const width = countOf(axes.map((axis) => x.dims[axis]));
  const dims = keepsDims
    ? x.dims.map((size, axis) => (axes.includes(axis) ? 1 : size))
    : kept.map((axis) => x.dims[axis]);
  const fill = (out: Numbers) => {
    for (let i = 0; i < out.length; i++) out[i] = of(data.subarray(i * width, (i + 1) * width));
  };
  return step.host(dims, fill, type);
}

function fold(row: Numbers, start: number, next: (total: number, x: number) => number): number {
  for (let i = 0; i < row.length; i++) start = next(start, row[i]);
  return start;
}

export const sumOf = (row: Numbers, term = (x: number) => x): number => fold(row, 0, (sum, x) => sum + term(x));

/** The least and the greatest value of a type. */
export function limitsOf(type: DataType): [number, number] {
  if (!isInteger(type)) return type === 'bool' ? [0, 1] : [-Infinity, Infinity];
  const count = 2 ** TYPES[type].bits;
  return type.startsWith('u') ? [0, count - 1] : [-count / 2, count / 2 - 1];
}

const reduction = (of: (row: Numbers, type: DataType) => number) =>
  operator({
    inputs: 'x axes?',
    attributes: { axes: NO_LIST, keepdims: 1, noop_with_empty_axes: 0 },
    run(step, [x, given], attributes) {
      const listed = listOf(step, given, attributes.axes) ?? [];
      const axes = listed.length > 0 || attributes.noop_with_empty_axes ? listed : [...x.dims.keys()];
      const finish = isInteger(x.type) ? (total: number) => Math.trunc(exactly(total)) : (total: number) => total;
      return reduced(step, x, distinctAxes(axes, x.dims.length), !!attributes.keepdims, (row) =>
        finish(of(row, x.type)),
      );
    },
  });

const placeOf = (sign: number) =>
  operator({
    inputs: 'x',
    attributes: { axis: 0, keepdims: 1, select_last_index: 0 },
    type: () => 'int64',
    run: (step, [x], { axis, keepdims, select_last_index: takesLast }) =>
      reduced(step, x, [axisOf(axis, x)], !!keepdims, (row) => {
        expect(row.length > 0, () => 'the axis is empty');
        let best = 0;
        for (let i = 1; i < row.length; i++)
          if (sign * row[i] > sign * row[best] || (takesLast && row[i] === row[best])) best = i;
        return best;
      }),
  });

export const REDUCTIONS: Record<string, Operator> = {
  ReduceSum: reduction((row) => sumOf(row)),
  ReduceMean: reduction((row) => sumOf(row) / row.length),
  ReduceL2: reduction((row) => Math.sqrt(sumOf(row, (x) => x * x))),
  ReduceProd: reduction((row) => fold(row, 1, (product, x) => product * x)),
  ReduceMax: reduction((row, type) => fold(row, limitsOf(type)[0], Math.max)),
  ReduceMin: reduction((row, type) => fold(row, limitsOf(type)[1], Math.min)),
  ArgMax: placeOf(1),
  ArgMin: placeOf(-1),
  CumSum: operator({
    inputs: 'x axis',
    attributes: { exclusive: 0, reverse: 0 },
    run(step, [x, given], { exclusive, reverse }) {
      const axis = axisOf(step.scalar(given), x);
      const [size, inner, data] = [x.dims[axis], countOf(x.dims.slice(axis + 1)), step.read(x)];
      const sums = step.host([data.length], (out) => {
        for (let line = 0; line < data.length / size; line++) {
          const first = (line - (line % inner)) * size + (line % inner);
          for (let i = 0, sum = 0; i < size; i++) {
            const at = first + (reverse ? size - 1 - i : i) * inner;
            out[at] = exclusive ? sum : sum + data[at];
            sum = isInteger(x.type) ? exactly(sum + data[at]) : sum + data[at];
          }
        }
      });
      return reshaped(sums, x.dims);
    },
  }),
};
