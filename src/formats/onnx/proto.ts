// The parts of onnx.proto that say what a model computes.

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
  /** In place of `raw`, where `streamModel` left those bytes in the model's file. */
  place?: { offset: number; length: number };
}

export interface AttributeProto {
  name: string;
  /** AttributeProto.AttributeType. */
  type?: number;
  integer?: number;
  float?: number;
  text?: string;
  /** Integers or floats. */
  list: number[];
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

/** An input or output of a graph. */
export interface ValueProto {
  name: string;
  /** TensorProto.DataType, or 0 for what is no tensor. */
  type: number;
  /** Each is a size or a name, which may be empty. */
  dims?: (number | string)[];
}

export interface GraphProto {
  name: string;
  nodes: NodeProto[];
  initializers: TensorProto[];
  inputs: ValueProto[];
  outputs: ValueProto[];
}

export interface ModelProto {
  graph?: GraphProto;
  /** Their bodies. */
  functions: GraphProto[];
  /** The version of each domain's operators. */
  opsets: Map<string, number>;
}
