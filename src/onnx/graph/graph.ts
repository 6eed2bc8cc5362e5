// A graph as it is fused and run: nodes, joined by edges.
import type { NodeProto, TensorProto } from '../../formats/onnx/proto.js';
import type { Operator } from '../operators/operator.js';
import type { Memo } from '../run/executor.js';
import type { Value } from '../run/value.js';
import type { DataType } from '../types.js';
import type { Matrix } from '../weights/matrices.js';

/** A tensor of the graph. With neither `producer` nor `constant`, it is an input. */
export interface Edge {
  name: string;
  type: DataType;
  producer?: Node;
  constant?: TensorProto;
  /** How many nodes read it, and outputs are it, as the last `schedule` counted. */
  uses: number;
  /** What it holds in this run. */
  value?: Value;
}

export interface Node {
  name: string;
  /** With its domain, unless that is ONNX's own. Fused nodes have names of ours. */
  op: string;
  operator: Operator;
  attributes: Record<string, unknown>;
  /** The version of ONNX's operators. */
  opset: number;
  /** An optional one that is left out is undefined. */
  inputs: (Edge | undefined)[];
  outputs: (Edge | undefined)[];
  graph: Graph;
  /** Only while the graph is built. */
  proto?: NodeProto;
  /** The constant weights that it reads in packed form. */
  matrices?: Matrix[];
  /** Of an If: then, and else. */
  branches?: Graph[];
  /** What a fused node stands for, in order. These run where the shapes turn out not to suit it. */
  unfused?: Node[];
  /** Its last step. */
  memo?: Memo;
  /** The edges of its graph that nothing after it reads. */
  lastUses: Edge[];
}

export interface Graph {
  nodes: Node[];
  outputs: Edge[];
  /** The edges that it reads and does not make. */
  captures: Edge[];
}

/** Every edge has every field from the start, since a run's walk over the graph is quick only if all have one shape. */
export const newEdge = (name: string, type: DataType, constant?: TensorProto): Edge => ({
  name,
  type,
  producer: undefined,
  constant,
  uses: 0,
  value: undefined,
});

export const present = <Item>(items: readonly (Item | undefined)[]): Item[] =>
  items.filter((item) => item !== undefined);

/** The nodes of a graph, and of the branches in it. */
export const allNodes = (graph: Graph): Node[] =>
  graph.nodes.flatMap((node) => [node, ...(node.branches ?? []).flatMap(allNodes)]);

const readsOf = ({ inputs, branches = [] }: Node): Edge[] => [
  ...present(inputs),
  ...branches.flatMap(({ captures }) => captures),
];

/** The nodes that `edges` come from, each after those that it reads. The search does not go through an edge that `stops`. */
export function ancestorsOf(edges: Edge[], stops: (edge: Edge) => boolean): Node[] {
  const [ordered, seen] = [[] as Node[], new Set<Node>()];
  // Not by recursion: a model's longest chain of nodes would overflow the stack.
  const stack: { node?: Node; left: Edge[] }[] = [{ left: edges.toReversed() }];
  while (stack.length > 0) {
    const edge = stack.at(-1)!.left.pop();
    if (!edge) ordered.push(stack.pop()!.node!);
    else if (edge.producer && !seen.has(edge.producer) && !stops(edge)) {
      seen.add(edge.producer);
      stack.push({ node: edge.producer, left: readsOf(edge.producer).reverse() });
    }
  }
  return ordered.slice(0, -1);
}

/** Orders a graph's nodes, drops those that no output needs, and notes where each edge is last read. */
export function schedule(graph: Graph): void {
  const isForeign = (edge: Edge) => edge.producer?.graph !== graph;
  for (const { branches } of graph.nodes) branches?.forEach(schedule);
  graph.nodes = ancestorsOf(graph.outputs, isForeign);
  for (const edge of graph.nodes.flatMap(({ outputs }) => present(outputs))) edge.uses = 0;
  const captures = new Set<Edge>();
  const isLastUse = (edge: Edge) => (isForeign(edge) ? !captures.add(edge) : edge.uses++ === 0);
  graph.outputs.forEach(isLastUse);
  for (const node of graph.nodes.toReversed()) node.lastUses = readsOf(node).filter(isLastUse);
  graph.captures = [...captures];
}
