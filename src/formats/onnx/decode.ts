// Decodes the messages of proto.ts. The numbers are those of the fields in onnx.proto.
import { PbfReader } from 'pbf';
import type { AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto, ValueProto } from './proto.js';

type Fields<T> = Record<number, (message: T, pbf: PbfReader) => unknown>;

/** A message that may hold tensors, and so be too large to read at once. */
export interface Schema<T = unknown> {
  create(): T;
  fields: Fields<T>;
  /** The fields that are such messages themselves. */
  parts?: Record<number, { schema: () => Schema; add(message: T, part: unknown): unknown }>;
  /** The fields that are a tensor's elements as they lie in memory. */
  bulk?: number[];
}

const part = <T, Part>(schema: () => Schema<Part>, add: (message: T, part: Part) => unknown) => ({
  schema: schema as () => Schema,
  add,
});

/** Adds the fields in `bytes` to a message. */
export function decodeInto<T>(message: T, bytes: Uint8Array, { fields, parts }: Omit<Schema<T>, 'create'>): T {
  const pbf = new PbfReader(bytes);
  pbf.readFields((field) => {
    const inner = parts?.[field];
    if (inner) inner.add(message, decode(pbf.readBytes(), inner.schema()));
    else fields[field]?.(message, pbf);
  }, message);
  if (pbf.pos !== bytes.length) throw new Error('a field runs past its end');
  return message;
}

const decode = <T>(bytes: Uint8Array, schema: Schema<T>): T => decodeInto(schema.create(), bytes, schema);
const readInto = <T>(message: T, pbf: PbfReader, fields: Fields<T>): T =>
  decodeInto(message, pbf.readBytes(), { fields });

const readPair = <Second>(pbf: PbfReader, absent: Second, readSecond: (pbf: PbfReader) => Second) =>
  readInto<[string, Second]>(['', absent], pbf, {
    1: (pair, pbf) => (pair[0] = pbf.readString()),
    2: (pair, pbf) => (pair[1] = readSecond(pbf)),
  });

const EXTERNAL_LOCATION = 1;

const TENSOR: Schema<TensorProto & { entries?: Map<string, string> }> = {
  create: () => ({ name: '', dims: [], type: 0, values: [] }),
  fields: {
    1: ({ dims }, pbf) => pbf.readPackedVarint(dims, true),
    2: (message, pbf) => (message.type = pbf.readVarint()),
    4: ({ values }, pbf) => pbf.readPackedFloat(values),
    5: ({ values }, pbf) => pbf.readPackedVarint(values, true),
    7: ({ values }, pbf) => pbf.readPackedVarint(values, true),
    8: (message, pbf) => (message.name = pbf.readString()),
    9: (message, pbf) => (message.raw = pbf.readBytes()),
    10: ({ values }, pbf) => pbf.readPackedDouble(values),
    11: ({ values }, pbf) => pbf.readPackedVarint(values),
    13: (message, pbf) => (message.entries ??= new Map()).set(...readPair(pbf, '', (pbf) => pbf.readString())),
    14: (message, pbf) => pbf.readVarint() === EXTERNAL_LOCATION && (message.external = message.entries ??= new Map()),
  },
  bulk: [4, 9],
};

const SUBGRAPHS = part(
  () => GRAPH,
  ({ graphs }: AttributeProto, graph) => graphs.push(graph),
);

const ATTRIBUTE: Schema<AttributeProto> = {
  create: () => ({ name: '', list: [], graphs: [] }),
  fields: {
    1: (message, pbf) => (message.name = pbf.readString()),
    2: (message, pbf) => (message.float = pbf.readFloat()),
    3: (message, pbf) => (message.integer = pbf.readVarint(true)),
    4: (message, pbf) => (message.text = pbf.readString()),
    7: ({ list }, pbf) => pbf.readPackedFloat(list),
    8: ({ list }, pbf) => pbf.readPackedVarint(list, true),
    20: (message, pbf) => (message.type = pbf.readVarint()),
  },
  parts: {
    5: part(
      () => TENSOR,
      (message, tensor) => (message.tensor = tensor),
    ),
    6: SUBGRAPHS,
    11: SUBGRAPHS,
  },
};

const NODE: Schema<NodeProto> = {
  create: () => ({ name: '', op: '', domain: '', inputs: [], outputs: [], attributes: [] }),
  fields: {
    1: ({ inputs }, pbf) => inputs.push(pbf.readString()),
    2: ({ outputs }, pbf) => outputs.push(pbf.readString()),
    3: (message, pbf) => (message.name = pbf.readString()),
    4: (message, pbf) => (message.op = pbf.readString()),
    7: (message, pbf) => (message.domain = pbf.readString()),
  },
  parts: {
    5: part(
      () => ATTRIBUTE,
      ({ attributes }, attribute) => attributes.push(attribute),
    ),
  },
};

const readDimension = (pbf: PbfReader) =>
  readInto<{ size: number | string }>({ size: '' }, pbf, {
    1: (dimension, pbf) => (dimension.size = pbf.readVarint(true)),
    2: (dimension, pbf) => (dimension.size = pbf.readString()),
  }).size;

const TENSOR_TYPE: Fields<ValueProto> = {
  1: (value, pbf) => (value.type = pbf.readVarint()),
  2: (value, pbf) =>
    (value.dims = readInto<(number | string)[]>([], pbf, { 1: (dims, pbf) => dims.push(readDimension(pbf)) })),
};

const readValue = (pbf: PbfReader) =>
  readInto<ValueProto>({ name: '', type: 0 }, pbf, {
    1: (value, pbf) => (value.name = pbf.readString()),
    2: (value, pbf) => readInto(value, pbf, { 1: (_, pbf) => readInto(value, pbf, TENSOR_TYPE) }),
  });

const NODES = part(
  () => NODE,
  ({ nodes }: GraphProto, node) => nodes.push(node),
);

const GRAPH: Schema<GraphProto> = {
  create: () => ({ name: '', nodes: [], initializers: [], inputs: [], outputs: [] }),
  fields: {
    11: ({ inputs }, pbf) => inputs.push(readValue(pbf)),
    12: ({ outputs }, pbf) => outputs.push(readValue(pbf)),
  },
  parts: {
    1: NODES,
    5: part(
      () => TENSOR,
      ({ initializers }, tensor) => initializers.push(tensor),
    ),
  },
};

const FUNCTION: Schema<GraphProto> = {
  ...GRAPH,
  fields: { 1: (message, pbf) => (message.name = pbf.readString()) },
  parts: { 7: NODES },
};

export const MODEL: Schema<ModelProto> = {
  create: () => ({ functions: [], opsets: new Map() }),
  fields: { 8: ({ opsets }, pbf) => opsets.set(...readPair(pbf, 0, (pbf) => pbf.readVarint())) },
  parts: {
    7: part(
      () => GRAPH,
      (message, graph) => (message.graph = graph),
    ),
    25: part(
      () => FUNCTION,
      ({ functions }, body) => functions.push(body),
    ),
  },
};

/** Tensors' `raw` bytes are views of `bytes`. */
export const decodeModel = (bytes: Uint8Array): ModelProto => decode(bytes, MODEL);
