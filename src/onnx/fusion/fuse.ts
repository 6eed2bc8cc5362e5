import { allNodes, type Graph, type Node, schedule } from '../graph/graph.js';
import { isFloat } from '../types.js';
import type { Matrices } from '../weights/matrices.js';
import { fuseAttention, passMask } from './attention.js';
import { fuseBias, fuseIntegerProduct, fuseQuantizedLookUp, groupProducts } from './linear.js';
import { ROWWISE_FUSIONS } from './rowwise.js';

/** Each is given the last node of what it may fuse, after all earlier nodes have had their turn. */
const FUSIONS: ((node: Node, matrices: Matrices) => void)[] = [
  fuseIntegerProduct,
  fuseQuantizedLookUp,
  fuseBias,
  ...ROWWISE_FUSIONS,
  fuseAttention,
  passMask,
];

export function fuseGraph(graph: Graph, matrices: Matrices): void {
  for (const node of allNodes(graph)) {
    if (node.outputs[0] && isFloat(node.outputs[0].type)) for (const fusion of FUSIONS) fusion(node, matrices);
  }
  schedule(graph);
  [graph, ...allNodes(graph).flatMap(({ branches }) => branches ?? [])].forEach(groupProducts);
  schedule(graph);
}
