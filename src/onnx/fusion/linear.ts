// What goes into the product with a packed matrix: quantization around it, its bias, and its siblings.
import type { Edge, Graph, Node } from '../graph/graph.js';
import { becomeLookUp } from '../operators/indexing.js';
import { becomeLinear, isBiasOf, type Linear, LINEAR } from '../operators/products.js';
import type { Matrices } from '../weights/matrices.js';
import { matchOf, named, op, where } from './match.js';

/** Of the DynamicQuantizeLinear that makes `codes`, the output at `index`. */
const isOutput = (codes: Edge, index: number, edge: Edge | undefined) =>
  edge && codes.producer!.outputs[index] === edge;

const INTEGER_PRODUCT = op(
  'Mul',
  op('Cast', named('sums', op('MatMulInteger', named('codes', op('DynamicQuantizeLinear', named('x')))))),
  op(
    'Mul',
    named('scale'),
    named(
      'scales',
      where(({ constant }) => constant),
    ),
  ),
);

/** ONNX Runtime's dynamic quantization, which transformers.js calls q8. */
export function fuseIntegerProduct(node: Node, matrices: Matrices): void {
  const found = matchOf(INTEGER_PRODUCT, node);
  if (!found) return;
  const [, weights, zeroPoint, zeroPoints] = found.sums.producer!.inputs;
  if (!isOutput(found.codes, 1, found.scale) || !isOutput(found.codes, 2, zeroPoint)) return;
  const matrix = matrices.ofCodes([weights, found.scales, zeroPoints], true, 1, 0);
  if (!matrix) return;
  node.op = 'DynamicQuantizeMatMul';
  becomeLinear(node, [found.x], { weights: [matrix], activations: matrices.activationsOf(matrix, 'uint8-tensor') });
}

/** Rows of codes that are dequantized with one scale. */
export function fuseQuantizedLookUp(node: Node, matrices: Matrices): void {
  const [gathered, ...parameters] = node.inputs;
  const gather = node.op === 'DequantizeLinear' ? gathered!.producer : undefined;
  const isScalar = parameters.every((edge) => !edge || edge.constant?.dims.every((size) => size === 1));
  if (gather?.op !== 'Gather' || gather.attributes.axis !== 0 || !isScalar || node.attributes.block_size) return;
  const table = matrices.ofCodes([gather.inputs[0], ...parameters], false, 0, 0);
  if (!table) return;
  node.op = 'DequantizeGather';
  becomeLookUp(node, gather.inputs[1]!, table);
}

const linearOf = (node: Node | undefined) =>
  node?.operator === LINEAR ? (node.attributes as unknown as Linear) : undefined;

export function fuseBias(node: Node): void {
  for (const side of node.op === 'Add' ? [0, 1] : []) {
    const [{ producer, uses }, bias] = [node.inputs[side]!, node.inputs[1 - side]!];
    const linear = linearOf(producer);
    if (!linear || uses > 1 || linear.weights.length > 1 || producer!.inputs[1] || !isBiasOf(linear.weights[0], bias))
      continue;
    node.op = producer!.op;
    return becomeLinear(node, [producer!.inputs[0], bias], linear);
  }
}

/** Products of one input become one node, which quantizes that input once. */
export function groupProducts({ nodes }: Graph): void {
  const groups = new Map<Edge | undefined, Node[]>();
  for (const node of nodes) {
    const linear = linearOf(node);
    if (!linear) continue;
    const siblings = groups.get(node.inputs[0]) ?? [];
    const first = siblings.find((other) => {
      const { activations, weights } = linearOf(other)!;
      return (
        activations === linear.activations &&
        weights[0].cols === linear.weights[0].cols &&
        other.outputs[0]!.type === node.outputs[0]!.type
      );
    });
    if (!first) {
      groups.set(node.inputs[0], [...siblings, node]);
      continue;
    }
    const { weights } = linearOf(first)!;
    const inputs = Object.assign([...first.inputs], { [1 + weights.length]: node.inputs[1] });
    becomeLinear(first, Array.from(inputs), { ...linear, weights: [...weights, ...linear.weights] });
    first.name += ` + ${node.name}`;
    first.outputs = [...first.outputs, Object.assign(node.outputs[0]!, { producer: first })];
  }
}
