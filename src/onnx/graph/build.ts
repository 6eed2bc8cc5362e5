// Turns a model's messages into a graph, and lists all that we cannot run.
import type { AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto } from '../../formats/onnx/proto.js';
import type { Operator } from '../operators/operator.js';
import { OPERATORS } from '../operators/table.js';
import { type DataType, isFloat, isKnownType, typeOfCode, TYPES } from '../types.js';
import type { Matrices } from '../weights/matrices.js';
import { numbersOf } from './constants.js';
import { type Edge, type Graph, newEdge, type Node, present, schedule } from './graph.js';
import { Refusals } from './refusals.js';

/** Before the first, broadcasting had other rules. */
const [FIRST_OPSET, LAST_OPSET] = [7, 29];
const [FLOAT, INT64] = [1, 7];
/** The type of what a refused node makes. It causes no further refusals. */
const UNKNOWN = '' as DataType;

type Scope = Map<string, Edge>;

const valueOf = ({ integer, float, text, tensor, graphs, list }: AttributeProto): unknown =>
  integer ?? float ?? text ?? tensor ?? graphs[0] ?? list;

/** The tensor of a Constant node, in any of its forms but the sparse one and strings. */
function constantOf({ attributes: [attribute] }: NodeProto): TensorProto | undefined {
  const [, kind, isList] = /^value_(float|int)(s?)$/.exec(attribute?.name) ?? [];
  if (!kind) return attribute?.tensor;
  const values = isList ? attribute.list : [valueOf(attribute) as number];
  return { name: '', type: kind === 'int' ? INT64 : FLOAT, dims: isList ? [values.length] : [], values };
}

function attributeProblems({ attributes: known = {}, only = {} }: Operator, { attributes }: Node): string[] {
  return Object.entries(attributes).flatMap(([name, value]) => {
    if (!Object.hasOwn(known, name)) return `the attribute ${name}`;
    if (Number.isNaN(value) && Number.isNaN(known[name])) return `no attribute ${name}`;
    if (known[name] !== undefined && typeof value !== typeof known[name]) return `an attribute ${name} of a wrong kind`;
    return only[name]?.includes(value) === false ? `${name} = ${JSON.stringify(value)}` : [];
  });
}

/** `names` is an operator's list of inputs or outputs. */
function listProblems(kind: 'input' | 'output', names: string, edges: (Edge | undefined)[]): string[] {
  const listed = names.split(' ');
  const count = names.endsWith('...') ? edges.length : listed.length;
  return Array.from({ length: Math.max(count, edges.length, 1) }).flatMap((_, i) => {
    const name = listed[Math.min(i, listed.length - 1)];
    if (!edges[i]) return kind === 'input' && i < Math.max(count, 1) && !/^!|\?$/.test(name) ? `no input ${name}` : [];
    return i >= count || name.startsWith('!') ? `the ${kind} ${i < count ? name.slice(1) : i}` : [];
  });
}

class Builder {
  readonly refusals = new Refusals();
  /** Small constants by their contents, so that nodes which differ in nothing else are seen to be twins. */
  private readonly constants = new Map<string, Edge>();
  private readonly numbers = new Map<Edge | undefined, number>();

  constructor(
    private readonly opset: number,
    private readonly matrices: Matrices,
  ) {}

  typeOf(code: number, name: string): DataType {
    const type = typeOfCode(code);
    if (isKnownType(type)) return type;
    this.refusals.add(code ? `the type ${type}` : 'a value that is no tensor', name);
    return UNKNOWN;
  }

  graph({ nodes, initializers, outputs }: GraphProto, outer: Scope): Graph {
    const graph: Graph = { nodes: [], outputs: [], captures: [] };
    const scope = new Map(outer);
    const twins = new Map<string, Node>();
    const used = new Set(outputs.map(({ name }) => name));
    const noteUses = ({ inputs, attributes }: NodeProto) => {
      inputs.forEach((name) => used.add(name));
      for (const inner of attributes.flatMap(({ graphs }) => graphs)) {
        inner.nodes.forEach(noteUses);
        inner.outputs.forEach(({ name }) => used.add(name));
      }
    };
    nodes.forEach(noteUses);

    for (const tensor of initializers) if (used.has(tensor.name)) scope.set(tensor.name, this.constant(tensor));
    for (const proto of nodes) {
      const outputNames = proto.outputs.map((name) => (used.has(name) ? name : ''));
      const edges = this.node(
        { ...proto, name: proto.name || proto.outputs[0], outputs: outputNames },
        graph,
        scope,
        twins,
      );
      outputNames.forEach((name, i) => name && scope.set(name, edges?.[i] ?? newEdge(name, UNKNOWN)));
    }
    graph.outputs = outputs.map(({ name }) => this.find(scope, name));
    return graph;
  }

  private find(scope: Scope, name: string): Edge {
    if (!scope.has(name)) this.refusals.add('a tensor that is sparse, or that nothing makes before it is read', name);
    return scope.get(name) ?? newEdge(name, UNKNOWN);
  }

  private constant(tensor: TensorProto): Edge {
    const edge = newEdge(tensor.name, this.typeOf(tensor.type, tensor.name), tensor);
    const numbers = numbersOf(edge);
    if (!numbers) return edge;
    const key = `${edge.type} ${tensor.dims.join()} ${numbers.map((x) => (Object.is(x, -0) ? '-0' : x)).join()}`;
    if (!this.constants.has(key)) this.constants.set(key, edge);
    return this.constants.get(key)!;
  }

