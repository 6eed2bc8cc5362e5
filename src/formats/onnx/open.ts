import { checkOptions } from '../../common/arguments.js';
import { readBytes, type ByteSource } from '../../sources/byte-source.js';
import { withLocation, type Location, type ModelSource } from '../../sources/locate.js';
import { readStart } from '../../sources/sniff.js';
import { checkSourceOptions, SOURCE_OPTION_KEYS, type SourceOptions } from '../../sources/source-options.js';
import { Constants } from './constants.js';
import { describeNode, openDataFiles, type MatMulNBitsNode } from './matmul-nbits.js';
import { decodeModel } from './decode.js';
import type { GraphProto, ModelProto, NodeProto, TensorProto } from './proto.js';
import { describeQdq } from './qdq.js';
import { damaged } from './stream.js';

export interface OnnxModel {
  /** The MatMulNBits nodes, in the graph's order. */
  nodes: MatMulNBitsNode[];
  /** How many nodes there are of each other operator. */
  otherOperators: Record<string, number>;
}

/** Protobuf's own limit. Larger models keep their tensors in data files. */
export const MAX_MODEL_BYTES = 2 ** 31;
const PIECE_BYTES = 2 ** 24;

export const isOnnx = ({ file }: Location): boolean => /\.onnx$/i.test(file?.name ?? '');

export const tooLarge = ({ label }: ByteSource): Error =>
  new Error(`${label} is larger than the 2 GiB that an ONNX file can be`);

async function readWhole(source: ByteSource): Promise<Uint8Array> {
  await readStart(source);
  if (source.size < Infinity) {
    if (source.size > MAX_MODEL_BYTES) throw tooLarge(source);
    return readBytes(source, 0, source.size);
  }
  const pieces: Uint8Array<ArrayBuffer>[] = [];
  for (let offset = 0; offset < source.size; offset += PIECE_BYTES) {
    if (offset >= MAX_MODEL_BYTES) throw tooLarge(source);
    pieces.push(await readBytes(source, offset, PIECE_BYTES));
  }
  return new Uint8Array(await new Blob(pieces).arrayBuffer());
}

async function readModel({ folder, file }: Location): Promise<ModelProto> {
  if (!file) throw new Error(`${folder.label} is no ONNX file; name the .onnx file itself`);
  const source = await file.open();
  const bytes = await readWhole(source).finally(() => source.close());
  try {
    const model = decodeModel(bytes);
    if (!model.graph) throw new Error('it holds no graph');
    return model;
  } catch (cause) {
    throw damaged(source, cause);
  }
}

/** With `countsQdq`, `nodes` also has the matmuls in QDQ form, which can be counted but not imported. */
export async function readOnnx(location: Location, countsQdq = false): Promise<OnnxModel> {
  const { graph, functions } = await readModel(location);
  const constants = new Constants(location.folder);
  const nodes: MatMulNBitsNode[] = [];
  const others = new Map<string, number>();

  /** `outer` has the constants, and the nodes that dequantize, of the graphs around this one. */
  function visit(body: GraphProto, within?: string, outer = new Map<string, TensorProto | NodeProto>()): void {
    const scope = new Map([...outer, ...body.initializers.map((tensor) => [tensor.name, tensor] as const)]);
    const constantOf = (name: string) => {
      const found = scope.get(name);
      return found && 'dims' in found ? found : undefined;
    };
    for (const node of body.nodes) {
      const { op, domain, inputs, outputs, attributes } = node;
      const weights = countsQdq && (op === 'MatMul' || op === 'Gemm') && scope.get(inputs[1]);
      const matmul =
        op === 'MatMulNBits' && domain === 'com.microsoft'
          ? describeNode(node, within, constantOf, constants)
          : weights && 'op' in weights && describeQdq(node, weights, within, constantOf);
      if (matmul) nodes.push(matmul);
      else others.set(op, (others.get(op) ?? 0) + 1);
      const value = op === 'Constant' ? attributes[0]?.tensor : op === 'Identity' && scope.get(inputs[0]);
      if (value) scope.set(outputs[0], { ...value, name: value.name || outputs[0] });
      if (op === 'DequantizeLinear') scope.set(outputs[0], node);
      for (const { name, graphs } of attributes) {
        for (const inner of graphs) visit(inner, `${name} of ${node.name || op}`, scope);
      }
    }
  }
  visit(graph!);
  for (const body of functions) visit(body, `the function ${body.name}`);
  return { nodes, otherOperators: Object.fromEntries(others) };
}

/** Lists the MatMulNBits nodes of an ONNX model. Data files beside it are read only by `importMatMulNBits`. */
export async function openOnnx(source: ModelSource, options: SourceOptions = {}): Promise<OnnxModel> {
  checkSourceOptions(checkOptions(options, SOURCE_OPTION_KEYS));
  return withLocation(source, options, async (location) => {
    const model = await readOnnx(location);
    if (options.cache) for (const node of model.nodes) await openDataFiles(node);
    return model;
  });
}
