import type { Calls } from '../backend.js';
import type { Expected } from '../expected.js';
import type { Operation } from '../operations/all.js';

/** Known mistakes by name. Each gives what a kernel that makes it would return, or nothing where it cannot apply. */
export type Mistakes<Op extends Operation> = Record<string, (...args: Calls[Op]) => object | undefined | false>;

/** `expected` with other values, which a kernel may miss by as much. */
export const withValues = (expected: Expected, value: (want: number, i: number) => number): Expected => ({
  ...expected,
  values: expected.values.map(value),
});

export const mapEntries = <From, To>(table: Record<string, From>, map: (entry: From) => To): Record<string, To> =>
  Object.fromEntries(Object.entries(table).map(([name, entry]) => [name, map(entry)]));
