import type { Expected } from './expected.js';

/** Known mistakes by name. Each gives what a kernel that makes it would return, or nothing where it cannot apply. */
export type Mistakes<Args extends unknown[]> = Record<string, (...args: Args) => object | undefined | false>;

/** `expected` with other values, which a kernel may miss by as much. */
export const withValues = (expected: Expected, value: (want: number, i: number) => number): Expected => ({
  ...expected,
  values: expected.values.map(value),
});

export const mapEntries = <From, To>(table: Record<string, From>, map: (entry: From) => To): Record<string, To> =>
  Object.fromEntries(Object.entries(table).map(([name, entry]) => [name, map(entry)]));

/** The row that holds element `i`. */
export const rowAround = <Values extends Float32Array | Float64Array>(values: Values, i: number, cols: number) =>
  values.subarray(i - (i % cols), i - (i % cols) + cols) as Values;

/** Works `measure` out once for each row, and gives its result by the index of any element of the row. */
export function byRow<Result>(
  values: Float32Array | Float64Array,
  cols: number,
  measure: (row: Float64Array) => Result,
): (i: number) => Result {
  const results = Array.from({ length: values.length / cols }, (_, row) =>
    measure(new Float64Array(rowAround(values, row * cols, cols))),
  );
  return (i) => results[Math.floor(i / cols)];
}
