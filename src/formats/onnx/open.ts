import { checkOptions } from '../../common/arguments.js';
import { readBytes, type ByteSource } from '../../sources/byte-source.js';
import { withLocation, type Location, type ModelSource } from '../../sources/locate.js';
import { readStart } from '../../sources/sniff.js';
import { checkSourceOptions, SOURCE_OPTION_KEYS, type SourceOptions } from '../../sources/source-options.js';
import { Constants } from './constants.js';
import { describeNode, openDataFiles, type MatMulNBitsNode } from './matmul-nbits.js';
import { decodeModel, type GraphProto, type ModelProto, type TensorProto } from './proto.js';

export interface OnnxModel {
  /** The MatMulNBits nodes, in the graph's order. */
  nodes: MatMulNBitsNode[];
  /** How many nodes there are of each other operator. */
  otherOperators: Record<string, number>;
}

/** Protobuf's own limit. Larger models keep their tensors in data files. */
const MAX_MODEL_BYTES = 2 ** 31;
const PIECE_BYTES = 2 ** 24;

export const isOnnx = ({ file }: Location): boolean => /\.onnx$/i.test(file?.name ?? '');

async function readWhole(source: ByteSource): Promise<Uint8Array> {
  const tooLarge = () => new Error(`${source.label} is larger than the 2 GiB that an ONNX file can be`);
  await readStart(source);
  if (source.size < Infinity) {
    if (source.size > MAX_MODEL_BYTES) throw tooLarge();
    return readBytes(source, 0, source.size);
  }
  const pieces: Uint8Array<ArrayBuffer>[] = [];
  for (let offset = 0; offset < source.size; offset += PIECE_BYTES) {
    if (offset >= MAX_MODEL_BYTES) throw tooLarge();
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
    throw new Error(`${source.label} is cut off, damaged or no ONNX model: ${(cause as Error).message}`, { cause });
  }
}

export async function readOnnx(location: Location): Promise<OnnxModel> {
  const { graph, functions } = await readModel(location);
  const constants = new Constants(location.folder);
  const nodes: MatMulNBitsNode[] = [];
  const others = new Map<string, number>();

  function visit(body: GraphProto, within?: string, outer?: (name: string) => TensorProto | undefined): void {
    const own = new Map(body.initializers.map((tensor) => [tensor.name, tensor]));
    const constantOf = (name: string) => own.get(name) ?? outer?.(name);
    for (const node of body.nodes) {
      const { op, domain, inputs, outputs, attributes } = node;
      if (op === 'MatMulNBits' && domain === 'com.microsoft')
        nodes.push(describeNode(node, within, constantOf, constants));
      else others.set(op, (others.get(op) ?? 0) + 1);
      const value = op === 'Constant' ? attributes[0]?.tensor : op === 'Identity' && constantOf(inputs[0]);
      if (value) own.set(outputs[0], { ...value, name: value.name || outputs[0] });
      for (const { name, graphs } of attributes) {
        for (const inner of graphs) visit(inner, `${name} of ${node.name || op}`, constantOf);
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
