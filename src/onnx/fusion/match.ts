// Patterns of nodes. They see through casts between floats, and take the inputs of Add and Mul in either order.
import { scalarOf, uncast } from '../graph/constants.js';
import { ancestorsOf, type Edge, type Node, present } from '../graph/graph.js';
import type { Operator } from '../operators/operator.js';

export type Found = Record<string, Edge>;
/** Gives each way in which an edge matches, with the names that it binds added to `found`. */
export type Pattern = (edge: Edge, found: Found) => Found[];

/** Any edge, or the one that this name is bound to already. */
export const named =
  (name: string, pattern?: Pattern): Pattern =>
  (given, found) => {
    const edge = uncast(given);
    if (found[name]) return found[name] === edge ? [found] : [];
    const bound = { ...found, [name]: edge };
    return pattern ? pattern(edge, bound) : [bound];
  };

export const where =
  (holds: (edge: Edge) => unknown): Pattern =>
  (edge, found) =>
    holds(uncast(edge)) ? [found] : [];

/** A constant, as nearly as its type, or a formula's usual digits, can give it. */
export const number = (value: number): Pattern =>
  where((edge) => Math.abs(scalarOf(edge)! - value) <= Math.abs(value) * (edge.type === 'float16' ? 5e-4 : 5e-6));

export const either =
  (...patterns: Pattern[]): Pattern =>
  (edge, found) =>
    patterns.flatMap((pattern) => pattern(edge, found));

/** The first output of a node. Inputs past those that have a pattern may be anything. */
export const op =
  (name: string, ...patterns: Pattern[]): Pattern =>
  (given, found) => {
    const edge = uncast(given);
    const { producer } = edge;
    if (producer?.op !== name || producer.outputs[0] !== edge) return [];
    const orders =
      name === 'Add' || name === 'Mul' ? [producer.inputs, producer.inputs.toReversed()] : [producer.inputs];
    return orders.flatMap((inputs) =>
      patterns.reduce((ways, pattern, i) => ways.flatMap((way) => (inputs[i] ? pattern(inputs[i], way) : [])), [found]),
    );
  };

/** a · b · c, in any order. */
export const product = (a: Pattern, b: Pattern, c: Pattern): Pattern =>
  either(op('Mul', op('Mul', a, b), c), op('Mul', op('Mul', a, c), b), op('Mul', op('Mul', b, c), a));

export const matchOf = (pattern: Pattern, node: Node): Found | undefined =>
  node.op === 'Cast' ? undefined : pattern(node.outputs[0]!, {})[0];

export interface Fused {
  op: string;
  operator: Operator;
  inputs: (Edge | undefined)[];
  attributes?: object;
}

/** Turns `node` into one that does the work of all between it and `inputs`. Those that nothing else reads then drop out. */
export function fuse(node: Node, { inputs, attributes = {}, ...fused }: Fused): void {
  const given = new Set(inputs);
  const unfused = ancestorsOf(present(node.outputs), (edge) => given.has(edge)).map((part) => ({ ...part }));
  const others = present(unfused.flatMap((part) => part.inputs)).filter((edge) => !edge.producer && !given.has(edge));
  Object.assign(node, fused, { inputs: [...inputs, ...new Set(others)], attributes, unfused });
}
