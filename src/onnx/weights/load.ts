// Reads the constants that a graph needs, and no others.
import type { Kernels } from '../../core/index.js';
import type { GraphProto, TensorProto } from '../../formats/onnx/proto.js';
import { byteLengthOf, elementsOf, SMALL_CONSTANT } from '../graph/constants.js';
import { allNodes, type Edge, type Graph, present } from '../graph/graph.js';
import { hostValue, valueIn } from '../run/value.js';
import { countOf, isFloat, isKnownType, typeOfCode } from '../types.js';
import type { ModelFiles } from './files.js';
import { Packer, tensorsOf } from './pack.js';

/** A float constant with more elements, such as a RoPE table, is kept in wasm memory alone. */
const MOST_HOST_FLOATS = 2 ** 14;

function* tensorsIn({ initializers, nodes }: GraphProto): Generator<TensorProto> {
  yield* initializers;
  for (const { tensor, graphs } of nodes.flatMap(({ attributes }) => attributes)) {
    if (tensor) yield tensor;
    for (const graph of graphs) yield* tensorsIn(graph);
  }
}

const readWhole = (files: ModelFiles, tensor: TensorProto) =>
  files.readInto(new Uint8Array(byteLengthOf(tensor)), tensor);

/** Checks every tensor's shape, and fetches the small ones from data files, since they are read while the graph is built. */
export async function loadSmallConstants(graph: GraphProto, files: ModelFiles): Promise<void> {
  for (const tensor of tensorsIn(graph)) {
    if (tensor.dims.some((size) => size < 0))
      throw new Error(`${tensor.name} has a negative size, so its file is damaged`);
    if (!tensor.external || countOf(tensor.dims) > SMALL_CONSTANT || !isKnownType(typeOfCode(tensor.type))) continue;
    Object.assign(tensor, { raw: await readWhole(files, tensor), external: undefined });
  }
}

/** Each handle is added to `handles` as soon as it exists, for the caller to dispose of even if this fails. */
export async function loadConstants(graph: Graph, files: ModelFiles, nk: Kernels, handles: { dispose(): void }[]) {
  const nodes = allNodes(graph);
  const matrices = new Set(nodes.flatMap((node) => node.matrices ?? []));
  const graphs = [graph, ...nodes.flatMap(({ branches }) => branches ?? [])];
  const read = [...present(nodes.flatMap(({ inputs }) => inputs)), ...graphs.flatMap(({ outputs }) => outputs)];
  const constants = new Set<Edge>(read.filter(({ constant }) => constant));
  const tensors = [...[...constants].map(({ constant }) => constant!), ...[...matrices].flatMap(tensorsOf)];
  for (const tensor of tensors) await files.expect(tensor);

  for (const edge of constants) {
    const { type, constant } = edge;
    const data = elementsOf(constant!, await readWhole(files, constant!));
    edge.value = hostValue(type, constant!.dims, data);
    if (!isFloat(type) || data.length <= MOST_HOST_FLOATS) continue;
    const tensor = nk.tensor(data as Float32Array);
    handles.push(tensor);
    edge.value = valueIn(
      { kind: 'wasm', tensor, users: Infinity, isConstant: true, isFresh: true },
      type,
      constant!.dims,
    );
  }
  const packer = new Packer(nk, files);
  for (const matrix of matrices) {
    handles.push({ dispose: () => matrix.packed?.dispose() });
    await packer.pack(matrix);
  }
  for (const tensor of tensors) Object.assign(tensor, { raw: undefined, values: [] });
}
