// The parts of onnx.proto that lead to a node's attributes and constant inputs. The numbers are its field numbers.
import { PbfReader } from 'pbf';

export interface TensorProto {
  name: string;
  dims: number[];
  /** TensorProto.DataType. */
  type: number;
  raw?: Uint8Array;
  /** In place of `raw`: the values of a float tensor, or the bit patterns of any other. */
  values: number[];
  /** In place of both: location, offset and length. */
  external?: Map<string, string>;
}

export interface AttributeProto {
  name: string;
  integer?: number;
  tensor?: TensorProto;
  graphs: GraphProto[];
}

export interface NodeProto {
  name: string;
  op: string;
  domain: string;
  /** An optional input that is left out has an empty name. */
  inputs: string[];
  outputs: string[];
  attributes: AttributeProto[];
}

export interface GraphProto {
  name: string;
  nodes: NodeProto[];
  initializers: TensorProto[];
}

export interface ModelProto {
  graph?: GraphProto;
  /** Their bodies. */
  functions: GraphProto[];
}

type Fields<T> = Record<number, (message: T, pbf: PbfReader) => unknown>;

function decode<T>(bytes: Uint8Array, message: T, fields: Fields<T>): T {
  const pbf = new PbfReader(bytes);
  pbf.readFields((field) => void fields[field]?.(message, pbf), message);
  if (pbf.pos !== bytes.length) throw new Error('a field runs past its end');
  return message;
}

const EXTERNAL_LOCATION = 1;

function tensor(bytes: Uint8Array): TensorProto {
  const external = new Map<string, string>();
  return decode<TensorProto>(
    bytes,
    { name: '', dims: [], type: 0, values: [] },
    {
      1: ({ dims }, pbf) => pbf.readPackedVarint(dims, true),
      2: (message, pbf) => (message.type = pbf.readVarint()),
      4: ({ values }, pbf) => pbf.readPackedFloat(values),
      5: ({ values }, pbf) => pbf.readPackedVarint(values, true),
      8: (message, pbf) => (message.name = pbf.readString()),
      9: (message, pbf) => (message.raw = pbf.readBytes()),
      13: (_, pbf) => external.set(...keyAndValue(pbf.readBytes())),
      14: (message, pbf) => pbf.readVarint() === EXTERNAL_LOCATION && (message.external = external),
    },
  );
}

const keyAndValue = (bytes: Uint8Array) =>
  decode<[string, string]>(bytes, ['', ''], {
    1: (pair, pbf) => (pair[0] = pbf.readString()),
    2: (pair, pbf) => (pair[1] = pbf.readString()),
  });

const attribute = (bytes: Uint8Array) =>
  decode<AttributeProto>(
    bytes,
    { name: '', graphs: [] },
    {
      1: (message, pbf) => (message.name = pbf.readString()),
      3: (message, pbf) => (message.integer = pbf.readVarint(true)),
      5: (message, pbf) => (message.tensor = tensor(pbf.readBytes())),
      6: ({ graphs }, pbf) => graphs.push(graph(pbf.readBytes())),
      11: ({ graphs }, pbf) => graphs.push(graph(pbf.readBytes())),
    },
  );

const node = (bytes: Uint8Array) =>
  decode<NodeProto>(
    bytes,
    { name: '', op: '', domain: '', inputs: [], outputs: [], attributes: [] },
    {
      1: ({ inputs }, pbf) => inputs.push(pbf.readString()),
      2: ({ outputs }, pbf) => outputs.push(pbf.readString()),
      3: (message, pbf) => (message.name = pbf.readString()),
      4: (message, pbf) => (message.op = pbf.readString()),
      5: ({ attributes }, pbf) => attributes.push(attribute(pbf.readBytes())),
      7: (message, pbf) => (message.domain = pbf.readString()),
    },
  );

const emptyGraph = (): GraphProto => ({ name: '', nodes: [], initializers: [] });

const graph = (bytes: Uint8Array): GraphProto =>
  decode(bytes, emptyGraph(), {
    1: ({ nodes }, pbf) => nodes.push(node(pbf.readBytes())),
    5: ({ initializers }, pbf) => initializers.push(tensor(pbf.readBytes())),
  });

const functionBody = (bytes: Uint8Array): GraphProto =>
  decode(bytes, emptyGraph(), {
    1: (message, pbf) => (message.name = pbf.readString()),
    7: ({ nodes }, pbf) => nodes.push(node(pbf.readBytes())),
  });

/** Tensors' `raw` bytes are views of `bytes`. */
export const decodeModel = (bytes: Uint8Array): ModelProto =>
  decode<ModelProto>(
    bytes,
    { functions: [] },
    {
      7: (message, pbf) => (message.graph = graph(pbf.readBytes())),
      25: ({ functions }, pbf) => functions.push(functionBody(pbf.readBytes())),
    },
  );
