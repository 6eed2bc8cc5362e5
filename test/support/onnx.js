// Writes ONNX models with another protobuf library than the one that reads them.
import protobuf from 'protobufjs';

const Model = protobuf
  .parse(
    `syntax = "proto2";
    message Model { optional int64 irVersion = 1; optional Graph graph = 7; repeated Opset opsets = 8; }
    message Opset { optional string domain = 1; optional int64 version = 2; }
    message Graph {
      repeated Node nodes = 1; optional string name = 2; repeated Tensor initializers = 5;
      repeated Value inputs = 11; repeated Value outputs = 12;
    }
    message Value { optional string name = 1; optional Type type = 2; }
    message Type { optional TensorType tensor = 1; }
    message TensorType { optional int32 type = 1; optional Shape shape = 2; }
    message Shape { repeated Dimension dims = 1; }
    message Dimension { optional int64 size = 1; optional string name = 2; }
    message Node {
      repeated string inputs = 1; repeated string outputs = 2; optional string name = 3; optional string op = 4;
      repeated Attribute attributes = 5; optional string domain = 7;
    }
    message Attribute {
      optional string name = 1; optional float float = 2; optional int64 int = 3; optional string text = 4;
      optional Tensor tensor = 5; optional Graph graph = 6; repeated int64 ints = 8; optional int32 kind = 20;
    }
    message Tensor {
      repeated int64 dims = 1; optional int32 type = 2; repeated float floats = 4 [packed = true];
      repeated int32 ints = 5 [packed = true]; optional string name = 8; optional bytes raw = 9;
      repeated Pair external = 13; optional int32 location = 14;
    }
    message Pair { optional string key = 1; optional string value = 2; }`,
  )
  .root.lookupType('Model');

const TYPES = { Float32Array: 1, Uint8Array: 2, Int32Array: 6, Uint16Array: 10 };

export function onnxBytes(graph, opset) {
  const opsets = opset && [{ version: opset }, { domain: 'com.microsoft', version: 1 }];
  return Model.encode({ irVersion: 10, graph, opsets }).finish();
}

export const constant = (name, array) => ({
  name,
  dims: [array.length],
  type: TYPES[array.constructor.name],
  raw: new Uint8Array(array.buffer, array.byteOffset, array.byteLength),
});

/** A graph of one MatMulNBits node on the BlockQuantized `q`. */
export function matMulNBits(name, q, { bias, ...attributes } = {}) {
  const arrays = [q.data, q.scales, q.zeroPoints, q.groupIndex, bias];
  const constants = arrays.map((array, i) => array && constant(`${name}.${i + 1}`, array));
  const all = { K: q.cols, N: q.rows, bits: q.bits, block_size: q.blockSize, ...attributes };
  const node = {
    ...{ name, op: 'MatMulNBits', domain: 'com.microsoft', outputs: [`${name}.y`] },
    inputs: ['x', ...constants.map((tensor) => tensor?.name ?? '')],
    attributes: Object.entries(all).flatMap(([key, int]) => (int === undefined ? [] : { name: key, int })),
  };
  return { nodes: [node], initializers: constants.filter(Boolean) };
}

export const joinGraphs = (...graphs) => ({
  nodes: graphs.flatMap(({ nodes }) => nodes),
  initializers: graphs.flatMap(({ initializers = [] }) => initializers),
});

/** Moves the constants to a data file, where they start at odd offsets. Returns the graph and that file's bytes. */
export function withExternalData({ nodes, initializers }, location) {
  const parts = [Buffer.from('pad')];
  const moved = initializers.map(({ raw, ...tensor }) => {
    const place = { location, offset: Buffer.concat(parts).length, length: raw.length };
    parts.push(raw);
    return {
      ...tensor,
      location: 1,
      external: Object.entries(place).map(([key, value]) => ({ key, value: String(value) })),
    };
  });
  return [{ nodes, initializers: moved }, Buffer.concat(parts)];
}