  /** Returns the edges that stand for the node's outputs, or nothing if it is refused. */
  private node(proto: NodeProto, graph: Graph, scope: Scope, twins: Map<string, Node>): Node['outputs'] | undefined {
    const { name, domain } = proto;
    const op = domain && domain !== 'ai.onnx' ? `${domain}.${proto.op}` : proto.op;
    const inputs = proto.inputs.map((input) => (input ? this.find(scope, input) : undefined));
    const tensor = op === 'Constant' && constantOf(proto);
    if (tensor) return [this.constant({ ...tensor, name })];
    if (op === 'Identity') return inputs;
    const operator = Object.hasOwn(OPERATORS, op) ? OPERATORS[op] : undefined;
    if (!operator)
      return this.refusals.add(op === 'Constant' ? 'a Constant that is sparse or text' : `the operator ${op}`, name);

    const given = Object.fromEntries(proto.attributes.map((attribute) => [attribute.name, valueOf(attribute)]));
    const attributes = { ...operator.attributes, ...given };
    const outputs = proto.outputs.map((output) => (output ? newEdge(output, UNKNOWN) : undefined));
    const node: Node = {
      name,
      op,
      operator,
      attributes,
      opset: this.opset,
      inputs,
      outputs,
      graph,
      proto,
      matrices: undefined,
      branches: undefined,
      unfused: undefined,
      memo: undefined,
      lastUses: [],
    };
    const problems = [
      ...attributeProblems(operator, node),
      ...listProblems('input', operator.inputs, inputs),
      ...listProblems('output', operator.outputs ?? 'y', outputs),
    ];
    const first = inputs[0]?.type;
    if (operator.needsFloats && first && !isFloat(first)) problems.push(`the type ${first}`);
    if (op === 'If' && problems.length === 0) {
      node.branches = [given.then_branch, given.else_branch].map((branch) => this.graph(branch as GraphProto, scope));
      // Their messages would keep the bytes of their constants alive.
      node.attributes = {};
    }
    if (problems.length === 0) problems.push(...this.complete(node));
    for (const problem of problems) this.refusals.add(`${op} with ${problem}`, name);
    if (problems.length > 0) return undefined;
    if (op === 'Cast' && first === outputs[0]?.type) return inputs;

    const key = JSON.stringify(
      [op, inputs.map((edge) => this.numberOf(edge)), outputs.map(Boolean), given],
      (_, value: unknown) =>
        // A branch would be costly to compare, and JSON has no infinities.
        node.branches && value === given ? twins.size : typeof value === 'number' ? `${value}` : value,
    );
    if (!twins.has(key)) {
      twins.set(key, node);
      graph.nodes.push(node);
    }
    return twins.get(key)!.outputs;
  }

  /** Gives a well-formed node its types and its weights. Returns its problems. */
  private complete(node: Node): string[] {
    const { operator, inputs, outputs, attributes } = node;
    const types = [operator.type?.(node, attributes) ?? inputs[0]!.type].flat();
    const problems = types.filter((type) => type && !isKnownType(type)).map((type) => `the type ${type}`);
    outputs.forEach((edge, i) => edge && Object.assign(edge, { producer: node, type: types[i] ?? types[0] }));
    if (types.some((type) => TYPES[type]?.bits === 4 && type !== inputs[0]?.type)) problems.push('a 4-bit result');
    const isSound = problems.length === 0 && present(inputs).every(({ type, constant }) => type || !constant);
    const obstacle = isSound && operator.prepare?.(node, this.matrices, attributes);
    node.proto = undefined;
    return obstacle ? [obstacle] : problems;
  }

  private numberOf(edge: Edge | undefined): number {
    if (!this.numbers.has(edge)) this.numbers.set(edge, this.numbers.size);
    return this.numbers.get(edge)!;
  }
}

/** Twin nodes become one. An input that has an initializer is a constant. */
export function buildGraph({ graph: proto, opsets }: ModelProto, matrices: Matrices, label: string) {
  const opset = opsets.get('') ?? opsets.get('ai.onnx') ?? LAST_OPSET;
  const builder = new Builder(opset, matrices);
  const { refusals } = builder;
  if (opset < FIRST_OPSET || opset > LAST_OPSET)
    refusals.add(`opset ${opset}, as we know ${FIRST_OPSET} to ${LAST_OPSET}`, label);
  const initialized = new Set(proto!.initializers.map(({ name }) => name));
  const declared = proto!.inputs.filter(({ name }) => !initialized.has(name));
  const inputs = declared.map(({ name, type }) => newEdge(name, builder.typeOf(type, name)));
  const graph = builder.graph(proto!, new Map(inputs.map((edge) => [edge.name, edge])));
  for (const { name, type } of [...inputs, ...graph.outputs]) {
    if (TYPES[type]?.bits === 4) refusals.add(`an input or output of the type ${type}`, name);
  }
  refusals.throwIfAny(label);
  schedule(graph);
  const describe = (edges: Edge[], values: GraphProto['inputs']) =>
    values.map(({ name, dims }, i) => ({ name, dims, edge: edges[i] }));
  return { graph, inputs: describe(inputs, declared), outputs: describe(graph.outputs, proto!.outputs) };
}

export type Model = ReturnType<typeof buildGraph>;
export type Port = Model['inputs'][number];
