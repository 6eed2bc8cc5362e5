// Builds an ONNX model of one node, to run a single operator of any ONNX runtime.
import protobuf from 'protobufjs';

// The fields of onnx.proto that such a model uses. Only their numbers and types reach the file.
const Model = protobuf
  .parse(
    `syntax = "proto2";
    message Model { optional int64 irVersion = 1; optional Graph graph = 7; repeated Opset opsets = 8; }
    message Opset { optional string domain = 1; optional int64 version = 2; }
    message Graph {
      repeated Node nodes = 1; optional string name = 2; repeated Tensor initializers = 5;
      repeated Value inputs = 11; repeated Value outputs = 12;
    }
    message Node {
      repeated string inputs = 1; repeated string outputs = 2; optional string op = 4;
      repeated Attribute attributes = 5; optional string domain = 7;
    }
    message Attribute {
      optional string name = 1; optional float float = 2; optional int64 int = 3; optional string string = 4;
      repeated int64 ints = 8; optional int32 kind = 20;
    }
    message Tensor { repeated int64 dims = 1; optional int32 type = 2; optional string name = 8; optional bytes bytes = 9; }
    message Value { optional string name = 1; optional Type type = 2; }
    message Type { optional TensorType tensor = 1; }
    message TensorType { optional int32 type = 1; optional Shape shape = 2; }
    message Shape { repeated Dimension dims = 1; }
    message Dimension { optional int64 size = 1; optional string name = 2; }`,
  )
  .root.lookupType('Model');

const IR_VERSION = 10;
const ATTRIBUTE_KINDS = { float: 1, int: 2, string: 3, ints: 7 };

/** TensorProto.DataType, by the names that onnxruntime's Tensor uses. */
export const DATA_TYPES = {
  float32: 1,
  uint8: 2,
  int8: 3,
  int32: 6,
  int64: 7,
  bool: 9,
  float16: 10,
  bfloat16: 16,
  uint4: 21,
  int4: 22,
};

function dataType(type) {
  if (!Object.hasOwn(DATA_TYPES, type)) {
    throw new RangeError(`type must be one of ${Object.keys(DATA_TYPES).join(', ')}, got ${type}`);
  }
  return DATA_TYPES[type];
}

function attribute([name, value]) {
  const field = (kind, content) => ({ name, kind: ATTRIBUTE_KINDS[kind], [kind]: content });
  if (Array.isArray(value)) return field('ints', value);
  if (typeof value === 'string') return field('string', value);
  if (typeof value === 'object') return field('float', value.float);
  return field(Number.isInteger(value) ? 'int' : 'float', value);
}

function valueInfo({ name, type, dims }) {
  const shape = dims && { dims: dims.map((size) => (typeof size === 'string' ? { name: size } : { size })) };
  return { name, type: { tensor: { type: dataType(type), shape } } };
}

const initializer = ({ name, type, dims, data }) => ({
  name,
  dims,
  type: dataType(type),
  bytes: new Uint8Array(data.buffer, data.byteOffset, data.byteLength),
});

/**
 * Returns the model's bytes.
 *
 * `inputs` and `outputs` are `{ name, type, dims?, data? }`, in the operator's order, with null for one left out. An
 * input with `data` (a typed array; 4-bit types packed in bytes) is a constant, and the others are fed to each run. A
 * string in `dims` is a free dimension. A whole number in `attributes` is an integer; write `{ float: 1 }` for a float.
 */
export function oneNodeModel({ op, domain = '', opset = 23, attributes = {}, inputs, outputs }) {
  const namesOf = (values) => values.map((value) => value?.name ?? '');
  const node = {
    op,
    domain,
    inputs: namesOf(inputs),
    outputs: namesOf(outputs),
    attributes: Object.entries(attributes).map(attribute),
  };
  const graph = {
    name: op,
    nodes: [node],
    initializers: inputs.filter((input) => input?.data).map(initializer),
    inputs: inputs.filter((input) => input && !input.data).map(valueInfo),
    outputs: outputs.filter(Boolean).map(valueInfo),
  };
  const opsets = [{ domain: '', version: opset }, ...(domain ? [{ domain, version: 1 }] : [])];
  return Model.encode({ irVersion: IR_VERSION, graph, opsets }).finish();
}
