import type { Node } from '../graph/graph.js';
import type { Step } from '../run/step.js';
import type { Value } from '../run/value.js';
import { type DataType, showDims } from '../types.js';
import type { Matrices } from '../weights/matrices.js';

/** A row of the table of operators. A node that has anything which its row does not list is refused. */
export interface Operator<Attributes = Record<string, unknown>> {
  /** Their names. 'name?' may be left out, '!name' must be, and 'name...' stands for any number. */
  inputs: string;
  /** Likewise, but any may be left out. The default is one. */
  outputs?: string;
  /** With their defaults. */
  attributes?: Attributes;
  /** For an attribute of which we take only some values. */
  only?: { [Name in keyof Attributes]?: readonly unknown[] };
  /** It has only kernels, so its first input must be float32 or float16. */
  needsFloats?: boolean;
  /** Of all outputs, or of each. The default is that of the first input. */
  type?(node: Node, attributes: Attributes): DataType | DataType[];
  /** Runs once, and may have the node's constant weights packed. Returns why the node cannot run, if it cannot. */
  prepare?(node: Node, matrices: Matrices, attributes: Attributes): string | void;
  /** An input that is left out is undefined. A fused operator returns nothing for shapes that do not suit it. */
  run(step: Step, inputs: Value[], attributes: Attributes, node: Node): Value | (Value | undefined)[] | undefined;
}

export const operator = <Attributes = object>(row: Operator<Attributes>): Operator => row as unknown as Operator;

// The defaults of attributes that have none.
export const REQUIRED = NaN;
export const NO_NUMBER = undefined as number | undefined;
export const NO_LIST = undefined as number[] | undefined;

/** For what the shapes and values of a run must satisfy. */
export function expect(holds: unknown, problem: () => string): asserts holds {
  if (!holds) throw new RangeError(problem());
}

export const misfit = (...values: (Value | undefined)[]): string =>
  `the shapes ${values.flatMap((value) => (value ? showDims(value.dims) : [])).join(' and ')} do not fit`;

/** An index or axis below `size`, where a negative one counts from the end. */
export function within(name: string, index: number, size: number): number {
  if (!(index >= -size && index < size))
    throw new RangeError(`${name} must be from ${-size} to ${size - 1}, got ${index}`);
  return index < 0 ? index + size : index;
}

export const axisOf = (axis: number, { dims }: Value): number => within('the axis', axis, dims.length);
